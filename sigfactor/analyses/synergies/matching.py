"""Pairs two sets of synergies. Each is (muscles, rank) with columns of length 1."""

import numpy as np

from sigfactor.analyses.synergies.findings import Match

ALIKE = 0.8  # the cosine from which two synergies count as one


def pairs_of(W: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The indices in W, their partners in `other`, and the cosines, whose sum is the highest."""
    cosines = W.T @ other
    own, partners = np.arange(len(cosines)), cosines.argmax(axis=1)
    if len(set(partners.tolist())) < len(partners):  # some cannot have their first choice
        from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

        own, partners = linear_sum_assignment(cosines, maximize=True)
    return own, partners, np.minimum(cosines[own, partners], 1)


def matches_of(
    W: np.ndarray, other: np.ndarray, cycle: np.ndarray | None, other_cycle: np.ndarray | None
) -> list[Match]:
    """The cycles are the mean activations, (rank, points), where both are known."""

    def correlation(own: int, partner: int) -> float | None:
        if cycle is None or other_cycle is None:
            return None
        a, b = (x / (x.max() or 1) for x in (cycle[own], other_cycle[partner]))
        return round(float(np.corrcoef(a, b)[0, 1]), 4) if a.std() and b.std() else None

    return [
        Match(
            synergy=own,
            reference=partner,
            cosine=round(cosine, 4),
            activation_r=correlation(own, partner),
        )
        for own, partner, cosine in zip(*(x.tolist() for x in pairs_of(W, other)), strict=True)
    ]


def unit_columns(W: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(W, axis=0)
    return np.asarray(W / np.where(lengths > 0, lengths, 1))
