"""The panels about the whole stream, which never wait for the engine."""

from typing import Any

from streamlda.evaluation.figures import Estimate
from streamlda.evaluation.trials import OURS
from streamlda.web.desk import Desk
from streamlda.web.monitor import FEWEST_TRIALS, Monitor

TOPICS_SHOWN = 14
RIVALS = {
    "last active": "whoever was last active",
    "last partner": "whoever they last linked to",
    "reciprocity": "whoever last linked to them",
    "adamic-adar": "those with rare contacts in common",
    "common neighbours": "those with most contacts in common",
    "friends-of-friends": "friends of friends",
}


def overview(desk: Desk, all_topics: bool) -> dict[str, Any]:
    monitor = desk.monitor
    status, milestones = monitor.status, monitor.milestones[::-3][::-1]
    topics = sorted((t for t in monitor.topics.values() if t.words), key=lambda t: -t.share)
    return desk.for_page() | {
        "stats": monitor.stats,
        "kinds": monitor.engine.settings.kinds,
        "rejects": status and status.rejects,
        "pulses": list(monitor.pulses),
        "quality": _quality(monitor),
        "topic_count": len(topics),
        "topics": [
            {"topic": topic, "trend": [round(m.shares.get(topic.number, 0), 5) for m in milestones]}
            for topic in topics[: None if all_topics else TOPICS_SHOWN]
        ],
        "surprises": monitor.surprises,
        "popular": monitor.popular,
        "handles": monitor.handles,
    }


def _quality(monitor: Monitor) -> dict[str, Any]:
    figures = monitor.first_time
    if figures is None or figures.links < FEWEST_TRIALS:
        return {"links": figures.links if figures else 0, "needed": FEWEST_TRIALS}
    rival = figures.best_heuristic
    return {
        "links": figures.links,
        "lift": figures.lift,
        "verdict": _verdict(figures.lift),
        "rival": _in_words(rival),
        "ours": figures.methods[OURS],
        "theirs": figures.methods[rival],
        "history": [(m.seq, m.mrr[OURS], m.mrr[rival]) for m in monitor.milestones if m.mrr],
    }


def _verdict(lift: Estimate) -> str:
    if lift.margin is None or abs(lift.value - 1) <= lift.margin:
        return "close"
    return "better" if lift.value > 1 else "worse"


def _in_words(heuristic: str) -> str:
    name, _, events = heuristic.partition("/")
    if name == "popular":
        return f"the most popular of the last {int(events):,} or so events"
    return RIVALS.get(name, name)
