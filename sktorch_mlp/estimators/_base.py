"""The scikit-learn protocol that the classifier and the regressor share."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from sklearn.callback import CallbackSupportMixin, with_callbacks
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import AutoRequestMixin, MetadataRouter
from sklearn.utils.validation import validate_data

from ..encoding.arrays import as_table, as_weights, is_frame
from ..encoding.targets import as_target
from ..network.inference import without_autocast
from ..network.losses import Loss
from ..persistence import SavedModelMixin
from ..training.evaluation import Evaluation
from ._attributes import FittedAttributes
from ._building import continued_model, new_model
from ._datasets import Rows
from ._exports import ExportMixin
from ._fitting import train_model
from ._model import Model
from ._parameters import MLPParameters
from ._rules import check_parameters


@dataclass(eq=False, repr=False)
class BaseMLP(
    MLPParameters,
    FittedAttributes,
    ExportMixin,
    CallbackSupportMixin,
    AutoRequestMixin,
    SavedModelMixin,
):
    _fit_attributes = ("_model",)
    _has_numeric_target = False

    @with_callbacks
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Train on a table.

        If it raises, the estimator stays as it was. On Ctrl-C it keeps the best weights so far.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            Under ``preprocessing="auto"`` it may hold text, categories, dates and gaps.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets.
        sample_weight : array-like of shape (n_samples,), optional
            A weight of 2 counts as the row given twice.
        X_val, y_val, sample_weight_val : optional
            Rows to validate on after each epoch, in place of a share of ``X``. In a Pipeline,
            enable metadata routing so that the earlier steps are applied to ``X_val``.

        Returns
        -------
        self : estimator
        """
        if (X_val is None) != (y_val is None) or (X_val is None and sample_weight_val is not None):
            raise ValueError("Validation rows need both X_val and y_val.")
        held_out = None if X_val is None else (X_val, y_val, sample_weight_val)
        return self._fit((X, y, sample_weight), held_out, None, incremental=False)

    def get_metadata_routing(self) -> MetadataRouter:
        """Request weights and validation rows, and pass them on to the callbacks.

        Returns
        -------
        routing : MetadataRouter
        """
        requests = self._get_metadata_request()
        requests.fit.add_auto_request("X_val", "y_val", "sample_weight_val")
        return self._add_callback_routing(MetadataRouter(owner=self).add_self_request(requests))

    def _fit(self, given: Any, held_out: Any, classes: Any, *, incremental: bool) -> Self:
        check_parameters(self)
        if incremental and self.early_stopping != "auto" and self.early_stopping:
            raise ValueError("partial_fit does not support early_stopping=True.")
        goes_on = (incremental or self.warm_start) and self.__sklearn_is_fitted__()
        rows = self._rows(given, self._model if goes_on else None, "sample_weight")
        # The caller may be inside torch.no_grad() or inference_mode(). This leaves both.
        with torch.inference_mode(False), without_autocast():
            if goes_on:
                self._check_same_task(rows, classes, incremental)
                model, numbers = continued_model(self, self._model, rows)
            else:
                target = self._fit_target(rows, classes, incremental)
                model, numbers = new_model(self, rows, target, is_stream=incremental)
            validation = held_out and self._rows(held_out, model, "sample_weight_val")
            train_model(self, model, numbers, rows, validation, incremental=incremental)
        return self

    def _rows(self, given: Any, model: Model | None, weights_name: str) -> Rows:
        X, y, weights = given
        X = self._table(X, model)
        y = as_target(y, X.shape[0], numeric=self._has_numeric_target)
        return Rows(X, y, as_weights(weights, len(y), weights_name))

    def _table(self, X: Any, model: Model | None) -> Any:
        """``X`` as a table. If there is a model, it has the columns that the model began with."""
        if model is None:
            return as_table(X, numbers_only=self.preprocessing != "auto")
        encoder = model.encoder
        X = as_table(X, numbers_only=not encoder.allows_missing)
        names = tuple(map(str, X.columns)) if is_frame(X) else None
        if names != encoder.names or X.shape[1] != encoder.n_columns:
            # A stand-in, as the model may not be the estimator's yet. This words the complaint.
            stand_in = object.__new__(type(self))
            stand_in.__dict__.update(self.__dict__, _model=model)
            validate_data(stand_in, X, reset=False, skip_check_array=True)
            if names and encoder.names and set(names) == set(encoder.names):
                raise ValueError(f"The columns of X must be in the order {list(encoder.names)}.")
        return X

    def _can_stream(self) -> bool:
        if self.solver == "lbfgs":
            raise AttributeError("partial_fit needs a stochastic solver, which 'lbfgs' is not.")
        return True

    def _fit_target(self, rows: Rows, classes: Any, incremental: bool) -> Any:
        raise NotImplementedError

    def _check_same_task(self, rows: Rows, classes: Any, incremental: bool) -> None:
        raise NotImplementedError

    def _make_loss(self, target: Any) -> Loss:
        raise NotImplementedError

    def _calibrate(self, model: Model, held_out: list[Evaluation], is_own_split: bool) -> float:
        """Learn from each network's held-out rows. Return a factor for the raw outputs."""
        raise NotImplementedError

    def _weights(self, target: Any, rows: Rows, training: Rows) -> np.ndarray | None:
        return rows.weights

    def _export_fit(self) -> dict[str, Any]:
        return self._model.state()

    def _import_fit(self, fit: dict[str, Any]) -> None:
        self._model = Model.from_state(fit)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = tags.input_tags.string = self.preprocessing == "auto"
        return tags
