"""Ours beside the peer, in one run: `python -m benchmarks [NAME...]`."""
