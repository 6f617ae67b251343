"""Our equivalent of one of scikit-learn's MLPs."""

import copy
from typing import Any

import numpy as np
import torch
from sklearn.base import is_classifier

from ..encoding.inputs import InputEncoder
from ..encoding.targets import Labels, Quantities
from ..network.seeding import own_random_state
from ..training.learner import History, Learner
from ._building import architecture_of
from ._classifier import MLPClassifier
from ._model import Model
from ._regressor import MLPRegressor

_EXTRAS_OFF = {"preprocessing": None, "dropout": 0.0, "weight_decay": 0.0, "dtype": None}


def from_sklearn(estimator: Any) -> MLPClassifier | MLPRegressor:
    """Return the equivalent of a scikit-learn MLP, with every extra switched off.

    Fitting the result on float64 data follows scikit-learn's own fit epoch by epoch, given an
    integer ``random_state`` and neither sample weights nor early stopping.

    Parameters
    ----------
    estimator : sklearn.neural_network.MLPClassifier or MLPRegressor
        If it is fitted, its weights, labels and curves carry over. Its optimizer's memory does not.

    Returns
    -------
    converted : MLPClassifier or MLPRegressor

    Examples
    --------
    >>> from sklearn import neural_network
    >>> from sktorch_mlp import from_sklearn
    >>> converted = from_sklearn(neural_network.MLPRegressor(hidden_layer_sizes=(20,)))
    >>> converted.hidden_layer_sizes, converted.solver, converted.preprocessing
    ((20,), 'adam', None)
    """
    from sklearn import neural_network

    if not isinstance(estimator, neural_network.MLPClassifier | neural_network.MLPRegressor):
        raise TypeError(f"Expected an MLP from sklearn.neural_network, got {estimator!r}.")
    params = copy.deepcopy(estimator.get_params()) | _EXTRAS_OFF
    if params["batch_size"] == "auto":
        params["batch_size"] = 200
    if params["solver"] != "sgd":  # scikit-learn ignores the schedule there
        params["learning_rate"] = "constant"
    if params["solver"] == "lbfgs":
        params["early_stopping"] = False
    converted = (MLPClassifier if is_classifier(estimator) else MLPRegressor)(**params)
    if hasattr(estimator, "coefs_"):
        with torch.inference_mode(False):
            converted._model = _empty_model(converted, estimator)
        converted.coefs_, converted.intercepts_ = estimator.coefs_, estimator.intercepts_
    return converted


def _empty_model(converted: MLPClassifier | MLPRegressor, fitted: Any) -> Model:
    n_inputs, n_outputs, dtype = len(fitted.coefs_[0]), fitted.n_outputs_, fitted.coefs_[0].dtype
    names = tuple(getattr(fitted, "feature_names_in_", ())) or None
    encoder = InputEncoder(n_inputs, names, has_feature_names=bool(names), allows_missing=False)
    target: Any
    if is_classifier(fitted):
        is_multilabel = fitted.out_activation_ == "logistic" and n_outputs > 1
        target = Labels(np.array(fitted.classes_), is_multilabel)
    else:
        target = Quantities(n_outputs, None, None, is_count=fitted.out_activation_ == "exp")

    architecture = architecture_of(converted, n_inputs, n_outputs, dtype.name)
    learner = Learner(architecture.build(), own_random_state(converted.random_state))
    learner.history = History(
        loss=[float(loss) for loss in getattr(fitted, "loss_curve_", [fitted.loss_])],
        validation_score=[float(s) for s in getattr(fitted, "validation_scores_", None) or []],
        rows_seen=int(fitted.t_),
        n_epochs=int(fitted.n_iter_),
        early_stopping=bool(converted.early_stopping),
    )
    loss = converted._make_loss(target)
    return Model(encoder, target, loss, architecture, [learner], dtype.name, is_stream=False)
