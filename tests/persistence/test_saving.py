import copy
import io
import pickle
from functools import partial

import joblib
import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from torch import nn

from sktorch_mlp import MLPClassifier, MLPRegressor
from tests.problems import estimator, orders, outputs, problem, random_options, run_python

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def through_torch(model, fresh=None):
    file = io.BytesIO()
    torch.save(model.state_dict(), file)
    file.seek(0)
    return (fresh or type(model)()).load_state_dict(torch.load(file, weights_only=True))


def through_pickle(model):
    return pickle.loads(pickle.dumps(model))


@pytest.mark.parametrize("reload", [through_pickle, through_torch])
@pytest.mark.parametrize("seed", range(25))
def test_saving_changes_nothing(seed, reload):
    kind, options = random_options(seed)
    X, y = problem(kind)
    model = estimator(kind, **options, warm_start=True).fit(X, y).partial_fit(X, y)
    loaded = reload(model)
    assert loaded.get_params() == model.get_params()
    for go_on in ("partial_fit", "partial_fit", "fit"):
        assert_array_equal(outputs(loaded, X), outputs(model, X))
        getattr(loaded, go_on)(X, y), getattr(model, go_on)(X, y)
    assert_array_equal(outputs(loaded, X), outputs(model, X))
    assert loaded.loss_curve_ == model.loss_curve_


@pytest.mark.parametrize("reload", [through_pickle, through_torch])
def test_a_torch_optimizer_resumes(reload):
    X, y = problem("regression")
    model = estimator("regression", solver=partial(torch.optim.Adam, amsgrad=True))
    loaded = reload(model.partial_fit(X, y))
    assert_array_equal(loaded.partial_fit(X, y).predict(X), model.partial_fit(X, y).predict(X))


@pytest.mark.parametrize("reload", [through_pickle, through_torch])
def test_encoders_labels_and_intervals_are_saved(reload):
    X, y = orders()
    regressor = estimator("regression").fit(X, y)
    assert_array_equal(reload(regressor).predict_interval(X), regressor.predict_interval(X))
    for labels in (np.array(["é", "b"]), np.array(["a", "b"], object), np.array([1, 2], np.uint16)):
        classifier = estimator("binary", class_weight={labels[0]: 2})
        classifier.fit(X, labels[(y > 4).astype(int)])
        assert_array_equal(reload(classifier).predict(X), classifier.predict(X), strict=True)


def test_a_new_process_gives_the_same_predictions(tmp_path):
    X, y = problem("regression")
    model = estimator("regression").fit(X, y)
    joblib.dump((model, X), tmp_path / "saved")
    code = "import joblib, sys; m, X = joblib.load(sys.argv[1]); print(m.predict(X).tolist())"
    assert run_python(code, tmp_path / "saved") == str(model.predict(X).tolist())


def test_a_memory_mapped_model_goes_on_training(tmp_path):
    X, y = problem("regression")
    model = estimator("regression").fit(X, y).partial_fit(X, y)
    joblib.dump(model, tmp_path / "saved")
    loaded = joblib.load(tmp_path / "saved", mmap_mode="r")
    assert_array_equal(loaded.partial_fit(X, y).predict(X), model.partial_fit(X, y).predict(X))


def test_a_model_from_an_absent_device_loads_on_the_cpu():
    X, y = problem("regression")
    model = estimator("regression").fit(X, y)
    state = model.set_params(device="cuda:99").__getstate__()
    state["fit"]["device"] = "cuda:99"
    loaded = MLPRegressor()
    loaded.__setstate__(state)
    assert_array_equal(loaded.predict(X), model.predict(X))
    assert loaded.partial_fit(X, y).device_.type == "cpu"


def test_a_pickle_holds_no_tensors_and_hashes_stably():
    model = estimator("regression").fit(*problem("regression"))
    assert b"torch._utils" not in pickle.dumps(model)
    assert joblib.hash(model) == joblib.hash(copy.deepcopy(model))


def test_the_size_does_not_follow_the_rows():
    def size(n_rows):
        model = estimator("regression", max_iter=1, batch_size=500)
        return len(pickle.dumps(model.fit(*problem("regression", n_rows))))

    assert size(70_000) == pytest.approx(size(700), rel=0.05)


def test_the_bare_network_loads_into_a_hand_written_one():
    X, y = problem("multiclass")
    model = estimator("multiclass", preprocessing=None, dropout=0.1).fit(X, y)
    module = nn.Sequential(nn.Linear(5, 8), nn.ReLU(), nn.Dropout(0.1), nn.Linear(8, 3)).eval()
    module.load_state_dict(model.module_.state_dict())
    expected = module(torch.tensor(X).float()).softmax(1).detach()
    assert_allclose(model.predict_proba(X), expected, atol=1e-6)


def own_network(n_inputs, n_outputs):
    return nn.Linear(n_inputs, n_outputs)


def test_own_code_must_be_given_again():
    X, y = problem("regression")
    model = estimator("regression", network=own_network).fit(X, y)
    with pytest.raises(ValueError, match="own_network"):
        through_torch(model)
    loaded = through_torch(model, MLPRegressor(network=own_network))
    assert_array_equal(loaded.predict(X), model.predict(X))


def spoil_somewhere(node, rng):
    """Drop or alter one entry, at any depth."""
    key = rng.choice(list(node)) if isinstance(node, dict) else rng.integers(len(node))
    child = node[key]
    if isinstance(child, dict | list) and child and rng.random() < 0.85:
        spoil_somewhere(child, rng)
    elif isinstance(child, torch.Tensor) and child.numel():
        node[key] = child + 1
    else:
        del node[key]


def test_a_spoiled_state_dict_never_loads():
    X, y = problem("regression")
    state = estimator("regression", ensemble_size=2).fit(X, y).state_dict()
    other = estimator("regression", random_state=1).fit(X, y)
    before = pickle.dumps(other)
    for seed in range(200):
        spoiled = copy.deepcopy(state)
        spoil_somewhere(spoiled, np.random.default_rng(seed))
        with pytest.raises(ValueError, match="state_dict"):
            other.load_state_dict(spoiled)
    assert pickle.dumps(other) == before


def test_foreign_and_newer_state_dicts_are_named():
    model = estimator("regression").fit(*problem("regression"))
    with pytest.raises(ValueError, match="from MLPRegressor"):
        MLPClassifier().load_state_dict(model.state_dict())
    with pytest.raises(ValueError, match="bare network"):
        model.load_state_dict(model.module_.state_dict())
    with pytest.raises(ValueError, match=r"format 2.*Upgrade"):
        model.load_state_dict(model.state_dict() | {"format": 2})
