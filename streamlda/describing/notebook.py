"""The topic model and the embeddings as matrices and tables. All are copies."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from numbers import Real
from typing import Literal

import numpy as np

from streamlda.describing.describer import Id, shown_rows, whole_number
from streamlda.errors import InvalidQuestion
from streamlda.kernels.jit.compiler import kernel
from streamlda.kernels.structs import Array
from streamlda.results import Matrix, Rows, TopicUser, TopicWord
from streamlda.state import State
from streamlda.text.scanning import encoded
from streamlda.topics import estimates
from streamlda.topics.inference import Inference, infer_text
from streamlda.topics.profiles import ONE

_LITTLE_TEXT = 100  # tokens; a share from so few counts half, as one post would give anyone 100%
_MOST_PERIODS = 100_000
_FIRST_TIME, _LAST_TIME = -62_135_596_800, 253_402_300_799  # the years 1 to 9999 of a `datetime`


def topic_word_matrix(state: State, words: int | None = None, *, counts: bool = False) -> Matrix:
    """Each topic's probability of each word, or its `counts`. The most used `words` come first."""
    used = _words_by_use(state)[: None if words is None else whole_number(words, "words")]
    if counts:
        values = state.tokens.counts.by_word[used, : state.settings.topics]
    else:
        values = estimates.word_shares(state.tokens, state.model.priors, used)
    return Matrix(values.T, _topics(state), list(map(state.vocabulary.spelling, used.tolist())))


def user_topic_matrix(state: State, *, counts: bool = False) -> Matrix:
    """The topic shares, or `counts`, of each user who has text and has not opted out."""
    users = _writers(state)
    if counts:
        values = state.tokens.counts.by_user[users, : state.settings.topics]
    else:
        values = _unit_rows(state.model.profiles.topics[users, : state.settings.topics]) ** 2
    return Matrix(values, _names(state, users), _topics(state))


def top_words(state: State, words: int = 10, *, relevance: float = 1.0) -> Rows[TopicWord]:
    """Each topic's best words, by `relevance` · log probability + (1 − `relevance`) · log lift.

    That is the λ of Sievert and Shirley (2014). At 1, words are ranked by probability alone.
    """
    whole_number(words, "words")
    if not 0 <= relevance <= 1:
        raise InvalidQuestion(f"relevance must be from 0 to 1, but is {relevance}")
    tokens, used, found = state.tokens, _words_by_use(state), Rows[TopicWord](of=TopicWord)
    overall = tokens.vocabulary.rows["tokens"][used] / max(tokens.total, 1)
    shares = estimates.word_shares(tokens, state.model.priors, used)
    for topic in _topics(state):
        held = np.flatnonzero(tokens.counts.by_word[used, topic])
        chances = shares[held, topic]
        lifts = chances / overall[held]
        best = np.argsort(-(chances**relevance) * lifts ** (1 - relevance), kind="stable")[:words]
        spelt = map(tokens.vocabulary.spelling, used[held[best]].tolist())
        rows = zip(spelt, chances[best].tolist(), lifts[best].tolist(), strict=True)
        found += (TopicWord(topic, *row) for row in rows)
    return found


def top_users(state: State, topic: int, k: int = 10, *, to: Id = "") -> Rows[TopicUser]:
    """Those who are most given to the topic, of all who may be shown `to` the reader."""
    if whole_number(topic, "topic") >= state.settings.topics:
        raise InvalidQuestion(
            f"topic must be from 0 to {state.settings.topics - 1}, but is {topic}"
        )
    users = _writers(state, to)
    shares, lengths = (
        (state.model.profiles.topics[users, topic] / ONE) ** 2,
        state.tokens.lengths[users],
    )
    scores = shares * lengths / (lengths + _LITTLE_TEXT)
    best = np.argsort(-scores, kind="stable")[: min(whole_number(k, "k"), np.count_nonzero(scores))]
    names, handles = state.directory.names, state.directory.handles
    rows = zip(users[best].tolist(), shares[best].tolist(), lengths[best].tolist(), strict=True)
    return Rows(
        (TopicUser(names[user], handles.get(user), *rest) for user, *rest in rows), TopicUser
    )


