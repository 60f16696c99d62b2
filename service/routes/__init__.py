"""Each route names its inputs, makes one call and shapes the answer."""
