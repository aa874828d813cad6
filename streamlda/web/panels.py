"""What the page draws. These shapes are the page's own, and no part of the API."""

from typing import TYPE_CHECKING, Any

import numpy as np

from streamlda.evaluation.trials import OURS
from streamlda.web.monitor import FEWEST_TRIALS, Monitor
from streamlda.web.questions import Id, Predicting, Question

if TYPE_CHECKING:
    from streamlda.engine import Engine

TOPICS_SHOWN = 60
SUGGESTIONS_SHOWN = 7
CONTACTS_SHOWN = 6  # each way


def overview(monitor: Monitor) -> dict[str, Any]:
    status, milestones = monitor.status, monitor.milestones
    topics = sorted(monitor.topics.values(), key=lambda topic: -topic.share)[:TOPICS_SHOWN]
    return {
        "state": monitor.state,
        "stats": monitor.stats,
        "rejects": status and status.rejects,
        "progress": status and status.progress,
        "pulses": list(monitor.pulses),
        "quality": _quality(monitor),
        "topics": [
            {
                "topic": topic,
                "trend": [round(m.shares.get(topic.number, 0), 5) for m in milestones[::-3][::-1]],
            }
            for topic in topics
            if topic.words
        ],
        "surprises": monitor.surprises,
        "popular": monitor.popular,
        "handles": monitor.handles,
    }


def _quality(monitor: Monitor) -> dict[str, Any] | None:
    figures = monitor.first_time
    if figures is None or figures.links < FEWEST_TRIALS:
        return None
    return {
        "links": figures.links,
        "lift": figures.lift,
        "rival": figures.best_heuristic,
        "ours": figures.methods[OURS],
        "theirs": figures.methods[figures.best_heuristic],
        "history": [(m.seq, m.ours, m.heuristic) for m in monitor.milestones if m.ours is not None],
    }


class Person(Predicting, kw_only=True):
    user: Id

    def answer(self, monitor: Monitor) -> dict[str, Any]:
        return person(monitor.engine, monitor.names.identify(self.user), self.kind)


def person(engine: "Engine", user: str, kind: str | None) -> dict[str, Any]:
    """A user, their suggestions with reasons, and the ties among everyone in the picture."""
    profile = engine.profile(user)
    suggested = [each.target for each in engine.suggest(user, k=SUGGESTIONS_SHOWN, kind=kind)]
    reasons = [engine.explain(user, target, kind=kind) for target in suggested]
    latest = (
        profile.links_to[:CONTACTS_SHOWN] + profile.linked_from[:CONTACTS_SHOWN] if profile else []
    )
    contacts = [contact for contact in dict.fromkeys(latest) if contact not in suggested]
    drawn = [user, *contacts, *suggested]
    shared = [contact for reason in reasons for contact in reason.contacts]
    return {
        "user": user,
        "kinds": engine.settings.kinds,
        "profile": profile,
        "reasons": reasons,
        "contacts": contacts,
        "ties": [
            (a, b) for a in drawn for b in drawn if engine.tied(a, b) and _may_draw(engine, a, b)
        ],
        "main_topics": {each: _main_topic(engine, each) for each in drawn},
        "handles": engine.handles(drawn + shared + (profile.clique if profile else [])),
    }


def _may_draw(engine: "Engine", one: str, other: str) -> bool:
    """Whether no block parts them. One may be the user asked for, who has opted out."""
    return engine.may_show(one, to=other) or engine.may_show(other, to=one)


def _main_topic(engine: "Engine", user: str) -> int | None:
    profile = engine.profile(user)
    return int(np.argmax(profile.topics)) if profile and any(profile.topics) else None


PATHS: dict[str, type[Question]] = {"/panels/person": Person}
