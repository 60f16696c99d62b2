"""Factorisations: arrays in, arrays out. They know no file, job or default."""
