"""Which rows each network holds out."""

import math

import numpy as np


def held_out_masks(
    strata: np.ndarray, fraction: float, n_networks: int, seed: int, *, keep_every_stratum: bool
) -> np.ndarray:
    """One boolean mask for each network. They overlap only once every row has had a turn.

    Rows are put in order of ``strata`` (classes, or the target itself), and taken at even steps
    along it. So every class and every part of the range is held out in proportion.
    """
    rng = np.random.default_rng(seed)
    shuffled = rng.permutation(len(strata))
    order = shuffled[np.argsort(strata[shuffled], kind="stable")]
    if keep_every_stratum:
        order = np.delete(order, np.unique(strata[order], return_index=True)[1])
    n_held_out = min(math.ceil(fraction * len(strata) - 1e-9), len(order), len(strata) - 1)

    masks = np.zeros((n_networks, len(strata)), bool)
    if n_held_out:
        turns = np.arange(len(order)) * n_held_out + rng.integers(len(order))
        for network, mask in enumerate(masks):
            mask[order] = (turns + network * n_held_out) % len(order) < n_held_out
    return masks
