import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import RegressorMixin
from sklearn.callback import with_callbacks
from sklearn.metrics import d2_pinball_score
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from ..encoding.targets import Quantities
from ..network.ensemble import average
from ..network.losses import AbsoluteError, CustomLoss, Huber, Loss, Pinball, Poisson, SquaredError
from ..training.evaluation import Evaluation
from ._base import BaseMLP
from ._datasets import Rows
from ._docstrings import with_shared_sections
from ._intervals import ErrorSummary
from ._model import Model
from ._rules import Rule, code, number, one_of, parameter, several

_LOSSES: dict[str, type[Loss]] = {
    "squared_error": SquaredError,
    "absolute_error": AbsoluteError,
    "huber": Huber,
    "poisson": Poisson,
}
_LEVEL = number("(0, 1)")
_LEVELS = Rule(
    "a sequence of distinct ones",
    lambda levels: several(_LEVEL).accepts(levels) and 0 < len(levels) == len(set(levels)),
)


@dataclass(eq=False, repr=False)
class _LossFirst:
    """As the last base, this puts ``loss`` first in the signature, where scikit-learn has it."""

    loss: Any = parameter(
        "squared_error",
        one_of(*_LOSSES, "quantile") | code("a function (prediction, target) -> loss"),
        positional=True,
    )


