"""Ours beside the peer, in one run. `python -m benchmarks [NAME...]` runs the bench_NAME modules."""
