"""The numerical library. `sigfactor.runner.analyze` runs any analysis with no server."""

__version__ = "0.1.0"
