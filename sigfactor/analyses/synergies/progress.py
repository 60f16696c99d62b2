"""Reports the progress of a part of the work."""

from sigfactor.analyses.outcome import Progress


def part(progress: Progress, start: float, end: float) -> Progress:
    return lambda done: progress(start + (end - start) * done)
