"""Shifted NMF: `problem.Problem` holds the data and `fit.fit_shifted` factorises it."""
