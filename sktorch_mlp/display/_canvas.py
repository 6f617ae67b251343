"""What the displays share: axes to draw on, and users' text drawn as it is."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._optional import require

_MAX_COLUMNS = 4
_LOG_SCALE_RATIO = 20  # of the largest value to the smallest


def panels(ax: Any, n_panels: int, size: tuple[float, float], **sharing: bool) -> np.ndarray:
    """Axes side by side, in several rows if they are many. ``size`` is that of one, in inches."""
    n_rows = -(-n_panels // _MAX_COLUMNS)
    n_columns = -(-n_panels // n_rows)
    inches = (size[0] * n_columns, size[1] * n_rows)
    return _axes(ax, n_panels, inches, {"nrows": n_rows, "ncols": n_columns}, sharing)


def stacked_panels(ax: Any, heights: Sequence[float], width: float) -> np.ndarray:
    """Axes above each other, with one x-axis. Sizes are in inches."""
    grid = {"nrows": len(heights), "ncols": 1, "height_ratios": heights}
    return _axes(ax, len(heights), (width, sum(heights)), grid, {"sharex": True})


def scale_for(values: np.ndarray) -> str:
    return "log" if 0 < _LOG_SCALE_RATIO * np.nanmin(values) < np.nanmax(values) else "linear"


def literal(text: Any) -> str:
    """Matplotlib would read what stands between two dollar signs as a formula."""
    return str(text).replace("$", r"\$")


def add_legend(ax: Any, artists: Sequence[Any], **options: Any) -> None:
    """Labels are set afterwards, as Matplotlib drops those that begin with an underscore."""
    legend = ax.legend(artists, [" "] * len(artists), **options)
    for text, artist in zip(legend.get_texts(), artists, strict=True):
        text.set_text(artist.get_label())


def _axes(
    ax: Any,
    n_panels: int,
    inches: tuple[float, float],
    grid: dict[str, Any],
    sharing: dict[str, bool],
) -> np.ndarray:
    """A user's ``ax`` is used as it is if it holds enough axes, and a single one is divided."""
    if ax is None:
        figure = require("matplotlib.pyplot", "plot").figure(figsize=inches, layout="constrained")
        cells = figure.add_gridspec(**grid)
    elif np.size(ax) == n_panels:
        return np.ravel(ax)
    elif np.ndim(ax) == 0:
        cells = ax.get_subplotspec().subgridspec(**grid)
        ax.remove()
    else:
        raise ValueError(
            f"ax holds {np.size(ax)} axes. Pass one, or one for each of {n_panels} panels."
        )

    axes = cells.subplots(squeeze=False, **sharing).ravel()
    for spare in axes[n_panels:]:
        spare.remove()
    for panel in axes[:n_panels]:
        panel.spines[["top", "right"]].set_visible(False)
        panel.set_axisbelow(True)
        panel.grid(axis="y", alpha=0.3)
    return axes[:n_panels]
