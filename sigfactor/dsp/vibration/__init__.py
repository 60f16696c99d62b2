"""Envelope spectra of machine vibration, and what can be read from them."""
