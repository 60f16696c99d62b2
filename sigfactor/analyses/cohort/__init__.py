"""A reference built from the synergies of many people."""
