"""All that a fitted forecaster keeps, and the two ways to ask it: by row, or for what is next."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..persistence import saved
from ._clock import Clock
from ._intervals import StepErrors
from ._model import WindowModel
from ._output import Form
from ._panel import NEVER, Panel
from ._rows import Rows, check_span
from ._scales import Scales
from ._schema import Schema, match
from ._tables import Table
from ._task import Source
from ._timeline import Timeline, steps_from


@dataclass(frozen=True)
class Outlook:
    """The next steps of some series, in arrays of shape (series, steps)."""

    source: Source
    names: np.ndarray
    form: Form
    steps: np.ndarray
    values: np.ndarray

    def write(self, values: np.ndarray) -> Any:
        return self.form.write(values, self.steps, self.names, self.source.clock)


@saved
@dataclass(frozen=True)
class Fitted:
    """``past`` is the last window of each series, or all of it if X cannot supply it again."""

    schema: Schema
    form: Form
    timeline: Timeline
    names: np.ndarray
    scales: Scales
    past: Panel
    horizon: int
    model: WindowModel
    errors: StepErrors | None

    def read(self, X: Table, y: Table | None) -> Rows:
        return self.schema.read(X, y, self._pattern)

    def predict(self, rows: Rows) -> np.ndarray:
        """One forecast for each value of the rows, from the values in X of earlier blocks."""
        clock, matches = self.timeline.clock, match(rows.names, self.names)
        if (row_steps := self.timeline.place(rows)) is None:
            row_steps = steps_from(self.past.stops[0], rows)
        given = replace(rows, values=rows.in_X).to_panel(row_steps, clock)
        series, steps = (cells.ravel() for cells in rows.cells(row_steps))
        self._check_place(given, matches, series, steps)
        panel = given.after(self.past, matches, fill_gaps=not self.schema.holds_series)
        source = Source(panel, self.scales.take(matches), clock)

        # A block starts where training stopped, so the test rows come out alike in any X.
        anchors = np.maximum(given.starts, np.where(matches < 0, NEVER, self.past.stops[matches]))
        cutoffs = steps - 1 - (steps - anchors[series]) % self.horizon
        origins = np.maximum(panel.last_observed(series, cutoffs), panel.first_observed[series])

        levels = source.scales.first
        values = np.where(np.isnan(levels), np.nanmedian(self.scales.first), levels)[series]
        has_past = origins < steps
        cells = series[has_past], origins[has_past], steps[has_past]
        values[has_past] = self.model.forecast_cells(source, *cells, anchors - 1, self.horizon)
        values = np.maximum(values, 0) if self.model.nonnegative else values
        return values.reshape(rows.values.shape)

    def forecast(
        self, n_steps: int, future: Table | None, history: tuple[Table, Table | None] | None
    ) -> Outlook:
        if history is None:
            source = Source(self.past, self.scales, self.timeline.clock)
            names, form = self.names, self.form
        else:
            rows = self.schema.read_history(*history, self._pattern)
            source, names, form = self._source_of(rows), rows.names, rows.form
            if form.library == self.form.library and np.array_equal(names, self.names):
                form = self.form
        stops = source.panel.stops
        steps = stops[:, None] + np.arange(n_steps)
        if self.schema.known_ahead or future is not None:
            source = self._with_future(source, names, steps, future)
        values = self.model.forecast(source, source.panel.all_series, stops - 1, n_steps)
        return Outlook(source, names, form, steps, values)

    def bounds(self, outlook: Outlook, level: float) -> tuple[np.ndarray, np.ndarray]:
        if self.errors is None:
            raise ValueError(
                "Intervals come from errors on held-out steps, and no series was long enough to "
                "spare any. Fit on at least 6 consecutive values."
            )
        panel, cutoffs = outlook.source.panel, outlook.steps[:, 0] - 1
        units = self.model.error_units(outlook.source, panel.all_series, cutoffs)
        origins = np.maximum(panel.last_observed(panel.all_series, cutoffs), panel.starts)
        widths = units * self.errors.half_widths(outlook.steps - origins[:, None], level)
        lower = outlook.values - widths
        return np.maximum(lower, 0) if self.model.nonnegative else lower, outlook.values + widths

    @property
    def _pattern(self) -> str | None:
        return self.timeline.clock.format.pattern

    def _check_place(
        self, given: Panel, matches: np.ndarray, series: np.ndarray, steps: np.ndarray
    ) -> None:
        """Rows either follow the training rows or run through them from their start."""
        clock, is_known = self.timeline.clock, matches >= 0
        starts, stops = self.timeline.starts[matches], self.past.stops[matches]
        is_after = given.starts >= stops
        has_start = np.zeros(len(given), bool)
        has_start[series[steps == starts[series]]] = True
        if np.any(is_lost := is_known & ~is_after & ~has_start):
            lost = is_lost.argmax()
            raise ValueError(
                f"These rows begin at {clock.show(given.starts[lost])}, but the model was trained "
                f"on {clock.show(starts[lost])} to {clock.show(stops[lost] - 1)}, so the split is "
                "not in time order. Use `TimeSeriesSplit` or `shuffle=False`. For predictions "
                "within the training period, pass the series from its first training row."
            )
        gaps = np.where(is_known & is_after, given.starts - stops, 0)
        widest = gaps.argmax()
        check_span(gaps[widest], len(steps), stops[widest], given.starts[widest] + 1, clock)

    def _source_of(self, rows: Rows) -> Source:
        """Other history. Its place in time matters only if the model reads the calendar."""
        clock = self.timeline.clock
        if self.model.task.cycles or (clock.format.is_dated and self.timeline.can_read(rows)):
            if (steps := self.timeline.place(rows)) is None:
                raise ValueError(
                    "This model reads the calendar, so `history` needs dates as the training "
                    "rows had: in an index, a column, or the y of `history=(X, y)`."
                )
        else:
            clock = Clock.infer(rows.times)
            steps = rows.own_steps(clock)
        rows.check_regular(steps, clock)
        panel = rows.to_panel(steps, clock)
        own = Scales.measure(panel, self.model.task.windows.season)
        matches = (
            np.zeros(1, int)
            if len(panel) == len(self.names) == 1
            else match(rows.names, self.names)
        )
        return Source(panel, self.scales.take(matches).unless_unlike(own), clock)

    def _with_future(
        self, source: Source, names: np.ndarray, steps: np.ndarray, future: Table | None
    ) -> Source:
        labels, clock = self.schema.known_ahead, source.clock
        if not labels:
            raise ValueError(
                "X gives the values of `future_covariates`, but this model has none. To forecast "
                "from newer rows, pass them as `history`."
            )
        if future is None:
            raise ValueError(f"Pass X, with the `future_covariates` {labels} of each step ahead.")
        rows = self.schema.read_future(future, self._pattern)
        if replace(self.timeline, clock=clock).can_read(rows):
            row_steps = rows.own_steps(clock)
        elif rows.series is None and len(rows) <= max(steps.shape[1], steps[0, 0]):
            row_steps = steps_from(steps[0, 0], rows)
        else:
            raise ValueError(
                f"X has {len(rows)} rows and no times to pick from them by. Pass just the "
                f"{steps.shape[1]} rows that follow the series."
            )

        matches = np.zeros(len(names), int) if rows.series is None else match(names, rows.names)
        covariates = rows.to_panel(row_steps, clock).read_covariates(matches[:, None], steps)
        is_needed = [covariate.is_known_ahead for covariate in self.schema.covariates]
        if np.any(is_missing := np.isnan(covariates[..., is_needed]).any(axis=2)):
            series = is_missing.any(axis=1).argmax()
            times = [clock.show(step) for step in steps[series, is_missing[series]][:6]]
            whose = "" if rows.series is None else f" of series {names.item(series)!r}"
            raise ValueError(
                f"X lacks the `future_covariates` {labels}{whose} at {', '.join(times[:5])}"
                f"{', ...' * (len(times) > 5)}. Add those rows, or forecast fewer steps."
            )

        unobserved = np.full(steps.size, np.nan)
        ahead = Panel(unobserved, covariates.reshape(steps.size, -1), steps[:, 0], steps[:, -1] + 1)
        past = source.panel.tail(self.model.task.windows.length)
        return replace(source, panel=ahead.after(past, past.all_series, fill_gaps=True))
