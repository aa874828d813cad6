"""An explanation as sentences about the target, each of which the model's data bears out."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from streamlda.engine import Engine
from streamlda.results import Explanation

Part = str | dict[str, str]  # plain text, or {"user": id} or {"word": word} for the page to set off
Sentence = list[Part]

VERBS = {
    "follow": "followed",
    "like": "liked",
    "mention": "mentioned",
    "quote": "quoted",
    "reply": "replied to",
    "repost": "reposted",
}
NUMBERS = "three", "four", "five", "six", "seven", "eight", "nine"
TIMES = "once", "twice", *(f"{number} times" for number in NUMBERS)
TITLES = {
    "history": "Links between them",
    "graph": "Network",
    "popularity": "Popularity",
    "activity": "Activity",
    "text": "Writing",
}
# For the group that helps most, if it has no fact to name.
VAGUELY = {
    "graph": "Their place in the network counts most.",
    "activity": "Their activity counts most.",
    "text": "What they write counts most.",
}
MOST_NAMED = 3  # contacts or words, in a sentence


def may_join(engine: Engine, one: str, other: str) -> bool:
    """Whether no block parts them. One may be the user asked for, who has opted out."""
    return engine.may_show(one, to=other) or engine.may_show(other, to=one)


def reason(engine: Engine, why: Explanation, has_draft: bool) -> dict[str, Any]:
    """The `lead` is of the group that adds most. Then come all the groups, strongest first."""
    facts = {
        "history": list(_history(engine, why)),
        "graph": list(_paths(engine, why)),
        "popularity": list(_popularity(engine, why)),
        "text": list(_writing(why, has_draft)),
    }
    ranked = sorted(why.contributions, key=lambda group: -why.contributions[group])
    helping = [group for group in ranked if why.contributions[group] > 0]
    lead = [facts[group][0] for group in helping if facts.get(group)][:1]
    if helping and helping[0] in VAGUELY and not facts.get(helping[0]):
        lead.insert(0, [VAGUELY[helping[0]]])
    return {
        "target": why.target,
        "score": why.score,
        "lead": lead or [["No one reason stands out."]],
        "groups": [
            {
                "title": TITLES.get(group, group),
                "factor": math.exp(why.contributions[group]),
                "facts": facts.get(group, []),
            }
            for group in ranked
        ],
    }


def _history(engine: Engine, why: Explanation) -> Iterator[Sentence]:
    reader = {"user": why.source}
    if did := _deed(engine, why.source, why.target):
        yield [reader, f" has {did[0]} them{did[1]}."]
    if did := _deed(engine, why.target, why.source):
        yield [f"Has {did[0]} ", reader, f"{did[1]}."]


def _deed(engine: Engine, source: str, target: str) -> tuple[str, str] | None:
    """A verb, and how often. A tie counts its links of all kinds together."""
    if not (tie := engine.tie(source, target)):
        return ("linked to", "") if engine.tied(source, target) else None
    verb = VERBS.get(tie.kinds[0], "linked to") if len(tie.kinds) == 1 else "linked to"
    if tie.links < 1 or (verb, tie.links) == ("followed", 1):
        return verb, ""
    return verb, f" {TIMES[tie.links - 1]}" if tie.links <= len(TIMES) else f" {tie.links:,} times"


def _paths(engine: Engine, why: Explanation) -> Iterator[Sentence]:
    """The shared contacts, by which way their ties run. The commonest way comes first."""
    reader, by_way = {"user": why.source}, defaultdict(list)
    for contact in why.contacts:
        if may_join(engine, contact, why.target):
            way = engine.tied(why.source, contact), engine.tied(contact, why.target)
            by_way[way].append(contact)
    for way, contacts in sorted(by_way.items(), key=lambda each: -len(each[1])):
        middle, link = _listed("user", contacts), "links" if len(contacts) == 1 else "link"
        match way:
            case True, True:
                yield [reader, " links to ", *middle, f", who {link} to them."]
            case True, False:
                yield ["Both link to ", *middle, "."]
            case False, True:
                yield [*middle, f" {link} to both."]
            case _:
                yield ["Links to ", *middle, f", who {link} to ", reader, "."]


def _popularity(engine: Engine, why: Explanation) -> Iterator[Sentence]:
    if (profile := engine.profile(why.target)) and (count := profile.in_degree):
        yield ["One user links to them." if count == 1 else f"{count:,} users link to them."]


def _writing(why: Explanation, has_draft: bool) -> Iterator[Sentence]:
    both = "They and the draft both" if has_draft else "Both"
    if why.words:
        yield [f"{both} say ", *_listed("word", why.words), "."]
    for topic in [topic for topic in why.topics if topic.words][:1]:
        yield [f"{both} touch on the topic of ", *_listed("word", topic.words), "."]


def _listed(sort: str, items: list[str]) -> Sentence:
    parts: Sentence = []
    for item in items[:MOST_NAMED]:
        parts += ", ", {sort: item}
    parts[-2] = " and "
    return parts[1:]
