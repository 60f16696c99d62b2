"""Filters, envelopes, spectra and resampling, with time on the last axis."""
