"""From white data to components in a fixed order and sign, for `ica` and `fmri` alike."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from sigfactor.analyses.ica.spec import Contrast, SeparationSpec
from sigfactor.analyses.outcome import Progress, part
from sigfactor.errors import Notice
from sigfactor.solvers.ica.fit import Fit, Method, fit
from sigfactor.solvers.ica.passes import White
from sigfactor.solvers.ica.quality import stability
from sigfactor.solvers.ica.tiles import Tiles
from sigfactor.solvers.ica.whitening import Axes
from sigfactor.threads import parallel_map


@dataclass(frozen=True, slots=True)
class Separation:
    """The strongest component comes first, and each source is skewed to the positive side."""

    unmixing: np.ndarray  # (components, channels)
    mixing: np.ndarray  # (channels, components)
    sources: Tiles  # with unit variance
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
    Z: Tiles,
    axes: Axes,
    spec: SeparationSpec,
    contrast: Contrast,
    progress: Progress,
    weights: np.ndarray | None = None,
) -> Separation:
    """The sources overwrite the white data Z. `weights` scale the channels when the components'
    strengths are compared."""
    method = Method(spec.algorithm, contrast, spec.tol, spec.max_iter)
    white, share = White.of(Z), 1 / (1 + spec.restarts)
    best = fit(white, method, spec.seed, part(progress, 0, share))
    mixing = axes.mixing(best.W)
    weighted = mixing if weights is None else mixing * weights[:, None]
    order = np.argsort(-np.linalg.norm(weighted, axis=0), kind="stable")
    scores: list[float | None] = [None] * len(order)
    if spec.restarts:
        index = stability(white, method, best, spec.restarts, part(progress, share, 1))
        scores = index[order].round(3).tolist()

    sources = Z.overwritten(best.W[order].astype(np.float32))
    skewness = np.array(parallel_map(partial(_turn_upright, sources), range(len(order))))
    signs = np.where(skewness < 0, -1.0, 1.0)
    unmixing = signs[:, None] * best.W[order] @ axes.whitener
    return Separation(unmixing, mixing[:, order] * signs, sources, abs(skewness), scores, best)


def _turn_upright(sources: Tiles, i: int) -> float:
    """Returns the skewness that the source had."""
    y = sources.row(i)
    skewness = float((y * y) @ y) / len(y)
    if skewness < 0:
        sources.put_row(i, y, -1)
    return skewness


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
