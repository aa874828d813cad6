"""Candidate generation: finds everyone near a source, by ties, by time or by words.

Every walk is bounded, so it costs about the same for a celebrity as for anyone. A walk adds to
one vector of retrieved features, from lane `at`, and is repeated if its features fill more.
"""

from streamlda.features import retrieved
from streamlda.features.activity import TIMELINE
from streamlda.features.retrieved import FADE_RATES, GAP_RATES, summing
from streamlda.features.store import has_text
from streamlda.graph import ties
from streamlda.graph.ties import CONTACTS, IN, OUT
from streamlda.kernels import recents, selection
from streamlda.kernels.jit import vectors
from streamlda.kernels.jit.compiler import inline, routine
from streamlda.kernels.jit.vectors import LANES, Vector, load, store
from streamlda.kernels.structs import Array
from streamlda.policy.filters import Filter
from streamlda.policy.rules import as_reader
from streamlda.retrieval.candidates import (
    SLOTS,
    Candidates,
    contacts_of,
    include,
    passing_through,
    slot_of,
)
from streamlda.retrieval.indexes import bucket_of, main_topic
from streamlda.store import users
from streamlda.store.users import row_of
from streamlda.topics.profiles import ONE

# Wider walks cost time in proportion, and found few more of the true targets.
FOR_EVERYONE = 64  # of the popular pool
_FIRST_HOPS, _SECOND_HOPS = 12, 16  # in each direction
_THREE_HOPS_EACH = 5, 4, 6
# Without text there is time for wider walks, and nothing else to go by.
_WIDE_TWO_HOPS, _WIDE_THREE_HOPS = (CONTACTS, CONTACTS), (12, 10, 12)
_DIFFUSED_FROM = 48  # users two hops away; also only without text
_BESIDE = 8  # events on each side of a moment
_USUAL_WORDS = 8

_FRESH_TIE = 1000  # events; a first hop of this age counts half as fresh
_NEAR = 2  # events; someone who acted this far from a moment counts half
_TELLING = 64  # the weight of a rare keyword, which counts as one

_LANES_OF = tuple(map(retrieved.vectors_of, retrieved.SOURCES))
_CONTACTS, _TWO_HOPS, _THREE_HOPS, _DIFFUSION, _ACTIVE_TOGETHER, _SHARED_TEXT = map(
    list(retrieved.SOURCES).index,
    ["contacts", "two hops", "three hops", "diffusion", "active together", "shared text"],
)
_ONE_HOP = summing("out", "in")
_HOPS = summing("out out", "out in", "in out", "in in")
_FRESH, _PEER, _EARLIER = summing("fresh tie", "peer", "earlier moment")
_WALKED, _DIFFUSED = summing("walked", "diffused")
_WALKED_LANE = int(_WALKED.argmax())
_ACTED = summing("before", "after")
_KEYWORD, _KEYWORD_LED_TO = summing("keyword", "keyword led to")
_USUAL, _USUAL_LED_TO = summing("usual word", "usual word led to")
_TOPICS = summing("latest topic", "usual topic")


@routine
def generate(candidates: Candidates, source: int, source_key: int, is_long: bool) -> None:
    """`candidates` must be clear."""
    candidates.source, candidates.reader = source, as_reader(candidates.policy, source_key)
    candidates.origin = origin = source or users.number(candidates.features.users, source_key)
    _fetch(candidates, source)
    for user in candidates.indexes.popular[int(is_long), :FOR_EVERYONE]:
        if user:
            include(candidates, user)
    for number, (first, stop) in enumerate(_LANES_OF):
        for at in range(first, stop * candidates.enabled[number], LANES):
            if number == _CONTACTS:
                _contacts(candidates, origin, at)
            elif number == _TWO_HOPS:
                _two_hops(candidates, origin, at)
            elif number == _THREE_HOPS:
                _three_hops(candidates, origin, at)
            elif number == _DIFFUSION and not has_text(candidates.features):
                _diffusion(candidates, origin, at)
            elif number == _ACTIVE_TOGETHER:
                _active_together(candidates, source, at)
            elif number == _SHARED_TEXT:
                _shared_text(candidates, source, at)


@routine
def widen(candidates: Candidates, wanted: Filter) -> None:
    """Add the rest of the popular pool, and those lately seen with the values that are wanted."""
    for pool in candidates.indexes.popular:
        for user in pool:
            if user:
                include(candidates, user)
    for accepted in wanted.accepted:
        for value in accepted:
            if value:
                for seen in candidates.indexes.by_attribute[bucket_of(value)]:
                    if seen.user and candidates.count < SLOTS:
                        include(candidates, seen.user)


@inline
def _fetch(candidates: Candidates, source: int) -> None:
    """Start loading the lists that the walks will read."""
    features, indexes = candidates.features, candidates.indexes
    for contacts in features.ties.targets, features.ties.sources:
        for contact in contacts[source, :_FIRST_HOPS]:
            vectors.fetch(features.ties.targets[contact.user], _SECOND_HOPS)
            vectors.fetch(features.ties.sources[contact.user], _SECOND_HOPS)
    for words in features.keywords.words[source], features.profiles.words[source, :_USUAL_WORDS]:
        for word in words:
            vectors.fetch(indexes.by_word[word], 1)
            vectors.fetch(indexes.led_to[word], 1)


@inline
def _add(candidates: Candidates, user: int, at: int, weights: Vector, age: int, gap: int) -> None:
    place = include(candidates, user) * retrieved.WIDTH + at
    worth = weights / ((1 + load(FADE_RATES, at) * age) * (1 + load(GAP_RATES, at) * gap))
    store(candidates.retrieved, place, load(candidates.retrieved, place) + worth)


