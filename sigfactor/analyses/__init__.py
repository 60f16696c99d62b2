"""One folder per analysis: `spec.py` declares it and `run.py` carries it out."""
