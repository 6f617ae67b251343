"""All that a fitted forecaster keeps, and the two ways to ask it: by row, or for what is next."""

from dataclasses import dataclass, replace

import numpy as np

from ..persistence import saved
from ._clock import Clock
from ._future import check_future, with_future
from ._intervals import StepErrors
from ._model import WindowModel
from ._outlook import Outlook
from ._output import Form
from ._panel import Panel
from ._rows import Rows, check_span
from ._scales import Scales
from ._schema import Schema, match
from ._tables import Table
from ._task import Source
from ._timeline import Timeline, steps_from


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
        source, row_steps, anchors = self._join(replace(rows, values=rows.in_X))
        series, steps = (cells.ravel() for cells in rows.cells(row_steps))
        cutoffs = steps - 1 - (steps - anchors[series]) % self.horizon
        panel = source.panel
        origins = np.maximum(panel.last_observed(series, cutoffs), panel.first_observed[series])

        # A series' first row has no past, so it gets the level that training began at.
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
        source = Source(self.past, self.scales, self.timeline.clock)
        names, form = self.names, self.form
        if history is not None:
            rows = self.schema.read_history(*history, self._pattern)
            source, names = self._source_of(rows), rows.names
            if rows.form.library != form.library or not np.array_equal(names, self.names):
                form = rows.form
        steps = source.panel.stops[:, None] + np.arange(n_steps)

        if labels := self.schema.known_ahead:
            if future is None:
                raise ValueError(f"Pass X, with the `future_covariates` {labels} of each step.")
            recent = replace(source, panel=source.panel.tail(self.model.task.windows.length))
            planned = self.schema.read_future(future, self._pattern)
            source = with_future(recent, names, steps, planned)
        elif future is not None:
            raise ValueError(
                "X gives the values of `future_covariates`, but this model has none. To forecast "
                "from newer rows, pass them as `history`."
            )
        return self._outlook(source, names, form, steps)

    def forecast_among(self, rows: Rows, n_steps: int | None) -> Outlook:
        """From the end of training, in a source that also has the rows before and after it."""
        source, matches = self._join(rows)[0], match(rows.names, self.names)
        stops = np.where(matches < 0, source.panel.stops, self.past.stops[matches])
        n_steps = n_steps or int(np.max(source.panel.stops - stops)) or self.horizon
        return self._outlook(source, rows.names, self.form, stops[:, None] + np.arange(n_steps))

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

    def _outlook(self, source: Source, names: np.ndarray, form: Form, steps: np.ndarray) -> Outlook:
        check_future(self.schema, source.panel, source.clock, names, steps)
        series, cutoffs = source.panel.all_series, steps[:, 0] - 1
        values = self.model.forecast(source, series, cutoffs, steps.shape[1])
        return Outlook(source, names, form, steps, values)

    def _join(self, rows: Rows) -> tuple[Source, np.ndarray, np.ndarray]:
        """The rows after the kept past, their steps, and each series' first step after training.

        Blocks start at that step, so that test rows come out alike with or without those before.
        """
        clock, matches = self.timeline.clock, match(rows.names, self.names)
        if (steps := self.timeline.place(rows)) is None:
            steps = steps_from(self.past.stops[0], rows)
        given = rows.to_panel(steps, clock)
        stops = np.where(matches < 0, given.starts, self.past.stops[matches])
        self._check_order(rows, steps, given.starts, self.timeline.starts[matches], stops)
        panel = given.after(self.past, matches, fill_gaps=not self.schema.holds_series)
        source = Source(panel, self.scales.take(matches), clock)
        return source, steps, np.maximum(given.starts, stops)

    def _check_order(
        self,
        rows: Rows,
        row_steps: np.ndarray,
        firsts: np.ndarray,
        starts: np.ndarray,
        stops: np.ndarray,
    ) -> None:
        """Each series either follows its training steps or runs through them from their start."""
        clock, (series, steps) = self.timeline.clock, rows.cells(row_steps)
        is_in_order = firsts >= stops
        is_in_order[series[steps == starts[series]]] = True
        if not is_in_order[odd := is_in_order.argmin()]:
            raise ValueError(
                f"These rows begin at {clock.show(firsts[odd])}, but the model was trained on "
                f"{clock.show(starts[odd])} to {clock.show(stops[odd] - 1)}, so the split is not "
                "in time order. Use `TimeSeriesSplit` or `shuffle=False`. For predictions within "
                "the training period, pass the series from its first training row."
            )
        far = np.argmax(firsts - stops)
        check_span(firsts[far] - stops[far], len(rows), stops[far], firsts[far] + 1, clock)

    def _source_of(self, rows: Rows) -> Source:
        """Other history. Its place in time matters only if the model reads the calendar."""
        clock = self.timeline.clock
        if self.model.task.cycles or (clock.format.is_dated and rows.are_timed_like(clock)):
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
