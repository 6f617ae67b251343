from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.callback import with_callbacks
from sklearn.utils import Tags
from sklearn.utils.class_weight import compute_class_weight, compute_sample_weight
from sklearn.utils.metaestimators import available_if

from ..encoding.targets import Labels
from ..network.losses import BinaryLogLoss, CrossEntropy, Loss
from ..training.evaluation import Evaluation
from ._base import BaseMLP
from ._datasets import Rows
from ._docstrings import with_shared_sections
from ._model import Model
from ._rules import instance, number, one_of, parameter
from ._temperature import logit_factor


@with_shared_sections
@dataclass(eq=False, repr=False)
class MLPClassifier(ClassifierMixin, BaseMLP):
    """A multi-layer perceptron classifier, for two classes, many, or several labels at once.

    It takes the place of ``sklearn.neural_network.MLPClassifier``, and needs no preparation of
    the table.

    Parameters
    ----------
    {parameters}
    class_weight : dict, "balanced" or None, default=None
        A weight for each class, which multiplies ``sample_weight``. ``"balanced"`` gives every
        class the same total. For multilabel targets, a list with one dict for each label.
    label_smoothing : float, default=0.0
        The share of each target that is spread evenly over the classes.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, in the order of the columns of `predict_proba`.
    {attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sktorch_mlp import MLPClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = MLPClassifier(random_state=0).fit(X, y)
    >>> model.predict([[5.0, 3.5, 1.4, 0.2], [6.9, 3.1, 5.8, 2.3]])
    array([0, 2])
    """

    class_weight: Any = parameter(None, one_of(None, "balanced") | instance("a dict", dict | list))
    label_smoothing: float = parameter(0.0, number("[0, 1)"))

    loss = "log_loss"

    @property
    def classes_(self) -> np.ndarray:
        return self._fitted.target.classes

    @available_if(BaseMLP._can_stream)
    @with_callbacks
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """Make one pass over some rows, going on from the last call.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.
        classes : array-like, optional
            Every label that the stream will hold. The first call needs it.

        Returns
        -------
        self : estimator
        """
        return self._fit((X, y, sample_weight), None, classes, incremental=True)

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable label of each row.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The same columns as in `fit`.

        Returns
        -------
        labels : ndarray of shape (n_samples,), or (n_samples, n_labels) if multilabel
        """
        return self._fitted.labels(self._table(X, self._model))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probability of each class.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The same columns as in `fit`.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
        """
        return self._fitted.probabilities(self._table(X, self._model))

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Return the logarithm of `predict_proba`.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The same columns as in `fit`.

        Returns
        -------
        log_probabilities : ndarray of shape (n_samples, n_classes)
        """
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def _fit_target(self, rows: Rows, classes: Any, incremental: bool) -> Labels:
        if incremental and classes is None and rows.y.ndim == 1:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        return Labels.fit(rows.y, classes)

    def _check_same_task(self, rows: Rows, classes: Any, incremental: bool) -> None:
        if incremental and classes is None:
            return
        known = self.classes_
        found = np.unique(classes) if incremental else Labels.fit(rows.y).classes
        if not np.array_equal(found, known):
            raise ValueError(
                f"{'partial_fit' if incremental else 'warm_start'} needs the same classes as in "
                f"the previous call. Previously got {known}, now {found}."
            )

    def _make_loss(self, target: Labels) -> Loss:
        return (CrossEntropy if target.is_multiclass else BinaryLogLoss)(
            float(self.label_smoothing)
        )

    def _weights(self, target: Labels, rows: Rows, training: Rows) -> np.ndarray | None:
        """Validation rows take the class weights of the ``training`` rows."""
        if self.class_weight is None:
            return rows.weights
        if target.is_multilabel:
            weights = compute_sample_weight(self.class_weight, rows.y)
        else:
            weights = self._class_weights(target, training)[target.codes(rows.y)]
        weights = weights if rows.weights is None else weights * rows.weights
        if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
            raise ValueError(
                f"class_weight={self.class_weight} must be finite, >= 0 and not all 0."
            )
        return weights

    def _class_weights(self, target: Labels, training: Rows) -> np.ndarray:
        if self.class_weight != "balanced":
            return compute_class_weight(self.class_weight, classes=target.classes, y=target.classes)
        totals = np.bincount(target.codes(training.y), training.weights, len(target.classes))
        return totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, np.inf)

    def _calibrate(self, model: Model, held_out: list[Evaluation], is_own_split: bool) -> float:
        """Only where holding out was our own idea: otherwise the best weights stay as they are."""
        is_automatic = is_own_split and self.early_stopping == "auto"
        return logit_factor(held_out) if is_automatic and not model.architecture.factory else 1.0

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = tags.target_tags.multi_output = True
        return tags
