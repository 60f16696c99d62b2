"""From white data to components in a fixed order and sign, for `ica` and `fmri` alike."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sigfactor.analyses.ica.spec import Contrast, SeparationSpec
from sigfactor.analyses.outcome import Progress
from sigfactor.errors import Notice
from sigfactor.solvers.ica.fit import Fit, Method, fit
from sigfactor.solvers.ica.passes import Tiles
from sigfactor.solvers.ica.quality import stability
from sigfactor.solvers.ica.whitening import Axes


@dataclass(frozen=True, slots=True)
class Separation:
    """The strongest component comes first, and each source is skewed to the positive side."""

    unmixing: np.ndarray  # (components, channels)
    mixing: np.ndarray  # (channels, components)
    sources: np.ndarray  # float32, with unit variance
    skewness: np.ndarray
    stability: list[float | None]
    fit: Fit

    def facts(self) -> dict[str, Any]:
        """The fields of a `SeparationResult`, less the rank."""
        return {
            "components": len(self.unmixing),
            "converged": self.fit.converged,
            "gradient_norm": self.fit.gradient_norm,
            "iterations": self.fit.iterations,
            "seed": self.fit.seed,
        }


def separate(
    white: Tiles,
    axes: Axes,
    spec: SeparationSpec,
    contrast: Contrast,
    progress: Progress,
    weights: np.ndarray | None = None,
) -> Separation:
    """`weights` scale the channels when the components' strengths are compared."""
    method = Method(spec.algorithm, contrast, spec.tol, spec.max_iter)
    share = 1 / (1 + spec.restarts)
    best = fit(white, method, spec.seed, lambda done: progress(share * done))
    mixing = axes.mixing(best.W)
    weighted = mixing if weights is None else mixing * weights[:, None]
    order = np.argsort(-np.linalg.norm(weighted, axis=0), kind="stable")
    sources = white.times(best.W[order])
    skewness = np.array([float((source * source) @ source) / len(source) for source in sources])
    signs = np.where(skewness < 0, -1.0, 1.0)
    sources *= signs.astype(np.float32)[:, None]

    scores: list[float | None] = [None] * len(order)
    if spec.restarts:
        index = stability(
            white, method, best, spec.restarts, lambda done: progress(share + (1 - share) * done)
        )
        scores = index[order].round(3).tolist()
    unmixing = signs[:, None] * best.W[order] @ axes.whitener
    return Separation(unmixing, mixing[:, order] * signs, sources, abs(skewness), scores, best)


def convergence_notices(converged: bool, gradient_norm: float) -> list[Notice]:
    if converged:
        return []
    detail = (
        f"No start converged within max_iter; the best, which is returned, has a gradient of "
        f"{gradient_norm:.1e}. Its components may still be mixed. Ask for fewer components, raise "
        "max_iter, or use the algorithm lbfgs."
    )
    return [Notice("not_converged", detail)]


def cut_to_rank(asked: int | None, rank: int, why: str) -> tuple[int, list[Notice]]:
    if asked is None or asked <= rank:
        return asked or rank, []
    detail = f"components is {asked}, but the data have rank {rank}, so {rank} were fitted. {why}"
    return rank, [Notice("components_cut", detail)]
