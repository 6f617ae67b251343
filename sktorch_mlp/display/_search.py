from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from ._candidates import MAX_GROUPS, Parameter, assign_roles, parameters_of
from ._canvas import add_legend, literal, panels, scale_for
from ._unwrap import unwrap

_MARKERS = "osD^vPX*"  # so that colour is not all that tells the groups apart
_DODGE = 0.3  # of the distance between two ticks, shared by the groups


class SearchDisplay:
    """The cross-validated scores of a search, across up to three of its parameters.

    One parameter runs along the x-axis, one sets the colour and one the panel. Bars span a
    standard deviation over the folds each way. Where candidates differ only in further
    parameters, the best of them is drawn. Make one with `from_estimator`.

    Parameters
    ----------
    params : sequence of dict
        Each candidate's parameters.
    mean_score, std_score : array-like of shape (n_candidates,)
        Their scores over the folds. A failed fit has NaN, and is left out.
    best_index : int, optional
        The candidate to circle. By default, the one with the highest score.
    score_name : str, default="Score"
        The label of the y-axis.

    Attributes
    ----------
    figure_ : matplotlib Figure
    axes_ : ndarray of matplotlib Axes
        One for each panel.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.model_selection import GridSearchCV
    >>> from sktorch_mlp import MLPClassifier, SearchDisplay
    >>> grid = {"learning_rate_init": [0.001, 0.01], "solver": ["sgd", "adam"]}
    >>> search = GridSearchCV(MLPClassifier(max_iter=20), grid).fit(*load_iris(return_X_y=True))
    >>> SearchDisplay.from_estimator(search).axes_[0].get_xlabel()
    'learning_rate_init'
    """

    def __init__(
        self,
        *,
        params: Sequence[Mapping[str, Any]],
        mean_score: Any,
        std_score: Any,
        best_index: int | None = None,
        score_name: str = "Score",
    ) -> None:
        self.params = params
        self.mean_score, self.std_score = np.asarray(mean_score), np.asarray(std_score)
        self.best_index = int(np.nanargmax(mean_score)) if best_index is None else best_index
        self.score_name = score_name

    @classmethod
    def from_estimator(
        cls,
        search: Any,
        *,
        metric: str | None = None,
        ax: Any = None,
        x: str | None = None,
        color: str | None = None,
        panel: str | None = None,
    ) -> Self:
        """Draw the results of a fitted search.

        Parameters
        ----------
        search : estimator
            A fitted grid, randomised or halving search, over any estimator.
        metric : str, optional
            Which score to draw, if the search has several. By default, the one in its ``refit``.
        ax, x, color, panel
            As in `plot`.

        Returns
        -------
        display : SearchDisplay
        """
        search = unwrap("cv_results_", search, "a fitted search")
        results = search.cv_results_
        metrics = [
            key.removeprefix("mean_test_") for key in results if key.startswith("mean_test_")
        ]
        deciding = search.refit if search.refit in metrics else metrics[0]
        metric = metric or deciding
        if metric not in metrics:
            raise ValueError(
                f"metric={metric!r} is not a score of this search. Choose from {metrics}."
            )
        name = search.scoring if isinstance(search.scoring, str) else metric
        display = cls(
            params=results["params"],
            mean_score=results[f"mean_test_{metric}"],
            std_score=results[f"std_test_{metric}"],
            best_index=getattr(search, "best_index_", None) if metric == deciding else None,
            score_name=f"Cross-validated {name}",
        )
        return display.plot(ax, x=x, color=color, panel=panel)

    def plot(
        self,
        ax: Any = None,
        *,
        x: str | None = None,
        color: str | None = None,
        panel: str | None = None,
    ) -> Self:
        """Draw the scores.

        Parameters
        ----------
        ax : matplotlib Axes, or one for each panel, optional
            Where to draw. A single one is divided. By default, on a new figure.
        x, color, panel : str, optional
            The parameter that each shows, with or without its prefix, such as ``"solver"``. By
            default, numbers go along the x-axis and names get the colours.

        Returns
        -------
        display : SearchDisplay
        """
        if not (parameters := parameters_of(self.params)):
            raise ValueError("There is nothing to draw: this search has no parameters.")
        along, by_color, by_panel = assign_roles(parameters, x=x, color=color, panel=panel)
        n_panels = len(by_panel.levels)
        size = (3.8, 3.4) if n_panels > 1 else (6.4, 4)
        self.axes_ = panels(ax, n_panels, size, sharey=True)
        self.figure_ = self.axes_[0].figure

        positions = _positions(along, by_color)
        shown = self._best_of_each(along, by_color, by_panel)
        for code, axes in enumerate(self.axes_):
            here = shown[by_panel.codes[shown] == code]
            groups = [
                self._draw_group(axes, here[by_color.codes[here] == group], positions, group, along)
                for group in range(len(by_color.levels))
            ]
            _label_x_axis(axes, along)
            if by_panel.name:
                title = f"{by_panel.label} = {by_panel.levels[code]}"
                axes.set_title(literal(title), fontsize="medium")
        self.axes_[0].set_ylabel(literal(self.score_name))

        for group, level in zip(groups, by_color.levels, strict=True):
            group.set_label(literal(level))
        ring = self._circle_best(self.axes_[by_panel.codes[self.best_index]], positions)
        entries = [*groups, ring] if by_color.name else [ring]
        beside = {"loc": "center left", "bbox_to_anchor": (1, 0.5), "frameon": False}
        add_legend(self.axes_[-1], entries, title=literal(by_color.label), **beside)
        return self

    def _best_of_each(self, *parameters: Parameter) -> np.ndarray:
        """One candidate for each combination of levels, in the order of those."""
        rising = [i for i in np.argsort(self.mean_score) if np.isfinite(self.mean_score[i])]
        best = {tuple(p.codes[i] for p in parameters): i for i in [*rising, self.best_index]}
        return np.array([best[cell] for cell in sorted(best)])

    def _draw_group(
        self, ax: Any, members: np.ndarray, positions: np.ndarray, group: int, along: Parameter
    ) -> Any:
        is_ordered_grid = along.numbers is not None and not _is_continuous(along)
        return ax.errorbar(
            positions[members],
            self.mean_score[members],
            self.std_score[members],
            color=f"C{group}",
            marker=_MARKERS[group % len(_MARKERS)],
            markersize=5,
            linestyle="-" if is_ordered_grid else "none",
            linewidth=1.2,
            capsize=2,
        )

    def _circle_best(self, ax: Any, positions: np.ndarray) -> Any:
        x, score = positions[self.best_index], self.mean_score[self.best_index]
        return ax.plot(x, score, "ko", fillstyle="none", markersize=13, label=f"best: {score:.4g}")[
            0
        ]


def _is_continuous(parameter: Parameter) -> bool:
    """As after a randomised search: too many numbers to give each a tick."""
    return parameter.numbers is not None and len(parameter.levels) > MAX_GROUPS


def _positions(along: Parameter, by_color: Parameter) -> np.ndarray:
    """Each candidate's place on the x-axis. Around a tick, the colours stand side by side."""
    if along.numbers is not None and _is_continuous(along):
        return along.numbers[along.codes]
    return along.codes + _DODGE * ((by_color.codes + 0.5) / len(by_color.levels) - 0.5)


def _label_x_axis(ax: Any, along: Parameter) -> None:
    ax.set_xlabel(literal(along.label))
    if along.numbers is not None and _is_continuous(along):
        ax.set_xscale(scale_for(along.numbers))
        return
    is_crowded = len("".join(along.levels)) > 30
    slant = {"rotation": 30, "horizontalalignment": "right"} if is_crowded else {}
    ax.set_xticks(range(len(along.levels)), list(map(literal, along.levels)), **slant)
    ax.set_xlim(-0.5, len(along.levels) - 0.5)
