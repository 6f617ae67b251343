"""A user's y to the targets of a loss, and a network's outputs back to the user's terms."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.multiclass import type_of_target

from ..persistence import saved
from .arrays import from_torch
from .scaling import Scaling


def as_target(y: Any, n_rows: int, *, numeric: bool) -> np.ndarray:
    """An array of shape (rows,), or (rows, targets) if there are several."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    is_clean = type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biuf"
    if not (is_clean and np.isfinite(y).all()):
        y = y.toarray() if sparse.issparse(y) else np.asarray(from_torch(y))
        if y.dtype == object and (gaps := [v for v in y.flat if v is None or str(v) == "<NA>"]):
            raise ValueError(f"Input y contains NaN or a missing value: {gaps[0]!r}.")
        if numeric and y.dtype.kind in "OUS":
            y = _as_numbers(y)
        y = check_array(y, ensure_2d=False, dtype=np.float64 if numeric else None, input_name="y")
    if len(y) != n_rows:
        raise ValueError(f"Found inconsistent numbers of samples: {n_rows} in X, {len(y)} in y.")
    return y[:, 0] if y.shape[1:] == (1,) else y


def _as_numbers(y: np.ndarray) -> np.ndarray:
    try:
        return y.astype(np.float64)
    except ValueError as error:
        raise ValueError(
            f"y must hold numbers, but: {error}. For labels use MLPClassifier."
        ) from None


@saved
@dataclass(frozen=True, eq=False)
class Labels:
    """Two classes share one output. A multilabel target has one output for each label."""

    classes: np.ndarray
    is_multilabel: bool

    @classmethod
    def fit(cls, y: np.ndarray, classes: Any = None) -> Labels:
        if y.ndim == 1 and y.dtype.kind in "biuUS":
            kind = "multiclass"
        else:
            y = np.array(y.tolist()) if y.dtype == object and not isinstance(y.flat[0], str) else y
            kind = type_of_target(y, input_name="y", raise_unknown=True)
        if kind == "multilabel-indicator":
            return cls(np.arange(y.shape[1]), is_multilabel=True)
        if kind not in ("binary", "multiclass"):
            raise ValueError(
                f"Unknown label type: {kind}. A classifier takes one label for each row, or a "
                "matrix of zeros and ones. For continuous targets use MLPRegressor."
            )
        return cls(np.unique(y if classes is None else classes), is_multilabel=False)

    @property
    def is_multiclass(self) -> bool:
        return len(self.classes) > 2 and not self.is_multilabel

    @property
    def n_outputs(self) -> int:
        return len(self.classes) if self.is_multiclass or self.is_multilabel else 1

    def encode(self, y: np.ndarray, dtype: Any) -> np.ndarray:
        if self.is_multilabel or y.ndim != 1:
            if not self.is_multilabel or y.shape[1:] != self.classes.shape:
                raise ValueError(f"y has shape {y.shape}, unlike the y that training began with.")
            if (unknown := y[(y != 0) & (y != 1)]).size:
                raise ValueError(f"A multilabel y holds only 0 and 1, got {unknown[0]}.")
            return y.astype(dtype, order="C")
        return self.codes(y).astype(np.int64 if self.is_multiclass else dtype)[:, None]

    def codes(self, y: np.ndarray) -> np.ndarray:
        """Each label's position in ``classes``."""
        try:
            codes = self.classes.searchsorted(y)
            is_known = self.classes.take(codes, mode="clip") == y
        except TypeError:  # text against numbers
            is_known = np.zeros(len(y), bool)
        if not is_known.all():
            raise ValueError(
                f"y has the label {y[~is_known][:1].tolist()[0]!r}, which is not among the classes "
                f"that training began with: {self.classes}."
            )
        return codes

    def updated(self, y: np.ndarray, weights: np.ndarray | None, is_stream: bool) -> Labels:
        return self

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        """Labels from logits."""
        if self.is_multilabel:
            return (outputs > 0).astype(int)
        codes = outputs.argmax(1) if self.is_multiclass else outputs[:, 0] > 0
        return self.classes.take(codes, mode="clip")

    def per_class(self, probabilities: np.ndarray) -> np.ndarray:
        """One column for each class, from one for each output."""
        if self.is_multiclass or self.is_multilabel:
            return probabilities
        if len(self.classes) == 1:
            return np.ones_like(probabilities)
        return np.concatenate([1 - probabilities, probabilities], axis=1)


@saved
@dataclass(frozen=True, eq=False)
class Quantities:
    """Real targets. With several quantiles, each target has that many outputs side by side."""

    n_targets: int
    n_quantiles: int | None  # None where a prediction has no axis of quantiles
    scaling: Scaling | None
    is_count: bool  # for the Poisson loss: never negative, and scaled without centring

    @classmethod
    def fit(
        cls,
        y: np.ndarray,
        weights: np.ndarray | None,
        n_quantiles: int | None,
        *,
        scaled: bool,
        is_count: bool,
    ) -> Quantities:
        columns = y.reshape(len(y), -1)
        scaling = Scaling.fit(columns, weights) if scaled else None
        if scaling and not np.isfinite(scaling.spread).all():
            raise ValueError("Input y has values too large to square in float64.")
        if scaling and is_count:
            scaling = Scaling(np.zeros_like(scaling.center), scaling.center, scaling.n_rows)
        return cls(columns.shape[1], n_quantiles, scaling, is_count)

    @property
    def n_outputs(self) -> int:
        return self.n_targets * (self.n_quantiles or 1)

    def encode(self, y: np.ndarray, dtype: Any) -> np.ndarray:
        columns = self._columns(y)
        if self.is_count and columns.min() < 0:
            raise ValueError(f"loss='poisson' needs y >= 0, got {columns.min():g}.")
        return self.scaling.apply(columns, dtype) if self.scaling else columns.astype(dtype, "C")

    def updated(self, y: np.ndarray, weights: np.ndarray | None, is_stream: bool) -> Quantities:
        if not self.scaling or (self.is_count and self.scaling.spread.all()):
            return self
        if self.is_count:
            return self.fit(self._columns(y), weights, None, scaled=True, is_count=True)
        scaling = self.scaling.updated(self._columns(y), weights, is_stream)
        return self if scaling is self.scaling else replace(self, scaling=scaling)

    def decode(self, predictions: np.ndarray) -> np.ndarray:
        """In the user's units, with an axis only for several targets or quantiles."""
        values = predictions.reshape(len(predictions), self.n_targets, -1)
        if self.scaling:
            values = self.scaling.undo(values.swapaxes(1, 2)).swapaxes(1, 2)
        values = values if self.n_quantiles else values[:, :, 0]
        return values if self.n_targets > 1 else values[:, 0]

    def by_target(self, decoded: np.ndarray) -> np.ndarray:
        """What `decode` returned, with all its axes: (targets, rows, quantiles)."""
        return decoded.reshape(len(decoded), self.n_targets, -1).swapaxes(0, 1)

    def _columns(self, y: np.ndarray) -> np.ndarray:
        columns = y.reshape(len(y), -1)
        if columns.shape[1] != self.n_targets:
            raise ValueError(
                f"y has {columns.shape[1]} targets, but training began with {self.n_targets}."
            )
        return columns
