"""Seeded non-negative matrices whose factors are known."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, slots=True)
class Planted:
    V: np.ndarray  # (channels, samples): W H plus the noise, clipped at zero
    W: np.ndarray  # unit columns
    H: np.ndarray


def sparse_product(
    channels: int, samples: int, rank: int, *, noise: float = 0.0, seed: int = 0
) -> Planted:
    """Factors that a fit can recover: each component has a channel of its own, and often rests."""
    rng = np.random.default_rng(seed)
    W = rng.random((channels, rank)) * (rng.random((channels, rank)) < 0.4)
    W[np.arange(channels), np.arange(channels) % rank] += 0.5
    W[:rank] = np.eye(rank)
    H = rng.random((rank, samples)) * (rng.random((rank, samples)) < 0.5)
    return _planted(W, H, noise, rng)


def dense_product(
    channels: int, samples: int, rank: int, *, noise: float = 0.0, seed: int = 0
) -> Planted:
    """Uniform factors. Many others give the same product, so judge a fit by its VAF alone."""
    rng = np.random.default_rng(seed)
    return _planted(rng.random((channels, rank)), rng.random((rank, samples)), noise, rng)


def _planted(W: np.ndarray, H: np.ndarray, noise: float, rng: np.random.Generator) -> Planted:
    V = W @ H
    if noise:
        V = np.maximum(V + rng.normal(0, noise, V.shape), 0)
    lengths = np.linalg.norm(W, axis=0)
    return Planted(V, W / lengths, H * lengths[:, None])
