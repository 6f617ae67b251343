"""A forecast with only a few weights to learn, which the regressor then corrects.

A short series cannot teach a network what a season or a trend is. It can say how much each counts.
"""

import numpy as np

# What each guess typically counts for, in the order that `make_guesses` returns them.
_PRIOR = np.array([0.75, 0.2, 0.55, 0.0, 0.8, -0.1, 0.3, 0.3])
_PRIOR_SPREAD = 0.3
_MEMORIES = np.array([[0.5], [0.85]])  # of a quick and a slow exponential average


def make_guesses(
    windows: np.ndarray,
    n_known: np.ndarray,
    profile: np.ndarray,
    mean: np.ndarray | None,
    n_steps: int,
) -> np.ndarray:
    """Shape (guesses, rows, steps): ways in which a series may move on from its last value.

    They are the usual season and the latest one, the long drift and the recent one, a return to
    two smoothed levels and, given the series' ``mean``, a quick and a slow return to that.
    Drifts span only the last ``n_known`` values of a window: the rest are padding.
    """
    (n_rows, length), season = windows.shape, profile.shape[1]
    last, steps = windows[:, -1:], np.arange(1, n_steps + 1)

    def drift_over(limit: int) -> np.ndarray:
        """Over whole seasons. A change within one may be the season's own, and counts less."""
        span = np.minimum(limit, n_known - 1)
        span = np.where(span < season, span, span - span % season)[:, None]
        return (last - windows[np.arange(n_rows)[:, None], length - 1 - span]) / span.clip(season)

    drift, recent_drift = drift_over(length), drift_over(max(season, 3))
    elapsed = np.arange(1, season + 1)
    usual = profile - profile[:, -1:] * (elapsed / season)
    latest = windows[:, -season:] - last + drift * (season - elapsed)

    ages = np.arange(min(length, 32))[::-1]
    adjusted = windows[:, -len(ages) :] - usual[:, (-ages - 1) % season] + (drift * ages - last)
    smoothing = _MEMORIES**ages
    quick, slow = np.einsum("na,ka->kn", adjusted, smoothing / smoothing.sum(1, keepdims=True))

    guesses = np.empty((6 if mean is None else 8, n_rows, n_steps))
    guesses[0], guesses[1] = usual[:, (steps - 1) % season], latest[:, (steps - 1) % season]
    guesses[2], guesses[3] = drift * steps, (recent_drift - drift) * np.cumsum(0.9**steps)
    guesses[4], guesses[5] = quick[:, None], slow[:, None]
    if mean is not None:
        gap = (mean - slow)[:, None] - last
        guesses[6], guesses[7] = gap * (1 - 0.7**steps), gap * (steps / n_steps)
    return guesses


def blend_guesses(blend: np.ndarray, guesses: np.ndarray) -> np.ndarray:
    # Not a matrix product: NumPy's BLAS threads would fight torch's.
    return np.einsum("g,gns->ns", blend, guesses)


def learn_blend(guesses: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Reweighted least squares, in which wild rows count less, drawn towards the prior.

    The pull is as strong as the errors are large, so an exact pattern is learnt exactly.
    """
    prior = _PRIOR[: len(guesses)]
    errors = targets - blend_guesses(prior, guesses)
    products = np.einsum("gns,hns->ngh", guesses, guesses)
    moments, prior_squares = np.einsum("gns,ns->ng", guesses, errors), np.vecdot(errors, errors)
    shift = np.zeros(len(prior))
    for _ in range(8):
        gains = np.vecdot(2 * moments - np.einsum("ngh,h->ng", products, shift), shift)
        squares = np.maximum(prior_squares - gains, 0)
        if not (sizes := weights * np.sqrt(squares)).any():
            break
        influence = weights**2 / (sizes + sizes.mean())
        # Neighbouring windows share their errors, the more so the more steps they span.
        noise = np.mean(influence * squares) * np.sqrt(targets.shape[1])
        system = np.einsum("n,ngh->gh", influence, products)
        system += noise / _PRIOR_SPREAD**2 * np.eye(len(prior))
        shift = np.linalg.lstsq(system, np.einsum("n,ng->g", influence, moments))[0]
    return prior + shift
