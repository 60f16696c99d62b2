"""Finds the synergies that recur among many limbs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster.vq import kmeans, vq
from scipy.spatial.distance import cdist

from sigfactor.analyses.cohort.spec import Cluster, CohortSpec
from sigfactor.analyses.synergies.limbs import Limb
from sigfactor.analyses.synergies.matching import pairs_of, unit_columns

_RESTARTS = 30
_SPARE_CLUSTERS = 2  # beyond the highest rank, since people differ in which synergies they show
_MOST_SCORED = 1000  # synergies; a silhouette costs the square of their number


@dataclass(frozen=True, slots=True)
class Clustering:
    clusters: list[Cluster]
    assigned: list[list[int | None]]  # the cluster of each synergy of each limb
    silhouette: float | None

    @property
    def centres(self) -> np.ndarray:
        return np.transpose([cluster.weights for cluster in self.clusters])


def cluster_synergies(limbs: Sequence[Limb], spec: CohortSpec) -> Clustering:
    """The limbs have the same muscles, in the same order."""
    points = np.hstack([limb.weights for limb in limbs]).T
    points = points[points.any(axis=1)]
    ranks = [limb.weights.shape[1] for limb in limbs]
    usual = round(float(np.median(ranks)))
    counts = range(max(min(ranks), usual - 1, 2), min(max(ranks), 2 * usual) + _SPARE_CLUSTERS + 1)
    if spec.clusters or usual == 1:
        counts = range(spec.clusters or 1, (spec.clusters or 1) + 1)
    rng = np.random.default_rng(spec.seed)
    books = [kmeans(points, min(count, len(points)), _RESTARTS, rng=rng)[0] for count in counts]
    scored = rng.permutation(points)[:_MOST_SCORED]
    distances = cdist(scored, scored)
    scores = [_silhouette(distances, vq(scored, book)[0]) for book in books]
    best = int(np.argmax([-1 if score is None else score for score in scores]))

    centres = unit_columns(books[best].T)
    members: list[list[tuple[int, int]]] = [[] for _ in centres.T]
    for index, limb in enumerate(limbs):
        for synergy, centre, cosine in zip(*pairs_of(limb.weights, centres), strict=True):
            if cosine >= spec.min_cosine:
                members[centre].append((index, int(synergy)))

    found = [(_describe(c, own, limbs), own) for c, own in zip(centres.T, members, strict=True)]
    found.sort(key=lambda pair: (int(np.argmax(pair[0].activation or [0])), -pair[0].share))
    assigned: list[list[int | None]] = [[None] * rank for rank in ranks]
    for place, (_, own) in enumerate(found):
        for index, synergy in own:
            assigned[index][synergy] = place
    return Clustering([cluster for cluster, _ in found], assigned, scores[best])


def _describe(centre: np.ndarray, own: list[tuple[int, int]], limbs: Sequence[Limb]) -> Cluster:
    weights = np.array([limbs[index].weights[:, k] for index, k in own]).reshape(-1, len(centre))
    cycles = [cycle[k] for index, k in own if (cycle := limbs[index].cycle) is not None]
    shapes = [cycle / (cycle.max() or 1) for cycle in cycles]
    count = max(len(own), 1)
    return Cluster(
        weights=centre.round(4).tolist(),
        weights_sd=np.sqrt(np.square(weights - centre).sum(axis=0) / count).round(4).tolist(),
        share=round(len(own) / len(limbs), 4),
        cosine=round(float((weights @ centre).sum() / count), 4),
        activation=np.mean(shapes, axis=0).round(3).tolist() if shapes else None,
    )


def _silhouette(distances: np.ndarray, labels: np.ndarray) -> float | None:
    """How much nearer each point is to its own cluster than to the next (Rousseeuw 1987)."""
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return None
    mine = labels[:, None] == np.arange(len(sizes))
    sums = distances @ mine
    own = sums[mine] / np.maximum(sizes[labels] - 1, 1)
    nearest = np.where(mine, np.inf, sums / sizes).min(axis=1)
    scores = (nearest - own) / np.maximum(np.maximum(own, nearest), 1e-12)
    return round(float(np.mean(scores * (sizes[labels] > 1))), 4)