def transform(state: State, texts: Iterable[str]) -> Array:
    """The topic shares of each text, which is not learned. With no known word, they are all 0."""
    if isinstance(texts, str):
        raise TypeError(f"expected several texts, such as [{texts!r:.40}], but got one string")
    inference, topics, found = (
        Inference(state.tokens, state.model.priors),
        state.settings.topics,
        [],
    )
    for place, text in enumerate(texts):
        if not isinstance(text, str):
            raise InvalidQuestion(f"text {place} should be a string, but is {text!r:.40}")
        infer_text(inference, encoded(text), 0)
        found.append(inference.shares[:topics].astype(float))
    return np.reshape(found, (-1, topics))


def topics_over_time(
    state: State, every: float | timedelta = timedelta(days=1), *, counts: bool = False
) -> Matrix:
    """Each period's topic shares, or `counts`, by its start in UTC. `every` may be in seconds.

    It covers the posts that are held and have a time, less those of users who have opted out.
    """
    seconds = _seconds(every)
    posts, chunks = state.posts.rows, state.tokens.chunks
    posts = posts[np.isin(posts["author"], _writers(state)) & (posts["tokens"] > 0)]
    starts = np.floor(posts["time"] / seconds) * seconds
    dated = (starts >= _FIRST_TIME) & (starts <= _LAST_TIME)
    starts, periods = np.unique(starts[dated], return_inverse=True)
    if len(starts) > _MOST_PERIODS:
        raise InvalidQuestion(f"that makes more than {_MOST_PERIODS:,} periods: raise `every`")
    period_of = np.full(len(chunks), -1, np.int32)  # by a post's first chunk
    period_of[chunks["first"][posts["chunk"][dated]]] = periods
    values = np.zeros((len(starts), state.settings.topics), np.int64)
    _count_by_period(chunks, period_of, values)
    epoch = datetime.fromtimestamp(0, UTC)
    rows = [epoch + timedelta(seconds=start) for start in starts.tolist()]
    return Matrix(
        values if counts else values / values.sum(axis=1, keepdims=True), rows, _topics(state)
    )


def _seconds(every: object) -> float:
    if isinstance(every, timedelta | np.timedelta64):
        every = np.timedelta64(every) / np.timedelta64(1, "s")
    if not isinstance(every, Real) or not 0 < float(every) < np.inf:
        raise InvalidQuestion(f"`every` must be a timedelta or seconds, above 0, but is {every}")
    return float(every)


@kernel
def _count_by_period(chunks: Array, period_of: Array, counts: Array) -> None:
    for chunk in chunks:
        for place in range(chunk.size if period_of[chunk.first] >= 0 else 0):
            counts[period_of[chunk.first], chunk.topics[place]] += 1


def embeddings(state: State, of: Literal["graph", "topics", "both"] = "both") -> Matrix:
    """A vector for each user who has not opted out. Its length is 1, or 0 if nothing is known.

    Users of one community point alike in the "graph" part, and those of one subject in "topics".
    """
    parts = {
        "graph": state.features.embedding.directions,
        "topics": state.model.profiles.topics[:, : state.settings.topics],
    }
    if of not in (*parts, "both"):
        raise InvalidQuestion(f"`of` must be 'graph', 'topics' or 'both', but is {of!r:.40}")
    users, parts = shown_rows(state), parts if of == "both" else {of: parts[of]}
    values = _unit_rows(np.hstack([_unit_rows(part[users]) for part in parts.values()]))
    columns = [f"{name}_{place}" for name in parts for place in range(parts[name].shape[1])]
    return Matrix(values, _names(state, users), columns)


def _unit_rows(rows: Array) -> Array:
    rows = rows.astype(float)
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    np.divide(rows, lengths, out=rows, where=lengths > 0)
    return rows


def _words_by_use(state: State) -> Array:
    uses = state.vocabulary.rows["tokens"]
    return np.argsort(-uses, kind="stable")[: np.count_nonzero(uses)]


def _writers(state: State, reader: Id = "") -> Array:
    users = shown_rows(state, reader)
    return np.asarray(users[state.tokens.lengths[users] > 0])


def _names(state: State, users: Array) -> list[str]:
    return [state.directory.names[user] for user in users.tolist()]


def _topics(state: State) -> list[int]:
    return list(range(state.settings.topics))
