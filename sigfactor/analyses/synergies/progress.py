"""Reports the progress of a part of the work."""

from collections.abc import Callable, Sequence

from sigfactor.analyses.outcome import Progress
from sigfactor.threads import Answer, Item, parallel_map, thread_count

_BATCH = 25  # items for each thread between two reports


def part(progress: Progress, start: float, end: float) -> Progress:
    return lambda done: progress(start + (end - start) * done)


def spread(
    function: Callable[[Item], Answer], items: Sequence[Item], progress: Progress
) -> list[Answer]:
    """`parallel_map`, with progress reported from the caller's thread alone."""
    answers: list[Answer] = []
    while len(answers) < len(items):
        answers += parallel_map(function, items[len(answers) :][: _BATCH * thread_count()])
        progress(len(answers) / len(items))
    return answers
