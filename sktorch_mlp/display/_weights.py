from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from torch import nn

from ..network.ensemble import Ensemble
from ._canvas import literal, panels
from ._unwrap import unwrap


class WeightDisplay:
    """A histogram of each layer's weights, without its biases.

    Make one with `from_estimator`.

    Parameters
    ----------
    weights : dict of str to ndarray
        Each layer's weights, by the title of its panel.

    Attributes
    ----------
    figure_ : matplotlib Figure
    axes_ : ndarray of matplotlib Axes
        One for each layer.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sktorch_mlp import MLPClassifier, WeightDisplay
    >>> model = MLPClassifier((10,), preprocessing="standard").fit(*load_iris(return_X_y=True))
    >>> list(WeightDisplay.from_estimator(model).weights)
    ['Layer 1: 4 → 10', 'Layer 2: 10 → 3']
    """

    def __init__(self, *, weights: Mapping[str, np.ndarray]) -> None:
        self.weights = weights

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None, bins: Any = None) -> Self:
        """Draw the weights of a fitted model.

        Parameters
        ----------
        estimator : estimator
            A fitted MLP, or a Pipeline, search or forecaster around one. The members of an
            ensemble are pooled.
        ax, bins
            As in `plot`.

        Returns
        -------
        display : WeightDisplay
        """
        module = unwrap("module_", estimator, "an MLP of this package").module_
        members = list(
            map(_layer_weights, module.members if isinstance(module, Ensemble) else [module])
        )
        pooled = {title: np.concatenate([each[title] for each in members]) for title in members[0]}
        return cls(weights=pooled).plot(ax, bins=bins)

    def plot(self, ax: Any = None, *, bins: Any = None) -> Self:
        """Draw the histograms.

        Parameters
        ----------
        ax : matplotlib Axes, or one for each layer, optional
            Where to draw. A single one is divided. By default, on a new figure.
        bins : int, str or sequence of float, optional
            As in ``matplotlib.pyplot.hist``. By default they are centred on zero, and more
            weights get more of them.

        Returns
        -------
        display : WeightDisplay
        """
        if not self.weights:
            raise ValueError("There is nothing to draw: no layer has a matrix of weights.")
        self.axes_ = panels(ax, len(self.weights), size=(3.2, 2.8))
        self.figure_ = self.axes_[0].figure
        for panel, (title, weights) in zip(self.axes_, self.weights.items(), strict=True):
            values = np.ravel(weights)
            panel.hist(values, _centred_bins(values) if bins is None else bins)
            panel.set_title(literal(title), fontsize="medium")
            panel.set_xlabel(f"Weight (mean {values.mean():.2g}, s.d. {values.std():.2g})")
            panel.locator_params(axis="y", integer=True)
        self.axes_[0].set_ylabel("Count")
        return self


def _layer_weights(module: nn.Module) -> dict[str, np.ndarray]:
    """Every parameter with several axes, which leaves out biases and normalisation."""
    weights: dict[str, np.ndarray] = {}
    for name, parameter in module.named_parameters():
        if parameter.ndim >= 2:
            layer = module.get_submodule(name.rpartition(".")[0])
            shape = (
                f"{layer.in_features} → {layer.out_features}"
                if isinstance(layer, nn.Linear)
                else f"{type(layer).__name__} {tuple(parameter.shape)}"
            )
            weights[f"Layer {len(weights) + 1}: {shape}"] = parameter.numpy(force=True).ravel()
    return weights


def _centred_bins(values: np.ndarray) -> np.ndarray:
    """An odd number, so that weights that have decayed to zero stand in one bar."""
    n_bins = int(np.clip(np.sqrt(len(values)), 9, 41)) | 1
    reach = float(np.abs(values).max()) or 1.0
    return np.linspace(-reach, reach, n_bins + 1)
