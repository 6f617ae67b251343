"""A fitted estimator as a skorch net that speaks in the user's columns, labels and units."""

import copy
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import is_classifier
from skorch import NeuralNet, NeuralNetClassifier, NeuralNetRegressor
from skorch.dataset import ValidSplit
from skorch.utils import is_dataset
from torch import Tensor, nn

from ..encoding.arrays import as_weights
from ..encoding.targets import as_target
from ..estimators._base import BaseMLP
from ..estimators._datasets import Rows
from ..estimators._model import Model
from ..network.inference import as_tensor
from ..network.losses import Loss
from ._batches import TableDataset, batches, training_batches
from ._network import EncodedNetwork


def to_skorch(estimator: BaseMLP, **kwargs: Any) -> NeuralNet:
    model = estimator._fitted
    defaults = {
        "criterion": Criterion(model.loss),
        "optimizer": torch.optim.Adam,
        "lr": 0.001,
        "dataset": TableDataset,
        "iterator_train": training_batches,
        "iterator_valid": batches,
        "train_split": ValidSplit(0.2, random_state=0),
        "warm_start": True,
        "device": str(model.device),
    }
    net = ClassifierNet if is_classifier(estimator) else RegressorNet
    return net(TunableNetwork(estimator), **defaults | kwargs).initialize()


class TunableNetwork(EncodedNetwork):
    """Carries the estimator's encoders, as a net's own parameters lose their fit in `clone`."""

    def __init__(self, estimator: BaseMLP) -> None:
        super().__init__(estimator._fitted)
        self.estimator = copy.deepcopy(estimator)


class Criterion(nn.Module):
    """The estimator's loss, one value for each row."""

    def __init__(self, loss: Loss) -> None:
        super().__init__()
        self.loss = loss

    def forward(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return self.loss(outputs, targets.reshape(len(targets), -1))


class EncodingNet(NeuralNet):
    """Encodes each batch at the last moment: ``X`` in `infer`, and ``y`` in `get_loss`."""

    def partial_fit(self, X: Any, y: Any = None, classes: Any = None, **fit_params: Any) -> Self:
        if not is_dataset(X):
            X = self._table(X)
            y = self._target(y, X.shape[0])
        self.training_labels_ = y if is_classifier(self) else None  # for class_weight="balanced"
        try:
            return super().partial_fit(X, y, **fit_params)
        finally:
            del self.training_labels_

    def get_dataset(self, X: Any, y: Any = None) -> Any:
        if is_dataset(X):
            return X
        X = self._table(X)
        return super().get_dataset(X, None if y is None else self._target(y, X.shape[0]))

    def infer(self, x: Any, **fit_params: Any) -> Tensor:
        encoder = self._model.encoder
        standardised = encoder.standardise(encoder.read(self._table(x)), self._dtype)
        return super().infer(as_tensor(standardised, torch.device("cpu")), **fit_params)

    def get_loss(
        self, y_pred: Tensor, y_true: Any, X: Any = None, training: bool = False
    ) -> Tensor:
        y = self._target(y_true, len(y_pred))
        targets = self._encode(y).to(y_pred.device)
        # Torch's own criteria take class numbers without the second axis.
        losses = self.criterion_(y_pred, targets if targets.is_floating_point() else targets[:, 0])
        seen = getattr(self, "training_labels_", None)
        weights = self._estimator._weights(
            self._model.target, Rows(X, y, None), Rows(X, y if seen is None else seen, None)
        )
        return losses.mean() if weights is None else (losses * _shares(weights, y_pred)).sum()

    def __setstate__(self, state: dict[str, Any]) -> None:
        """skorch reads its own pickled tensors with ``weights_only``, which torch 2.16 refuses.

        A pickle is trusted already, so that is lifted here and stays on for `load_params`.
        """
        own = state["torch_load_kwargs"]
        super().__setstate__(state | {"torch_load_kwargs": {"weights_only": False}})
        self.torch_load_kwargs = own

    @property
    def _estimator(self) -> BaseMLP:
        return self.module.estimator

    @property
    def _model(self) -> Model:
        return self._estimator._fitted

    @property
    def _dtype(self) -> str:
        return self._model.architecture.dtype

    def _table(self, X: Any) -> Any:
        return self._estimator._table(X, self._model)

    def _target(self, y: Any, n_rows: int) -> np.ndarray:
        return as_target(y, n_rows, numeric=not is_classifier(self))

    def _encode(self, y: np.ndarray) -> Tensor:
        return torch.from_numpy(self._model.target.encode(y, self._dtype))


class ClassifierNet(EncodingNet, NeuralNetClassifier):
    @property
    def classes_(self) -> np.ndarray:
        return self._model.target.classes

    def predict(self, X: Any) -> np.ndarray:
        return self._model.target.decode(self.forward(X).numpy(force=True))

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._model.target.per_class(self._model.linked(self.forward(X)))


class RegressorNet(EncodingNet, NeuralNetRegressor):
    def predict_proba(self, X: Any) -> np.ndarray:
        """What skorch's `predict` returns."""
        return self._model.target.decode(self._model.linked(self.forward(X)))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², or with several quantiles their mean pinball D²."""
        if not self._model.target.n_quantiles:
            return super().score(X, y, sample_weight)
        outputs = self.forward(X)
        targets = self._encode(self._target(y, len(outputs)))
        weights = as_weights(sample_weight, len(outputs), "sample_weight")
        shares = _shares(np.ones(len(outputs)) if weights is None else weights, outputs)
        return float(self._model.loss.score(outputs, targets, shares))


def _shares(weights: np.ndarray, like: Tensor) -> Tensor:
    return like.new_tensor(weights / weights.sum())
