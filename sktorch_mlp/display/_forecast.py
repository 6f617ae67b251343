from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.pipeline import Pipeline

from .._optional import require
from ._canvas import add_legend, literal, stacked_panels
from ._unwrap import unwrap

type Curve = tuple[np.ndarray, np.ndarray]  # times and values

_MAX_PANELS = 4


class ForecastDisplay:
    """Series with their forecasts and intervals, one panel for each.

    Make one with `from_estimator` or `from_backtest`.

    Parameters
    ----------
    observed : dict of name to (times, values)
        Each series as it was.
    forecasts : dict of name to dict of str to (times, values)
        Its forecasts, by the label that the legend shows. NaN breaks a line.
    intervals : dict of name to (times, lower, upper), optional
        The band around its first forecast.
    level : float, optional
        The share of values that the bands should hold.

    Attributes
    ----------
    figure_ : matplotlib Figure
    axes_ : ndarray of matplotlib Axes
        One for each series.
    ax_ : matplotlib Axes
        The first of them.
    lines_ : list of matplotlib Line2D
        Panel by panel, the observed values and then the forecasts.

    Examples
    --------
    >>> import numpy as np
    >>> from sktorch_mlp import LagForecaster
    >>> from sktorch_mlp.display import ForecastDisplay
    >>> series = np.sin(np.arange(120) / 2) + np.arange(120) / 50
    >>> model = LagForecaster(horizon=20, random_state=0).fit(series[:100])
    >>> display = ForecastDisplay.from_estimator(model, series)
    >>> [line.get_label() for line in display.lines_]
    ['observed', 'forecast']
    """

    def __init__(
        self,
        *,
        observed: Mapping[Hashable, Curve],
        forecasts: Mapping[Hashable, Mapping[str, Curve]],
        intervals: Mapping[Hashable, Any] | None = None,
        level: float | None = None,
    ) -> None:
        self.observed = observed
        self.forecasts = forecasts
        self.intervals = intervals or {}
        self.level = level

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any = None,
        *,
        h: int | None = None,
        level: float | None = 0.9,
        series: Any = None,
        ax: Any = None,
    ) -> Self:
        """Draw some rows, and the forecast from the end of the training rows.

        Parameters
        ----------
        estimator : estimator
            A fitted `LagForecaster`, or a Pipeline or search around one.
        X, y
            As for ``score``: the training rows, later rows, or both. Later rows are drawn for
            comparison, and the forecast reads only their ``future_covariates``.
        h : int, optional
            How many steps to forecast. By default to the last row or, if that is a training
            row, the forecaster's ``horizon``.
        level : float or None, default=0.9
            The level of the interval, or None to draw none.
        series : name or list of names, optional
            Which series to draw. By default the first four.
        ax
            As in `plot`.

        Returns
        -------
        display : ForecastDisplay
        """
        forecaster = unwrap("lags_", estimator, "a LagForecaster")
        names, curves = forecaster._curves(_as_received(estimator, X), y, h, level)
        chosen = {names[position]: curves(position) for position in _choose(names, series)}
        return cls(
            observed={name: one.observed for name, one in chosen.items()},
            forecasts={name: {"forecast": one.forecast} for name, one in chosen.items()},
            intervals={name: one.interval for name, one in chosen.items() if one.interval},
            level=level,
        ).plot(ax)

    @classmethod
    def from_backtest(
        cls, table: Any, *, steps: Sequence[int] | None = None, series: Any = None, ax: Any = None
    ) -> Self:
        """Draw the forecasts of a backtest over what happened.

        Parameters
        ----------
        table : data frame or structured array
            What `LagForecaster.backtest` returned.
        steps : list of int, optional
            Draw a line for each, through the forecasts made that many steps before; best with
            ``stride=1``. By default each origin has a line of its own.
        series, ax
            As in `from_estimator`.

        Returns
        -------
        display : ForecastDisplay
        """
        owners, ahead, actual, forecast = (
            np.asarray(table[column]) for column in ("series", "step", "actual", "forecast")
        )
        times, origins = _on_wall_clock(table["time"]), _on_wall_clock(table["origin"])
        if missing := set(() if steps is None else steps).difference(ahead.tolist()):
            raise ValueError(f"This backtest has steps 1 to {ahead.max()}, not {sorted(missing)}.")

        names = list(dict.fromkeys(owners.tolist()))
        observed, forecasts = {}, {}
        for name in (names[position] for position in _choose(names, series)):
            rows = np.flatnonzero(owners == name)
            distinct, firsts = np.unique(times[rows], return_index=True)
            observed[name] = distinct, actual[rows[firsts]]
            if steps is None:
                forecasts[name] = {"forecast": _paths(times[rows], forecast[rows], origins[rows])}
            else:
                lines = {f"{k} step{'s' * (k != 1)} ahead": rows[ahead[rows] == k] for k in steps}
                forecasts[name] = {label: (times[at], forecast[at]) for label, at in lines.items()}
        return cls(observed=observed, forecasts=forecasts).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the series.

        Parameters
        ----------
        ax : matplotlib Axes, or one for each series, optional
            Where to draw. By default, on a new figure.

        Returns
        -------
        display : ForecastDisplay
        """
        height = 3.8 if len(self.observed) == 1 else 2.1
        self.axes_ = stacked_panels(ax, [height] * len(self.observed), width=8)
        self.ax_, self.figure_ = self.axes_[0], self.axes_[0].figure
        self.lines_: list[Any] = []
        for panel, name in zip(self.axes_, self.observed, strict=True):
            artists = self._draw_series(panel, name)
            if panel is self.ax_:
                # Above the panel, where it can hide no part of a series.
                place = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0.2}
                compact = {"fontsize": "small", "columnspacing": 1.2, "handlelength": 1.5}
                add_legend(panel, artists, ncols=len(artists), frameon=False, **place, **compact)
        return self

    def _draw_series(self, ax: Any, name: Hashable) -> list[Any]:
        times, values = self.observed[name]
        artists = [_line(ax, times, values, color="0.55", linewidth=1, label="observed")]
        for number, (label, curve) in enumerate(self.forecasts[name].items()):
            artists.append(_line(ax, *curve, color=f"C{number}", label=literal(label)))
        self.lines_ += artists
        if name in self.intervals:
            label = f"{100 * self.level:g}% interval" if self.level else "interval"
            ahead, lower, upper = self.intervals[name]
            # A band of one step has no area, so it shows by its edge.
            style = {"color": "C0", "alpha": 0.2, "linewidth": 6 * (len(ahead) == 1)}
            artists.append(ax.fill_between(_drawable(ahead), lower, upper, label=label, **style))

        if len(self.observed) > 1 or name not in (None, "", 0):
            ax.set_ylabel(literal(name))
        if times.dtype.kind == "M":
            dates = require("matplotlib.dates", "plot")
            ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(ax.xaxis.get_major_locator()))
        elif ax is self.axes_[-1]:
            ax.set_xlabel("Seconds" if times.dtype.kind == "m" else "Time")
        ax.margins(x=0.01)
        return artists


def _as_received(estimator: Any, X: Any) -> Any:
    """``X`` after the steps that come before the forecaster."""
    if hasattr(estimator, "best_estimator_"):
        return _as_received(estimator.best_estimator_, X)
    if isinstance(estimator, Pipeline):
        return _as_received(estimator[-1], estimator[:-1].transform(X) if len(estimator) > 1 else X)
    return X


def _choose(names: list[Hashable], series: Any) -> Iterable[int]:
    if series is None:
        return range(min(len(names), _MAX_PANELS))
    wanted = list(series) if np.ndim(series) else [series]
    if not wanted or any(name not in names for name in wanted):
        raise ValueError(f"`series` must name some of {names[:10]}. Got {series!r}.")
    return [names.index(name) for name in wanted]


def _on_wall_clock(column: Any) -> np.ndarray:
    if hasattr(column.dtype, "freq"):
        column = column.dt.to_timestamp()
    elif getattr(column.dtype, "tz", None):
        column = column.dt.tz_localize(None)
    elif getattr(column.dtype, "time_zone", None):
        column = column.dt.replace_time_zone(None)
    return np.asarray(column)


def _paths(times: np.ndarray, values: np.ndarray, origins: np.ndarray) -> Curve:
    """One curve, broken where the origin changes."""
    breaks = np.flatnonzero(origins[1:] != origins[:-1]) + 1
    return np.insert(times, breaks, times[breaks]), np.insert(values, breaks, np.nan)


def _line(ax: Any, times: np.ndarray, values: np.ndarray, **style: Any) -> Any:
    """A value without neighbours makes no line, so it gets a dot."""
    is_gap = np.isnan(np.r_[np.nan, values, np.nan])
    is_alone = is_gap[:-2] & ~is_gap[1:-1] & is_gap[2:]
    dots = {"marker": ".", "markevery": is_alone} if is_alone.any() else {}
    return ax.plot(_drawable(times), values, **dots, **style)[0]


def _drawable(times: np.ndarray) -> np.ndarray:
    return times / np.timedelta64(1, "s") if times.dtype.kind == "m" else times
