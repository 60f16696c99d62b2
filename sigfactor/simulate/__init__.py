"""Seeded recordings with known answers, for the demo, tests and benchmarks."""
