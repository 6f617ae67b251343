"""Forecasts on their way out: to the user's layout, or to a picture."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ._output import Form
from ._task import Source


class Curves(NamedTuple):
    """One series, each curve as times and values. Dates are on the local clock."""

    observed: tuple[np.ndarray, np.ndarray]
    forecast: tuple[np.ndarray, np.ndarray]
    interval: tuple[np.ndarray, np.ndarray, np.ndarray] | None


@dataclass(frozen=True)
class Outlook:
    """The forecasts of some series, in arrays of shape (series, steps), and what they rest on."""

    source: Source
    names: np.ndarray
    form: Form
    steps: np.ndarray
    values: np.ndarray

    def write(self, values: np.ndarray) -> Any:
        return self.form.write(values, self.steps, self.names, self.source.clock)

    def curves(self, series: int, bounds: tuple[np.ndarray, np.ndarray] | None) -> Curves:
        panel, clock = self.source.panel, self.source.clock
        steps = np.arange(panel.first_observed[series], panel.stops[series])
        times, ahead = (
            clock.format.to_numpy(clock.local_times(part)) for part in (steps, self.steps[series])
        )
        observed = times, panel.read(np.array(series), steps)
        interval = None if bounds is None else (ahead, bounds[0][series], bounds[1][series])
        return Curves(observed, (ahead, self.values[series]), interval)
