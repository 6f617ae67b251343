"""The covariates of the steps to be forecast."""

from dataclasses import replace

import numpy as np

from ._clock import Clock
from ._panel import Panel
from ._rows import Rows
from ._schema import Schema, match
from ._task import Source
from ._timeline import steps_from


def with_future(source: Source, names: np.ndarray, steps: np.ndarray, rows: Rows) -> Source:
    """Add the covariates in ``rows`` at ``steps``, which has a row for each series."""
    if rows.are_timed_like(source.clock):
        row_steps = rows.own_steps(source.clock)
    elif rows.series is None and len(rows) <= max(steps.shape[1], steps[0, 0]):
        row_steps = steps_from(steps[0, 0], rows)
    else:
        raise ValueError(
            f"X has {len(rows)} rows and no times to pick from them by. Pass just the "
            f"{steps.shape[1]} rows that follow the series."
        )
    matches = np.zeros(len(names), int) if rows.series is None else match(names, rows.names)
    covariates = rows.to_panel(row_steps, source.clock).read_covariates(matches[:, None], steps)
    unobserved = np.full(steps.size, np.nan)
    ahead = Panel(unobserved, covariates.reshape(steps.size, -1), steps[:, 0], steps[:, -1] + 1)
    return replace(source, panel=ahead.after(source.panel, ahead.all_series, fill_gaps=True))


def check_future(
    schema: Schema, panel: Panel, clock: Clock, names: np.ndarray, steps: np.ndarray
) -> None:
    is_needed = [covariate.is_known_ahead for covariate in schema.covariates]
    if not any(is_needed):
        return
    covariates = panel.read_covariates(panel.all_series[:, None], steps)
    if np.any(is_missing := np.isnan(covariates[..., is_needed]).any(axis=2)):
        series = is_missing.any(axis=1).argmax()
        times = [clock.show(step) for step in steps[series, is_missing[series]][:6]]
        whose = "" if schema.id_label is None else f" of series {names.item(series)!r}"
        raise ValueError(
            f"X lacks the `future_covariates` {schema.known_ahead}{whose} at "
            f"{', '.join(times[:5])}{', ...' * (len(times) > 5)}. "
            "Add those rows, or forecast fewer steps."
        )
