"""The answers that the command line and the HTTP API give as JSON."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any, Literal, NotRequired, TypedDict

from msgspec import Struct

from streamlda.errors import InvalidQuestion
from streamlda.results import Explanation, Profile, Suggestion, Topic

if TYPE_CHECKING:
    from streamlda.engine import Engine

Horizon = Literal["next", "long"]


class Question(TypedDict):
    """Which link is predicted, as keywords of the engine."""

    linked: bool
    kind: str | None
    horizon: Horizon
    text: NotRequired[str | None]


class Rules(TypedDict):
    """Who may be suggested, as keywords of the engine."""

    where: Mapping[str, Any] | None
    exclude: tuple[str, ...]
    among: tuple[str, ...] | None


class Answer(Struct):
    seq: int  # the events folded into the one state that gave the whole answer
    handles: dict[str, str]  # of the users named in it, where they have one


class Suggestions(Answer):
    """Best first. A user who is not `known` gets what is popular now."""

    user: str
    known: bool
    kind: str | None
    suggestions: list[Suggestion]


class ScoredPair(Struct):
    source: str
    target: str
    score: float
    affinity: float


class Scores(Answer):
    """In the order asked."""

    pairs: list[ScoredPair]


class Explained(Answer):
    explanation: Explanation


class Described(Answer):
    profile: Profile


class Found(Answer):
    users: list[str]


class Topics(Struct):
    """Largest first."""

    seq: int
    topics: list[Topic]


def rules_of(
    where: Iterable[str], separator: str, exclude: Iterable[str], among: Iterable[str]
) -> Rules:
    """From repeated flags."""
    accepted = attributes_of(where, separator)
    return Rules(where=accepted or None, exclude=tuple(exclude), among=tuple(among) or None)


def attributes_of(where: Iterable[str], separator: str) -> dict[str, list[str]]:
    """An attribute that is named twice may have either value."""
    accepted: dict[str, list[str]] = {}
    for pair in where:
        name, _, value = pair.partition(separator)
        if not name or not value:
            raise InvalidQuestion(
                f"`where` should be NAME{separator}VALUE, as in lang{separator}en, "
                f"but is {pair!r:.40}"
            )
        accepted.setdefault(name, []).append(value)
    return accepted


def suggestions(
    engine: "Engine", user: str, k: int, question: Question, rules: Rules
) -> Suggestions:
    best = engine.suggest(user, k=k, **question, **rules)
    named = [user, *(suggestion.target for suggestion in best)]
    known, kind = user in engine, question["kind"]
    return Suggestions(engine.seq, engine.handles(named), user, known, kind, best)


def scores(
    engine: "Engine", pairs: Sequence[tuple[str, str]], question: Question, rules: Rules
) -> Scores:
    scored = []
    for source, group in groupby(pairs, key=lambda pair: pair[0]):
        targets = [target for _, target in group]
        chances = engine.score(source, targets, **question, **rules).tolist()
        rows = zip(targets, chances, engine.affinity(source, targets).tolist(), strict=True)
        scored += [ScoredPair(source, *row) for row in rows]
    return Scores(engine.seq, engine.handles(user for pair in pairs for user in pair), scored)


def explanation(engine: "Engine", source: str, target: str, question: Question) -> Explained:
    why = engine.explain(source, target, **question)
    return Explained(engine.seq, engine.handles([source, target, *why.contacts]), why)


def description(engine: "Engine", user: str) -> Described | None:
    profile = engine.profile(user)
    if profile is None:
        return None
    named = [user, *profile.links_to, *profile.linked_from, *profile.clique]
    return Described(engine.seq, engine.handles(named), profile)


def search(engine: "Engine", text: str, limit: int) -> Found:
    users = engine.find(text, limit)
    return Found(engine.seq, engine.handles(users), users)


def topics(engine: "Engine", words: int) -> Topics:
    used = [topic for topic in engine.topics(words) if topic.words]
    return Topics(engine.seq, sorted(used, key=lambda topic: -topic.share))
