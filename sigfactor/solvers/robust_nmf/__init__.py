"""Orthogonal, distributionally robust NMF (Liang et al. 2025): `fit.fit_robust`."""
