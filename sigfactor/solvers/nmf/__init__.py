"""Euclidean NMF: `matrix.pack` lays the data out and `fit.Fitter` factorises it."""
