"""Turns a step's arrays into the records that are published."""

from collections.abc import Iterable, Sequence
from itertools import compress, cycle, pairwise, repeat
from typing import TypeVar

import msgspec
import numpy as np
from msgspec.structs import replace
from xxhash import xxh3_64_digest

from streamlda.events import Event, Link
from streamlda.ingest.intake import Folded
from streamlda.kernels.structs import Array
from streamlda.policy import rules
from streamlda.publishing import queues
from streamlda.publishing.published import FOR_EVER
from streamlda.publishing.publisher import Lists
from streamlda.results import ScoredLink, Suggestion, Topic, Update
from streamlda.state import State
from streamlda.store.batch import FOLDED, key_of
from streamlda.store.directory import Directory

Item = TypeVar("Item")

# Topics are described after this many events, plus enough to pay for a pass over the words.
_TOPICS_EVERY, _WORDS_PER_EVENT, _SOONER_IF_IDLE = 5_000, 4, 8


def _suggestions(state: State, targets: Array, scores: Array) -> list[list[Suggestion]]:
    """A list for each row, which ends at its first target 0."""
    listed = targets != 0
    found = list(map(Suggestion, state.names(targets[listed]), scores[listed].tolist()))
    ends = listed.sum(axis=1).cumsum().tolist()
    return [found[start:stop] for start, stop in pairwise([0, *ends])]


def updates(state: State, made: Lists) -> list[Update]:
    """The popular lists, then the tombstones, then the users' lists."""
    directory = state.directory
    names, time, seq = directory.names, state.clock.time, state.clock.seq
    kinds = [None, *state.settings.kinds]
    users = [names[user] if user else None for user in made.users.repeat(len(kinds)).tolist()]
    expiries = made.expiries.astype(object)
    expiries[(made.expiries == FOR_EVER) | (made.users == 0)] = None
    shape = len(users), -1
    lists = _suggestions(state, made.targets.reshape(shape), made.scores.reshape(shape))
    ends = expiries.repeat(len(kinds)).tolist()
    found = list(map(Update, users, cycle(kinds), repeat(time), repeat(seq), ends, lists))
    found[len(kinds) : len(kinds)] = [
        Update(user, kind, time, seq, None, []) for user in directory.tombstones for kind in kinds
    ]
    directory.tombstones.clear()
    directory.resend = False
    return found


def republish(state: State, users: Iterable[str]) -> None:
    directory = state.directory
    directory.sent_popular, directory.sent_topics, directory.resend = [], [], True
    for user in users:
        if row := state.users.find(user):
            queues.enqueue(state.publisher.queues, row, queues.URGENT)
        else:
            directory.tombstones.append(user)


def latest(found: list[Update]) -> list[Update]:
    return list({(update.user, update.kind): update for update in found}.values())


def screened(state: State, found: list[Update]) -> list[Update]:
    """Without those whom a later step of the batch ruled out. Their readers' lists are queued."""
    found = latest(found)
    for place, update in enumerate(found):
        if update.seq < state.clock.seq and update.user and update.suggestions:
            rows = np.array([state.users.number(each.target) for each in update.suggestions], "i4")
            rules.screen(state.policy, key_of(update.user), rows, True)
            found[place] = replace(update, suggestions=list(compress(update.suggestions, rows)))
    return found


def changed_popular(directory: Directory, popular: list[Update]) -> list[Update]:
    """Readers expire lists by the popular record's `seq`, so a new `seq` is a change."""
    return _changed(directory.sent_popular, popular, popular)


def topics_are_due(state: State, idle: bool) -> bool:
    """They are looked at now and then, as it takes a pass over the words."""
    directory = state.directory
    seq, waited = state.clock.seq, state.clock.seq - directory.topics_sent_at
    interval = min(seq // 4, _TOPICS_EVERY + len(state.vocabulary.slab) // _WORDS_PER_EVENT)
    return not directory.sent_topics or waited > (interval // _SOONER_IF_IDLE if idle else interval)


def changed_topics(state: State) -> list[Topic]:
    directory = state.directory
    directory.topics_sent_at, topics = state.clock.seq, state.model.describe(10)
    shown = [(topic.words, round(topic.share, 3)) for topic in topics]
    return _changed(directory.sent_topics, topics, shown) if state.vocabulary.coined else []


def _changed(sent: list[bytes], records: list[Item], shown: Sequence[object]) -> list[Item]:
    digests = [xxh3_64_digest(msgspec.json.encode(each)) for each in shown]
    found = [
        record
        for place, record in enumerate(records)
        if digests[place] not in sent[place : place + 1]
    ]
    sent[: len(digests)] = digests
    return found


def scored_links(
    events: Sequence[Event],
    rows: Array,
    folded: Folded,
    labels: Array,
    affinities: Array,
    first: int,
) -> list[ScoredLink]:
    """The labels whose links were folded in. `first` is the step's place in its batch."""
    found, statuses = [], rows["status"].tolist()
    columns = labels["event"].tolist(), labels["score"].tolist(), affinities.tolist()
    for index, score, affinity in zip(*columns, strict=True):
        link = events[index]
        if statuses[index] == FOLDED and isinstance(link, Link):
            target = folded.authors[index] if link.target is None else str(link.target)
            time = folded.time if link.time is None else float(link.time)
            found.append(
                ScoredLink(
                    first + index, str(link.source), target, link.kind, time, score, affinity
                )
            )
    return found
