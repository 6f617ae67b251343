"""Which rows each network holds out."""

import numpy as np


def held_out_masks(
    strata: np.ndarray, fraction: float, n_networks: int, seed: int, *, keep_every_stratum: bool
) -> list[np.ndarray]:
    """One boolean mask for each network. They overlap only once every row has had a turn.

    Rows are put in order of ``strata`` (classes, or the target itself), and taken at even steps
    along it. So every class and every part of the range is held out in proportion.
    """
    rng = np.random.default_rng(seed)
    shuffled = rng.permutation(len(strata))
    order = shuffled[np.argsort(strata[shuffled], kind="stable")]
    can_leave = np.ones(len(order), bool)
    if keep_every_stratum:
        can_leave[np.unique(strata[order], return_index=True)[1]] = False

    turns = np.arange(len(order)) * fraction + rng.random()
    masks = []
    for network in range(n_networks):
        leaves = ((turns + network * fraction) % 1 < fraction) & can_leave
        if not leaves.any() and can_leave.any():
            leaves[rng.choice(np.flatnonzero(can_leave))] = True
        if leaves.all():
            leaves[0] = False
        masks.append(np.zeros_like(leaves))
        masks[-1][order] = leaves
    return masks
