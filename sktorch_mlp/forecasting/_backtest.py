"""Forecasts from past origins, each by a model that saw nothing later."""

from typing import Any

import numpy as np

from ._clock import Clock
from ._parameters import ForecasterParameters
from ._roles import find_keys
from ._schema import match, read_times
from ._tables import Table
from ._task import Source
from ._training import train


def backtest(
    params: ForecasterParameters,
    X: Table,
    y: Table | None,
    n_origins: int,
    stride: int,
    refit: bool,
) -> Any:
    times, _ = read_times(X, y, find_keys(X, params.id_col, params.time_col)[1], None)
    clock = Clock.infer(times)
    row_steps = np.arange(len(X)) if times is None else clock.steps(times)
    n_steps, horizon = int(row_steps.max()) + 1, params.horizon
    if (needed := horizon + stride * (n_origins - 1) + 2) > n_steps:
        raise ValueError(
            f"n_origins={n_origins} with stride={stride} and horizon={horizon} needs more than "
            f"{needed - 1} steps, and the data spans {n_steps}. Lower one of them."
        )
    cutoffs = n_steps - 1 - horizon - stride * np.arange(n_origins)[::-1]

    forecasts = []
    for group in np.split(cutoffs, n_origins if refit else 1):
        is_early = row_steps <= group[0]
        early = X.take(is_early), y and y.take(is_early)
        fitted = train(params, *early, with_intervals=False, pattern=clock.format.pattern)
        del early
        rows = fitted.read(X, y)
        panel = rows.to_panel(row_steps, clock)
        source = Source(panel, fitted.scales.take(match(rows.names, fitted.names)), clock)
        series, origins = np.repeat(panel.all_series, len(group)), np.tile(group, len(panel))
        is_running = panel.covers(series, origins + 1)
        values = np.full((len(series), horizon), np.nan)
        values[is_running] = fitted.model.forecast(
            source, series[is_running], origins[is_running], horizon
        )
        forecasts.append(values.reshape(len(panel), len(group), horizon))

    forecast = np.concatenate(forecasts, axis=1)
    ahead = np.arange(1, horizon + 1)
    actual = panel.read(panel.all_series[:, None, None], cutoffs[:, None] + ahead)
    series, origin, step = kept = np.nonzero(~np.isnan(actual + forecast))
    form = rows.form
    return form.write_table(
        {
            "series": form.write_names(rows.names)[series],
            "origin": form.write_times(cutoffs[origin], clock),
            "step": ahead[step],
            "time": form.write_times(cutoffs[origin] + ahead[step], clock),
            "actual": actual[kept],
            "forecast": forecast[kept],
        }
    )
