"""The run's figures as Prometheus metrics."""

from collections.abc import Iterator, Mapping
from typing import Any

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from streamlda.evaluation.figures import Figures
from streamlda.results import Stats
from streamlda.runtime.status import Status
from streamlda.web.desk import Desk


def registry_of(desk: Desk) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_Run(desk))
    ProcessCollector(registry=registry)
    return registry


class _Run(Collector):
    def __init__(self, desk: Desk) -> None:
        self._desk = desk

    def collect(self) -> Iterator[Metric]:
        monitor = self._desk.monitor
        yield from monitor.step_seconds.collect()
        yield from _engine(monitor.stats)
        yield from _lag(self._desk.health())
        if monitor.status:
            yield from _stream(monitor.status, monitor.pulses[-1].rate if monitor.pulses else 0)
            yield from _quality(monitor.quality.figures())


def _stream(status: Status, rate: float) -> Iterator[Metric]:
    yield CounterMetricFamily("streamlda_events", "Events accepted", status.events)
    yield CounterMetricFamily("streamlda_rejects", "Records refused", status.rejects)
    yield CounterMetricFamily("streamlda_lists", "Lists published", status.lists)
    for name, meaning, value in (
        ("events_per_second", "Events accepted in the last second", rate),
        ("silence_seconds", "Time since the stream's loop last turned", status.silence),
    ):
        yield GaugeMetricFamily(f"streamlda_{name}", meaning, value)


def _lag(health: Mapping[str, Any]) -> Iterator[Metric]:
    for key, name, meaning in (
        ("lag", "lag_records", "Records waiting in the source"),
        ("checkpoint_age", "checkpoint_age_seconds", "Age of the checkpoint last saved or loaded"),
        ("checkpoints_behind", "checkpoints_behind", "Checkpoints newer than the one served"),
    ):
        yield GaugeMetricFamily(f"streamlda_{name}", meaning, health.get(key))


def _engine(stats: Stats) -> Iterator[Metric]:
    yield GaugeMetricFamily("streamlda_seq", "Events folded into the model", stats.seq)
    yield GaugeMetricFamily("streamlda_event_time_seconds", "Latest event time seen", stats.time)
    yield GaugeMetricFamily("streamlda_memory_bytes", "Size of the model", stats.memory_bytes)
    yield CounterMetricFamily("streamlda_refits", "Refits made", stats.refits)
    yield CounterMetricFamily("streamlda_drifts", "Falls in quality detected", stats.drifts)
    yield _labelled(GaugeMetricFamily, "held", "Things in memory", "what", stats.held)
    yield _labelled(GaugeMetricFamily, "budget", "Most things held", "what", stats.budgets)
    yield _labelled(CounterMetricFamily, "expired", "Things let go", "what", stats.expired)
    yield _labelled(CounterMetricFamily, "ignored", "Events ignored", "cause", stats.ignored)
    yield _labelled(CounterMetricFamily, "work_seconds", "Engine time", "stage", stats.seconds)


def _quality(groups: dict[str, Figures]) -> Iterator[Metric]:
    for figure, name, meaning in (
        ("mrr", "mrr", "Mean reciprocal rank"),
        ("hits_at_k", "hits_at_10", "Share of targets ranked in the first ten"),
        ("mean_rank", "mean_rank", "Predictive link rank"),
    ):
        family = GaugeMetricFamily(f"streamlda_quality_{name}", meaning, labels=["links", "method"])
        for group, figures in groups.items():
            for method, results in figures.methods.items():
                family.add_metric([group, method], getattr(results, figure).value)
        yield family
    counts = {group: figures.links for group, figures in groups.items()}
    yield _labelled(GaugeMetricFamily, "quality_trials", "Links behind a figure", "links", counts)


def _labelled(
    sort: type[GaugeMetricFamily | CounterMetricFamily],
    name: str,
    meaning: str,
    label: str,
    values: Mapping[str, float],
) -> Metric:
    family = sort(f"streamlda_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
