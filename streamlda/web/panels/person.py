"""The panel about one user: who they are, whom they will link to, and why."""

from collections import Counter
from itertools import combinations
from typing import Annotated, Any

import networkx as nx
import numpy as np
from msgspec import Meta

from streamlda.engine import Engine
from streamlda.results import Profile
from streamlda.web.monitor import Monitor
from streamlda.web.panels.reasons import may_join, reason
from streamlda.web.questions import Id, Predicting

SUGGESTIONS_DRAWN = 7
CONTACTS_DRAWN = 6  # each way
COMMUNITIES_SHOWN, MEMBERS_NAMED = 3, 3
INTERESTS_SHOWN, LEAST_INTEREST = 4, 0.03


class Person(Predicting, kw_only=True):
    """With a `target`, that pair is explained too."""

    user: Id
    target: Id | None = None
    k: Annotated[int, Meta(ge=1, le=50)] = SUGGESTIONS_DRAWN

    def answer(self, monitor: Monitor) -> dict[str, Any]:
        engine, user = monitor.engine, monitor.names.identify(self.user)
        profile = engine.profile(user)
        suggested = [each.target for each in engine.suggest(user, self.k, **self.link())]
        whys = [engine.explain(user, target, **self.link()) for target in suggested]
        named = [user, *suggested, *(contact for why in whys for contact in why.contacts)]
        pair = self._pair(monitor, user, named)
        picture = _picture(engine, user, profile, suggested[:SUGGESTIONS_DRAWN])
        communities = _communities(monitor, profile) if profile else []
        named += picture["contacts"] + [member for each in communities for member in each["best"]]
        return {
            "user": user,
            "is_listed": engine.may_show(user),
            "profile": profile,
            "interests": _interests(monitor, profile) if profile else [],
            "communities": communities,
            "pair": pair,
            "reasons": [reason(engine, why, bool(self.text)) for why in whys],
            **picture,
            "main_topics": {each: _main_topic(engine, each) for each in set(named)},
            "handles": engine.handles(named),
        }

    def _pair(self, monitor: Monitor, user: str, named: list[str]) -> dict[str, Any] | None:
        """Adds those whom it mentions to `named`. A hidden target looks like an unknown one."""
        if self.target is None:
            return None
        engine, target = monitor.engine, monitor.names.identify(self.target)
        if target == user or not engine.may_show(target, to=user):
            return {"unknown": self.target}
        link, is_repeat = self.link(), engine.tied(user, target, self.kind)
        link["linked"] |= is_repeat
        why = engine.explain(user, target, **link)
        named += target, *why.contacts
        return reason(engine, why, bool(self.text)) | {"is_repeat": is_repeat}


def _picture(
    engine: Engine, user: str, profile: Profile | None, suggested: list[str]
) -> dict[str, Any]:
    sides = (profile.links_to, profile.linked_from) if profile else ()
    latest = dict.fromkeys(contact for side in sides for contact in side[:CONTACTS_DRAWN])
    contacts = [contact for contact in latest if contact not in suggested]
    drawn = [user, *contacts, *suggested]
    ties = [(a, b) for a in drawn for b in drawn if engine.tied(a, b) and may_join(engine, a, b)]
    return {"contacts": contacts, "suggested": suggested, "ties": ties}


def _communities(monitor: Monitor, profile: Profile) -> list[dict[str, Any]]:
    """Louvain's, among the latest contacts. On the whole graph it would take minutes."""
    engine, contacts = monitor.engine, dict.fromkeys(profile.links_to + profile.linked_from)
    graph = nx.Graph(
        (a, b)
        for a, b in combinations(contacts, 2)
        if (engine.tied(a, b) or engine.tied(b, a)) and may_join(engine, a, b)
    )
    found = sorted(nx.community.louvain_communities(graph, seed=0), key=len, reverse=True)
    described = []
    for community in found[:COMMUNITIES_SHOWN]:
        members = sorted(community, key=lambda member: (-graph.degree[member], member))
        ((topic, count),) = Counter(_main_topic(engine, each) for each in members).most_common(1)
        shared = _topic(monitor, topic) if topic is not None and 2 * count > len(members) else None
        described.append({"size": len(members), "best": members[:MEMBERS_NAMED], "topic": shared})
    return described


def _interests(monitor: Monitor, profile: Profile) -> list[dict[str, Any]]:
    leading = sorted(enumerate(profile.topics), key=lambda each: -each[1])[:INTERESTS_SHOWN]
    return [_topic(monitor, n) | {"share": share} for n, share in leading if share > LEAST_INTEREST]


def _topic(monitor: Monitor, number: int) -> dict[str, Any]:
    topic = monitor.topics.get(number)
    return {"number": number, "words": topic.words[:3] if topic else []}


def _main_topic(engine: Engine, user: str) -> int | None:
    profile = engine.profile(user)
    return int(np.argmax(profile.topics)) if profile and any(profile.topics) else None
