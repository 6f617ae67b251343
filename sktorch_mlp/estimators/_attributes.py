"""The fitted attributes, read from the model on demand so that they never go stale."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from sklearn.exceptions import NotFittedError
from torch import Tensor, nn

from ..network.architecture import linear_layers
from ..training.learner import History
from ._model import Model


class LiveArrays(list[np.ndarray]):
    """Weights as arrays. Assigning to an item writes to the network, as in scikit-learn."""

    def __init__(self, tensors: list[Tensor]) -> None:
        super().__init__(tensor.numpy(force=True) for tensor in tensors)
        self._tensors = tensors

    def __setitem__(self, layer: Any, values: Any) -> None:
        tensor = self._tensors[layer]
        if np.shape(values) != tensor.shape:
            raise ValueError(f"Layer {layer} has shape {(*tensor.shape,)}, got {np.shape(values)}.")
        tensor.copy_(torch.from_numpy(np.array(values)))
        super().__setitem__(layer, tensor.numpy(force=True))

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)

    def assign(self, arrays: Iterable[Any]) -> None:
        for layer, values in zip(range(len(self)), list(arrays), strict=True):
            self[layer] = values


class FittedAttributes:
    _model: Model

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in self.__dict__

    @property
    def _fitted(self) -> Model:
        if not self.__sklearn_is_fitted__():  # NotFittedError is an AttributeError too
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            )
        return self._model

    @property
    def module_(self) -> nn.Module:
        return self._fitted.module

    @property
    def device_(self) -> torch.device:
        return self._fitted.device

    @property
    def n_features_in_(self) -> int:
        return self._fitted.encoder.n_columns

    @property
    def feature_names_in_(self) -> np.ndarray:
        if not self._fitted.encoder.has_feature_names:
            raise AttributeError("feature_names_in_ needs an X whose columns have names.")
        return np.array(self._model.encoder.names, dtype=object)

    @property
    def n_outputs_(self) -> int:
        return self._fitted.architecture.n_outputs

    @property
    def n_layers_(self) -> int:
        if self._fitted.architecture.factory:
            raise AttributeError("n_layers_ is not known for your own `network`.")
        return len(self._model.architecture.widths)

    @property
    def out_activation_(self) -> str:
        return self._fitted.loss.out_activation

    @property
    def coefs_(self) -> LiveArrays:
        return LiveArrays([layer.weight.detach().T for layer in self._layers("coefs_")])

    @coefs_.setter
    def coefs_(self, arrays: Iterable[Any]) -> None:
        self.coefs_.assign(arrays)

    @property
    def intercepts_(self) -> LiveArrays:
        return LiveArrays([layer.bias.detach() for layer in self._layers("intercepts_")])

    @intercepts_.setter
    def intercepts_(self, arrays: Iterable[Any]) -> None:
        self.intercepts_.assign(arrays)

    @property
    def n_iter_(self) -> int:
        return max(history.n_epochs for history in self._histories)

    @property
    def t_(self) -> int:
        return max(history.rows_seen for history in self._histories)

    @property
    def loss_(self) -> float:
        return self.loss_curve_[-1]

    @property
    def best_loss_(self) -> float | None:
        return None if self._histories[0].early_stopping else min(self.loss_curve_)

    @property
    def loss_curve_(self) -> list[float]:
        return self._curve("loss")

    @property
    def learning_rate_curve_(self) -> list[float]:
        return list(max(self._histories, key=lambda history: len(history.rate)).rate)

    @property
    def validation_loss_curve_(self) -> list[float] | None:
        return self._curve("validation_loss") or None

    @property
    def validation_scores_(self) -> list[float] | None:
        return self._curve("validation_score") or None

    @property
    def best_validation_score_(self) -> float | None:
        return max(self._curve("validation_score"), default=None)

    @property
    def _histories(self) -> list[History]:
        return [learner.history for learner in self._fitted.learners]

    def _curve(self, name: str) -> list[float]:
        """The mean over an ensemble, in which a network that has stopped keeps its last value."""
        curves = [getattr(history, name) for history in self._histories]
        if len(curves) == 1:
            return list(curves[0])
        length = max(map(len, curves))
        return np.mean([c + c[-1:] * (length - len(c)) for c in curves if c] or [[]], 0).tolist()

    def _layers(self, attribute: str) -> list[nn.Linear]:
        model = self._fitted
        if model.architecture.factory or len(model.learners) > 1:
            raise AttributeError(f"{attribute} needs a single MLP. The weights are in `module_`.")
        return linear_layers(model.module)
