"""Multiplicative updates for any mix of the beta divergences 0 (IS), 1 (KL) and 2 (Euclidean)."""
