"""The whole service's metrics, from Redis, so that any API process gives the same."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

_GAUGES = {
    "queued": ("sigfactor_queued_jobs", "Jobs that wait."),
    "oldest_s": ("sigfactor_oldest_queued_job_age_seconds", "The longest current wait."),
    "workers": ("sigfactor_workers", "Workers that are taking jobs."),
}
_COUNTERS = {
    "ended": ("sigfactor_ended_jobs", "Jobs that have ended.", ["analysis", "status"]),
    "failed": ("sigfactor_failed_jobs", "Failed jobs, by error code.", ["code"]),
    "lost": ("sigfactor_lost_attempts", "Attempts whose worker died.", []),
    "webhook": ("sigfactor_webhooks", "Notices delivered or given up.", ["state"]),
}
_BUCKETS = range(-3, 7)  # powers of four, in seconds, as the store counts them


class _Census(Collector):
    def __init__(self, census: dict[str, Any]) -> None:
        self._census = census
        self._counts: defaultdict[str, dict[tuple[str, ...], float]] = defaultdict(dict)
        for name, value in zip(census["counts"][::2], census["counts"][1::2], strict=True):
            kind, *labels = name.split()
            self._counts[kind][tuple(labels)] = float(value)

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily("sigfactor_running_jobs", "Jobs that run.", self._census["running"])
        for field, (name, meaning) in _GAUGES.items():
            gauge = GaugeMetricFamily(name, meaning, labels=["queue"])
            for queue, state in self._census["queues"].items():
                gauge.add_metric([queue], state[field])
            yield gauge
        for kind, (name, meaning, label_names) in _COUNTERS.items():
            counter = CounterMetricFamily(name, meaning, labels=label_names)
            for labels, value in self._counts[kind].items():
                counter.add_metric(labels, value)
            yield counter
        yield self._durations()

    def _durations(self) -> Metric:
        histogram = HistogramMetricFamily(
            "sigfactor_job_duration_seconds", "Run time of succeeded jobs.", labels=["analysis"]
        )
        for (analysis,), seconds in self._counts["seconds"].items():
            counts = {int(k): n for (a, k), n in self._counts["duration"].items() if a == analysis}
            buckets = [
                (str(4.0**edge), sum(n for power, n in counts.items() if power <= edge))
                for edge in _BUCKETS
            ]
            histogram.add_metric([analysis], [*buckets, ("+Inf", sum(counts.values()))], seconds)
        return histogram


def render_metrics(census: dict[str, Any]) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Census(census))
    return generate_latest(registry)
