import inspect

import pytest
from sklearn import neural_network
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import parametrize_with_checks

from sktorch_mlp import MLPClassifier, MLPRegressor, from_sklearn
from tests.problems import problem

WEIGHT_CHECKS = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
PAIRS = [(MLPClassifier, neural_network.MLPClassifier), (MLPRegressor, neural_network.MLPRegressor)]


@parametrize_with_checks(
    [MLPClassifier(), MLPRegressor()],
    expected_failed_checks=lambda _: dict.fromkeys(WEIGHT_CHECKS, "float32 rounding adds up"),
    xfail_strict=False,
)
def test_at_the_defaults(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", [*WEIGHT_CHECKS, "check_dataframe_column_names_consistency"])
@pytest.mark.parametrize("preprocessing", ["auto", "standard", None])
@pytest.mark.parametrize("cls", [MLPClassifier, MLPRegressor])
def test_in_float64_at_full_batch(cls, preprocessing, name):
    model = cls(dtype="float64", batch_size=10_000, preprocessing=preprocessing, alpha=0.01)
    getattr(estimator_checks, name)(cls.__name__, model)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("ours", "theirs"), PAIRS)
def test_every_name_of_scikit_learn_exists(ours, theirs):
    X, y = problem("binary")
    reference = theirs(max_iter=3, early_stopping=True).fit(X, y)
    names = [name for name in dir(reference) if not name.startswith("_")]
    for model in (ours(max_iter=3).fit(X, y), from_sklearn(reference)):
        assert [name for name in names if not hasattr(model, name)] == []


@pytest.mark.parametrize(("ours", "theirs"), PAIRS)
def test_positional_arguments_are_those_of_scikit_learn(ours, theirs):
    def positional(function):
        parameters = inspect.signature(function).parameters.values()
        return [p.name for p in parameters if p.kind == p.POSITIONAL_OR_KEYWORD]

    assert positional(ours) == positional(theirs)
    assert positional(ours.fit) == positional(theirs.fit)
    assert positional(ours.partial_fit) == positional(theirs.partial_fit)


@pytest.mark.parametrize("cls", [MLPClassifier, MLPRegressor])
def test_every_parameter_is_documented_with_its_default(cls):
    lines = {line.split(" : ")[0].strip(): line for line in cls.__doc__.splitlines()}
    for name, default in cls().get_params().items():
        assert lines[name].replace('"', "'").endswith(f"default={default!r}")