@with_shared_sections
@dataclass(eq=False, repr=False)
class MLPRegressor(RegressorMixin, BaseMLP, _LossFirst):
    """A multi-layer perceptron regressor, for one target or several.

    It takes the place of ``sklearn.neural_network.MLPRegressor``, and needs no preparation of
    the table or the target.

    Parameters
    ----------
    loss : str or callable, default="squared_error"
        ``"squared_error"``, ``"absolute_error"``, ``"huber"``, ``"poisson"``, ``"quantile"``, or
        a function of two tensors ``(prediction, target)`` in the units of ``y``.
    quantile : float or sequence of float, default=0.5
        What ``loss="quantile"`` predicts. Several quantiles share one network and never cross.
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> import numpy as np
    >>> from sktorch_mlp import MLPRegressor
    >>> X = np.linspace(0, 100, 500).reshape(-1, 1)
    >>> y = 3000 + 200 * np.sin(X[:, 0] / 10)
    >>> model = MLPRegressor(random_state=0).fit(X, y)
    >>> model.score(X, y) > 0.99
    True
    """

    quantile: Any = parameter(0.5, _LEVEL | _LEVELS)

    _has_numeric_target = True

    @available_if(BaseMLP._can_stream)
    @with_callbacks
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Make one pass over some rows, going on from the last call.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.

        Returns
        -------
        self : estimator
        """
        return self._fit((X, y, sample_weight), None, None, incremental=True)

    def predict(self, X: Any) -> np.ndarray:
        """Predict the targets, in the units of ``y``.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The same columns as in `fit`.

        Returns
        -------
        y : ndarray of shape (n_samples,) or (n_samples, n_targets)
            A sequence in ``quantile`` adds a last axis, in the order given.
        """
        return self._fitted.quantities(self._table(X, self._model))

    def predict_interval(self, X: Any, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """Return bounds that hold the target with a given probability.

        They follow the errors on the rows that `fit` held out, so they assume that ``X`` is like
        those rows.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The same columns as in `fit`.
        level : float, default=0.9
            The share of targets that should fall between the bounds.

        Returns
        -------
        lower, upper : ndarray of shape (n_samples,) or (n_samples, n_targets)
        """
        model = self._fitted
        if not _LEVEL.accepts(level):
            raise ValueError(f"level must be {_LEVEL.description}, such as 0.9. Got {level!r}.")
        if model.errors is None:
            raise ValueError(
                "Intervals come from errors on held-out rows, and the last fit held none out. "
                "Call `fit` with early_stopping=True, or pass it X_val and y_val."
            )
        by_target = model.target.by_target(self.predict(X))
        pairs = zip(model.errors, by_target, strict=True)
        bounds = np.stack([errors.interval(predicted, level) for errors, predicted in pairs], -1)
        bounds = bounds.clip(min=0) if model.target.is_count else bounds
        lower, upper = bounds if len(by_target) > 1 else bounds[..., 0]
        return lower, upper

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R², or with a sequence in ``quantile`` their mean pinball D².

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.

        Returns
        -------
        score : float
            At best 1. The best constant prediction scores 0.
        """
        model = self._fitted
        if not (model.target.n_quantiles and isinstance(model.loss, Pinball)):
            return float(super().score(X, y, sample_weight))
        by_quantile = zip(model.loss.quantiles, np.moveaxis(self.predict(X), -1, 0), strict=True)
        scores = [
            d2_pinball_score(y, predicted, sample_weight=sample_weight, alpha=quantile)
            for quantile, predicted in by_quantile
        ]
        return float(np.mean(scores))

    @property
    def _output_kind(self) -> dict[str, Any]:
        has_axis = self.loss == "quantile" and not np.isscalar(self.quantile)
        return {
            "n_quantiles": len(self.quantile) if has_axis else None,
            "is_count": self.loss == "poisson",
        }

    def _fit_target(self, rows: Rows, classes: Any, incremental: bool) -> Quantities:
        scaled = self.preprocessing is not None
        return Quantities.fit(rows.y, rows.weights, scaled=scaled, **self._output_kind)

    def _check_same_task(self, rows: Rows, classes: Any, incremental: bool) -> None:
        if any(getattr(self._model.target, key) != now for key, now in self._output_kind.items()):
            raise ValueError(
                f"loss={self.loss!r} with quantile={self.quantile!r} needs other outputs than this "
                "model has. Start afresh with `fit` and warm_start=False."
            )

    def _make_loss(self, target: Quantities) -> Loss:
        if callable(self.loss):
            return _custom_loss(self.loss, target)
        if self.loss == "quantile":
            return Pinball(tuple(np.ravel(self.quantile).tolist()))
        return _LOSSES[self.loss]()

    def _weights(self, target: Quantities, rows: Rows, training: Rows) -> np.ndarray | None:
        weights = rows.weights
        if callable(self.loss) and weights is not None and np.ptp(weights[weights > 0]):
            probe = torch.ones(2, target.n_targets, device="cpu")
            if self.loss(probe, probe).ndim == 0:
                raise ValueError(
                    "Sample weights need a `loss` that returns a value for each row, and this one "
                    "returns their mean. torch's losses take reduction='none'."
                )
        return weights

    def _calibrate(self, model: Model, held_out: list[Evaluation], is_own_split: bool) -> float:
        outputs = [part.outputs() for part in held_out]
        if not is_own_split:  # no member has trained on these rows, so they can answer together
            held_out, outputs = held_out[:1], [average(outputs)]
        predicted = model.target.by_target(model.target.decode(model.linked(torch.cat(outputs))))
        actual = torch.cat([part.targets for part in held_out]).numpy(force=True)
        actual = model.target.scaling.undo(actual) if model.target.scaling else actual
        weights = torch.cat([part.weights for part in held_out]).numpy(force=True).astype(float)
        pairs = zip(predicted, actual.T, strict=True)
        model.errors = [ErrorSummary.fit(*pair, weights) for pair in pairs]
        return 1.0

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.target_tags.positive_only = self.loss == "poisson"
        return tags


def _custom_loss(function: Any, target: Quantities) -> CustomLoss:
    """Scaled so that missing by one standard deviation costs what it does in squared error."""
    if target.scaling is None:
        return CustomLoss(function, (0.0,), (1.0,))
    center, scale = (
        torch.from_numpy(target.scaling.center)[None],
        torch.from_numpy(target.scaling.scale),
    )
    miss = float((function(center + scale, center) - function(center, center)).mean())
    unit = 2 * miss if 0 < miss < math.inf else 1.0
    return CustomLoss(function, tuple(center[0].tolist()), tuple(scale.tolist()), unit)
