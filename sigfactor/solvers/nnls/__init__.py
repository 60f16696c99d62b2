"""Non-negative least squares: `fit.fit_activations` finds H for a fixed W."""
