"""The migration from format 1, whose names were the attribute paths of release 0.1.0."""

import numpy as np
from numpy.typing import DTypeLike

from streamlda.kernels.structs import Array
from streamlda.persistence.file import Arrays, from_json, to_json

# Applied in turn to each name. Arrays that the next format lacks are simply never read.
_RENAMED = [
    (".pool.", ".slab."),
    (".claims.", ".ids."),
    ("model.visits.", "model.schedule."),
    ("model.sampler.random.state", "model.random"),
    ("ranker.evidence.crowd", "indexes.popular"),
    ("ranker.evidence.interests.keywords", "keywords.words"),
    ("ranker.evidence.interests.key_weights", "keywords.weights"),
    ("ranker.evidence.interests.", "indexes."),
    ("ranker.evidence.wording.", "post_outcomes."),
    ("ranker.evidence.circles.", "embedding."),
    ("ranker.evidence.", ""),
    ("ranker.examples.kept", "replay.examples"),
    ("ranker.examples.random.state", "replay.random"),
    ("ranker.examples.", "replay."),
    ("ranker.publisher.sent.", "published."),
    ("ranker.publisher.needs.", "priority."),
    ("ranker.publisher.queues.", "queues.members."),
    ("ranker.publisher.", "queues."),
    ("ranker.", ""),
    (".momentum", ".first_moment"),
    (".energy", ".second_moment"),
    (".studied", ".seen"),
    (".recalled", ".invalidated"),
]

_TRAINED = "parameters", "first_moment", "second_moment"
_HEADS_AT, _HEAD_SIZE = 161 * 32, 32 + 112 + 64

# Format 1 knew its features only by their places.
_COUNTERS = """
    received over 16 events, received over 100 events, received over 600 events,
    received over 4000 events, received over 30000 events, received over 250000 events,
    received new over 50 events, received new over 600 events, received new over 8000 events,
    received new over 120000 events, sent over 30 events, sent over 300 events,
    sent over 4000 events, sent over 60000 events, sent new over 300 events,
    sent new over 30000 events, posted over 8 events, posted over 50 events, posted over 300 events,
    posted over 2000 events, posted over 15000 events, posted over 120000 events,
    received over 600 s, received over 86400 s, acted over 120 s, acted over 3600 s,
    acted over 172800 s, received kind 0 over 30000 events, received kind 1 over 30000 events,
    received kind 2 over 30000 events, received kind 3 over 30000 events, asked over 100 events"""
_RETRIEVED = """
    sent, received, out out, out in, in out, in in, then out just now, then in just now,
    then out lately, then in lately, by a fresh tie, by fresh ties, linked to by peers,
    hops moments apart, hops in one thread, linked to by peers lately, acted just before,
    acted just after, acted beside lately, acted beside before, latest words led to,
    latest words just led to, latest words, latest words lately, latest words just now, usual words,
    usual words lately, usual words just now, latest topic, usual topic, topic just now,
    usual words led to"""
_CANDIDATE = """
    received lately, received new lately, received minutes ago, in degree, links received,
    sent lately, posted lately, joined lately, acted minutes ago, returned lately, out degree,
    posts, last length, posts unanswered, posts since linking, received since acting,
    latest answered, latest answered later, latest stays, latest links, usual answered,
    usual answered later, usual stays, usual links"""
_PAIR = """
    links sent, sent lately, sent minutes ago, links back, back lately, strength now, same clique,
    acted together, regression, strength lately, latest topics, latest for usual topics, words,
    topics, unanswered, keywords, embedding, acted after, moments since, returned together,
    returned after, returned since, anyone else, newcomer"""
_SOURCE = """
    usual answered, usual answered later, usual stays, usual links, known, out degree, in degree,
    posts, posted lately, sent lately, received lately, acted minutes ago, joined lately,
    links per tie, posts unanswered, posts since linking"""
_NEWS = """
    age of list, never sent, expired, posted since, sent since, received since, received new since,
    received since acting"""


