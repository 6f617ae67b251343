from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from ._canvas import add_legend, literal, scale_for, stacked_panels
from ._unwrap import unwrap

type Curves = Mapping[str, Sequence[float]]


class LossCurveDisplay:
    """The loss after each epoch, of one model or of several side by side.

    Make one with `from_estimator`.

    Parameters
    ----------
    train_loss : dict of str to sequence of float
        Each model's curve, by the name that the legend shows.
    validation_loss, learning_rate : dict of str to sequence of float, optional
        The same, for the models that have one.

    Attributes
    ----------
    figure_ : matplotlib Figure
    ax_ : matplotlib Axes
        The panel of losses.
    rate_ax_ : matplotlib Axes or None
        The panel of learning rates.
    lines_ : list of matplotlib Line2D
        Each model's training loss, followed by its validation loss if it has one. A dot marks the
        lowest validation loss.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sktorch_mlp import LossCurveDisplay, MLPClassifier
    >>> model = MLPClassifier(random_state=0).fit(*load_iris(return_X_y=True))
    >>> display = LossCurveDisplay.from_estimator(model)
    >>> [line.get_label() for line in display.lines_]
    ['training', 'validation']
    """

    def __init__(
        self,
        *,
        train_loss: Curves,
        validation_loss: Curves | None = None,
        learning_rate: Curves | None = None,
    ) -> None:
        self.train_loss = train_loss
        self.validation_loss = validation_loss or {}
        self.learning_rate = learning_rate or {}

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        ax: Any = None,
        log_scale: bool | None = None,
        show_learning_rate: bool = False,
    ) -> Self:
        """Draw the curves of fitted models.

        Parameters
        ----------
        estimator : estimator, or dict of str to estimator
            A fitted MLP, or a Pipeline, search or forecaster around one. A dict names several.
        ax, log_scale, show_learning_rate
            As in `plot`.

        Returns
        -------
        display : LossCurveDisplay
        """
        named = estimator if isinstance(estimator, Mapping) else {"": estimator}
        models = {name: unwrap("loss_curve_", each, "an MLP") for name, each in named.items()}

        def curves(attribute: str) -> Curves:
            found = {name: getattr(model, attribute, None) for name, model in models.items()}
            return {name: curve for name, curve in found.items() if curve}

        display = cls(
            train_loss=curves("loss_curve_"),
            validation_loss=curves("validation_loss_curve_"),
            learning_rate=curves("learning_rate_curve_"),
        )
        return display.plot(ax, log_scale=log_scale, show_learning_rate=show_learning_rate)

    def plot(
        self, ax: Any = None, *, log_scale: bool | None = None, show_learning_rate: bool = False
    ) -> Self:
        """Draw the curves.

        Parameters
        ----------
        ax : matplotlib Axes, or a pair with ``show_learning_rate``, optional
            Where to draw. By default, on a new figure.
        log_scale : bool, optional
            Whether the losses get a log scale. By default they do if they span a factor of 20.
        show_learning_rate : bool, default=False
            Add a panel with the rate of each epoch.

        Returns
        -------
        display : LossCurveDisplay
        """
        if not self.train_loss:
            raise ValueError("There is no curve to draw. Pass at least one fitted model.")
        if show_learning_rate and not self.learning_rate:
            raise ValueError("show_learning_rate=True needs a stochastic solver, such as 'adam'.")
        axes = stacked_panels(ax, (3.4, 1.3) if show_learning_rate else (4,), width=6.4)
        self.ax_, self.figure_ = axes[0], axes[0].figure
        self.rate_ax_ = axes[1] if show_learning_rate else None

        self.lines_: list[Any] = []
        for name in self.train_loss:
            self._draw_model(name)
        losses = np.concatenate([*self.train_loss.values(), *self.validation_loss.values()])
        chosen = "log" if log_scale else "linear"
        self.ax_.set(ylabel="Loss", yscale=scale_for(losses) if log_scale is None else chosen)
        axes[-1].set_xlabel("Epoch")
        axes[-1].locator_params(axis="x", integer=True)
        if self.rate_ax_:
            rates = np.concatenate([*self.learning_rate.values()])
            self.rate_ax_.set(ylabel="Learning rate", yscale=scale_for(rates))
        # All lines on the axes, as an earlier display may have drawn there too.
        curves = [line for line in self.ax_.lines if line.get_gid() == "loss"]
        add_legend(self.ax_, curves, loc="upper right")
        return self

    def _draw_model(self, name: str) -> None:
        """A named model keeps to one colour. A lone one has a colour for each curve."""
        line = self._draw_loss(self.train_loss[name], name or "training")
        colour = line.get_color()
        if (validation := self.validation_loss.get(name)) is not None:
            style = {"color": colour, "linestyle": "--"} if name else {}
            label = f"{name}, validation" if name else "validation"
            lowest = [int(np.nanargmin(validation))]
            self._draw_loss(validation, label, marker="o", markevery=lowest, **style)
        if self.rate_ax_ and (rates := self.learning_rate.get(name)) is not None:
            self.rate_ax_.plot(_epochs(rates), rates, color=colour)

    def _draw_loss(self, losses: Sequence[float], label: str, **style: Any) -> Any:
        style.setdefault("marker", "o" if len(losses) == 1 else "")  # one point makes no line
        self.lines_ += self.ax_.plot(
            _epochs(losses), losses, label=literal(label), gid="loss", **style
        )
        return self.lines_[-1]


def _epochs(curve: Sequence[float]) -> range:
    return range(1, len(curve) + 1)