@inline
def _add_all(candidates: Candidates, found: Array, at: int, weights: Vector, hop_age: int) -> None:
    now = candidates.features.clock.seq
    for interaction in found:
        if not interaction.user:
            break
        age = recents.age(interaction.seq, now)
        _add(candidates, interaction.user, at, weights, age, abs(age - hop_age))


@routine
def _contacts(candidates: Candidates, source: int, at: int) -> None:
    for direction in OUT, IN:
        contacts = contacts_of(candidates, source, direction, CONTACTS, 0)
        _add_all(candidates, contacts, at, load(_ONE_HOP[direction], at), 0)
        for contact in contacts:
            if not contact.user:
                break
            candidates.is_contact[include(candidates, contact.user), direction] = True


@routine
def _two_hops(candidates: Candidates, source: int, at: int) -> None:
    """Adamic-Adar by direction and by the ages of the two hops, and a random walk's chances."""
    graph, now = candidates.features.ties, candidates.features.clock.seq
    near, far = (_FIRST_HOPS, _SECOND_HOPS) if has_text(candidates.features) else _WIDE_TWO_HOPS
    own = min(ties.total_degree(graph, source), 2 * near)
    for first in OUT, IN:
        for contact in passing_through(candidates, source, first, near, 0):
            if not contact.user:
                break
            degree = ties.total_degree(graph, contact.user)
            age = recents.age(contact.seq, now)
            fresh = load(_FRESH, at) / (1 + age / _FRESH_TIE)
            for second in OUT, IN:
                weights = fresh + load(_HOPS[2 * first + second], at)
                weights /= vectors.rough_log2(vectors.splat(1 + degree))
                weights += load(_WALKED, at) / (degree * own)
                onward = contacts_of(candidates, contact.user, second, far, 1)
                _add_all(candidates, onward, at, weights, age)


@routine
def _three_hops(candidates: Candidates, source: int, at: int) -> None:
    """Whom else do those link to who share the source's targets? Two hops never find them."""
    graph = candidates.features.ties
    near, peers, far = _THREE_HOPS_EACH if has_text(candidates.features) else _WIDE_THREE_HOPS
    for shared in passing_through(candidates, source, OUT, near, 0):
        if not shared.user:
            break
        rarity = 1 / vectors.rough_log2(vectors.splat(1 + ties.degree(graph, shared.user, IN)))
        sharers = passing_through(candidates, shared.user, IN, peers, 1)
        for peer in sharers:
            vectors.fetch(graph.targets[row_of(peer.user)], 1)
        for peer in sharers:
            if peer.user and peer.user != source:
                breadth = vectors.sqrt(vectors.splat(ties.degree(graph, peer.user, OUT)))
                weights = load(_PEER, at) * rarity / breadth
                _add_all(
                    candidates, contacts_of(candidates, peer.user, OUT, far, 2), at, weights, 0
                )


@routine
def _diffusion(candidates: Candidates, source: int, at: int) -> None:
    """A random walk's third step, from where two steps most likely end. Ties count both ways."""
    graph, reached, ends = candidates.features.ties, candidates.reached, candidates.chosen
    for slot in range(candidates.count):
        reached[slot] = candidates.retrieved[slot, _WALKED_LANE] or selection.NEVER
    reached[slot_of(candidates, source)] = selection.NEVER
    for slot in ends[: selection.choose(reached, candidates.count, _DIFFUSED_FROM, ends)]:
        user = candidates.users[slot]
        weights = load(_DIFFUSED, at) * (reached[slot] / ties.total_degree(graph, user))
        for direction in OUT, IN:
            _add_all(
                candidates, contacts_of(candidates, user, direction, CONTACTS, 0), at, weights, 0
            )


@routine
def _active_together(candidates: Candidates, source: int, at: int) -> None:
    activity, now = candidates.features.activity, candidates.features.clock.seq
    for number, moment in enumerate(activity.histories[source].moments):
        age = recents.age(moment, now)
        if not moment or age >= TIMELINE - _BESIDE:
            break
        earlier = load(_EARLIER, at) * (number > 0)
        for offset in range(-_BESIDE, min(_BESIDE, age) + 1):
            actor = activity.timeline[(now - age + offset) % TIMELINE]
            nearness = _NEAR / (_NEAR + abs(offset))
            if actor:
                acted = load(_ACTED[int(offset > 0)], at) + earlier
                _add(candidates, actor, at, acted * nearness, age, 0)


@routine
def _shared_text(candidates: Candidates, source: int, at: int) -> None:
    indexes, keywords = candidates.indexes, candidates.features.keywords
    profiles = candidates.features.profiles
    for place, word in enumerate(keywords.words[source]):
        weight = (keywords.weights[source, place] / _TELLING) ** 2
        _add_all(candidates, indexes.by_word[word], at, load(_KEYWORD, at) * weight, 0)
        _add_all(candidates, indexes.led_to[word], at, load(_KEYWORD_LED_TO, at) * weight, 0)
    for place in range(_USUAL_WORDS):
        word, weight = profiles.words[source, place], profiles.weights[source, place] / ONE
        _add_all(candidates, indexes.by_word[word], at, load(_USUAL, at) * weight, 0)
        _add_all(candidates, indexes.led_to[word], at, load(_USUAL_LED_TO, at) * weight, 0)
    topic = -1
    for which, roots in enumerate((profiles.latest[source], profiles.topics[source])):
        topic = main_topic(roots, topic)
        if roots[topic]:
            weights = load(_TOPICS[which], at) * (roots[topic] / ONE) ** 2
            _add_all(candidates, indexes.by_topic[topic], at, weights, 0)