def to_format_2(arrays: Arrays) -> tuple[str, ...]:
    for name in list(arrays):
        renamed = name
        for old, new in _RENAMED:
            renamed = renamed.replace(old, new)
        arrays[renamed] = arrays.pop(name)
    # Second moments were a mean over 100 steps, and a sum that included its prior of 1.
    arrays["trainer.second_moment"] = arrays["trainer.second_moment"] * 100
    arrays["priority.second_moment"] = (arrays["priority.second_moment"] - 1).clip(0)
    arrays["statuses"] = np.pad(arrays["statuses"], (0, 1))
    arrays["vocabulary.coined"] = arrays["tokens.total"].clip(0, 1)
    arrays["clock.furthest"] = arrays["clock.rival"]
    arrays["directory"] = to_json(from_json(arrays["directory"]) | {"attributes": {}})
    arrays["indexes.popular"] = np.stack([arrays["indexes.popular"]] * 2)
    _add_long_heads(arrays)
    _add_sorts(arrays)
    _add_first_chunks(arrays)
    _widen_vocabulary(arrays)
    arrays["labels"] = to_json(
        {
            "counters": _labels("", _COUNTERS),
            "cheap": _labels("counter: ", _COUNTERS) + _labels("retrieved: ", _RETRIEVED),
            "computed": _labels("candidate: ", _CANDIDATE) + _labels("pair: ", _PAIR),
            "source": _labels("source: ", _SOURCE) + _labels("source: ", _COUNTERS),
            "priority": _labels("", _COUNTERS) + _labels("", _NEWS) + [""] * 8,
            "heads": ["new", "all", "long new", "long all"],
            "draft": [],
        }
    )
    return (
        *("wishes.", "blocks.entries", "blocks.blockers.", "blocks.of_", "sorts.items"),
        *("standing.", "snapshots.", "attributes.", "indexes.by_attribute", "sorts.acted"),
        *("published.expiries", "priority.usual_rank", "sorts.changed", "exposure.", "languages."),
        *("network.tallies", "network.draft_", "draft_", "next_actor.", "tail.", "periods."),
        "dormant.",
    )


def _add_long_heads(arrays: Arrays) -> None:
    """Each list had two heads. The long ones start as those, with no difference learned."""
    for name in "network.weights", *(f"trainer.{each}" for each in _TRAINED):
        shared, heads = (
            arrays[name][:_HEADS_AT],
            arrays[name][_HEADS_AT:].reshape(-1, 2 * _HEAD_SIZE),
        )
        arrays[name] = np.append(shared, np.hstack([heads, heads * (name == "network.weights")]))
    arrays["network.biases"] = np.zeros((8 * len(heads), 2), np.float32)
    examples = arrays["replay.examples"] = arrays["replay.examples"].copy()
    examples["head"] += examples["head"] // 2 * 2


def _add_sorts(arrays: Arrays) -> None:
    """Whoever has neither posted nor linked takes the sort of a kind that links to them."""
    ties = arrays["ties.rows"][arrays["ties.rows"]["kinds"] != 0]
    own = np.minimum(np.log2(np.abs((ties["kinds"] & -ties["kinds"]) * 1.0)) + 1, 63).astype(
        np.int8
    )
    of_user = arrays["sorts.of_user"] = np.zeros(len(arrays["users.keys"]), np.int8)
    of_user[ties["target"]] = own
    of_user[ties["source"]] = of_user[arrays["posts.rows"]["author"]] = 0
    links = arrays["sorts.links"] = np.zeros((64, 64), np.int64)
    again = np.delete(np.arange(len(ties)), np.unique(ties["target"], return_index=True)[1])
    np.add.at(links, (own[again], of_user[ties["target"][again]]), 1)
    arrays["sorts.used"] = (1 << np.unique(own).astype(np.int64)).sum(keepdims=True)
    arrays["sorts.totals"] = links.sum(axis=1)


def _add_first_chunks(arrays: Arrays) -> None:
    """Walk back from each post's last chunk of 8 tokens, to tell them all which is its first."""
    old, posts = arrays["tokens.chunks"], arrays["posts.rows"]
    rows, left, walked = posts["chunk"].copy(), -(-posts["tokens"] // 8), []
    going = np.flatnonzero(left)
    while len(going):
        walked.append((going, rows[going]))
        going = going[left[going] > len(walked)]
        rows[going] = arrays["tokens.by_author.steps"][rows[going], 0]
    chunks = arrays["tokens.chunks"] = np.zeros(len(old), [*_fields(old), ("first", np.int32)])
    chunks[list(old.dtype.names or ())] = old
    for owners, reached in walked:
        chunks["first"][reached] = rows[owners]


def _fields(records: Array) -> list[tuple[str, DTypeLike]]:
    return [(name, records.dtype[name]) for name in records.dtype.names or ()]


def _widen_vocabulary(arrays: Arrays) -> None:
    """Stop words were in its table, as -1. With 0, they read as words not in use."""
    entries = arrays["vocabulary.table.entries"] = arrays["vocabulary.table.entries"].copy()
    entries["value"] = entries["value"].clip(0)
    arrays["vocabulary.spellings"] = np.pad(arrays["vocabulary.spellings"], ((0, 0), (0, 24)))


def _labels(prefix: str, names: str) -> list[str]:
    return [prefix + name.strip() for name in names.split(",")]
