"""The experiments' only door to the engine's insides: its store and topic model, but no ranker."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from streamlda.engine import Engine
from streamlda.errors import InvalidEvent
from streamlda.events import Event, Link, Post
from streamlda.graph.recount import recount
from streamlda.ingest import intake
from streamlda.kernels import linked_lists
from streamlda.kernels.jit.compiler import kernel
from streamlda.kernels.structs import Array
from streamlda.runtime.ports import Batch
from streamlda.simulations.papers.corpus import Corpus
from streamlda.simulations.papers.likelihood import Estimate
from streamlda.store import users
from streamlda.store.posts import Posts
from streamlda.store.tokens import Tokens
from streamlda.topics import estimates, seeding
from streamlda.topics.affinity import Blender, affinities
from streamlda.topics.model import CONVERGING
from streamlda.topics.regression import MOST_PAIRS

LITERAL_LDA: dict[str, Any] = {"model": "LDA", "rescaled": False}  # a document's posts are pooled
_STEP = 200  # events


def collect(batches: Iterable[Batch], keep_stop_words: bool) -> Corpus:
    """What the engine holds after these events, edits and deletions included."""
    engine = Engine(topics=1, model="LDA", keep_stop_words=keep_stop_words)
    for batch in batches:
        for place, reason in _fold(engine, batch.events):
            raise InvalidEvent(f"{batch.origins[place]}: {reason}")
    state = engine._state
    documents, posts, words, _ = _tokens(state.posts)
    used, words = np.unique(words, return_inverse=True)
    vocabulary = [state.vocabulary.spelling(word) for word in used]
    ties = state.ties.rows[np.argsort(state.ties.rows["seq"], kind="stable")]
    ends = np.column_stack([ties["source"], ties["target"]]).astype(int)
    kinds = sorted(state.directory.kinds.items())
    links = {kind: ends[ties["kinds"] >> bit & 1 == 1] for kind, bit in kinds}
    return Corpus(len(state.users.keys), vocabulary, documents, posts, words, links)


class Fit:
    """The engine's topic model on a corpus, from a random start. Every document must have text."""

    def __init__(self, corpus: Corpus, links: Iterable[Array] = (), **settings: Any) -> None:
        engine = Engine(**settings)
        ties = (Link(int(source), int(target)) for source, target in links)
        events: list[Event] = [*_posts(corpus), *ties]
        for start in range(0, len(events), _STEP):
            _fold(engine, events[start : start + _STEP])
        self._state, self._model = engine._state, engine._state.model
        recount(self._state.cliques, engine.seq)
        self._model.scatter()
        if not engine.settings.rescaled:  # the paper's sampler weighs all of a user's pairs
            self._model.sampler.most_pairs = MOST_PAIRS
        # The engine's rows for the corpus's documents and words. Row 0 is for a word not used.
        self._users = np.array([self._state.users.find(user) for user in range(corpus.size)], "i4")
        self._words = np.zeros(len(corpus.vocabulary), int)
        self._words[corpus.words] = _tokens(self._state.posts, self._users)[2]

    def converge(self, sweeps: int) -> "Fit":
        self._model.converge(sweeps)
        return self

    def sweep(self) -> None:
        self._model.sweep()

    def estimate(self) -> Estimate:
        parts = self._state.tokens, self._model.priors
        theta, phi = estimates.topic_shares(*parts), estimates.word_shares(*parts)
        return theta[self._users], phi[self._words]

    def topic_prior(self) -> Array:
        """αm: each topic's prior count in a new document."""
        priors = self._model.priors
        return np.asarray(priors.alpha * priors.base[: self._state.tokens.counts.topics])

    def topics(self) -> Array:
        """The topic of each of the corpus's tokens."""
        return np.asarray(_tokens(self._state.posts, self._users)[3])

    def affinities(self, sources: Array) -> Array:
        """For each source, the regression's value for every document."""
        values = np.zeros((len(sources), len(self._users)))
        for source, row in zip(self._users[sources].tolist(), values, strict=True):
            affinities(Blender(self._model.regression), source, self._users, row)
        return values

    def find_seed_words(self, seed: int) -> list[list[str]]:
        """A value for the setting `seed_words`, which spares later fits of this corpus word2vec."""
        groups = seeding.find_seeds(self._state.tokens, CONVERGING.seeding, seed)
        return [list(map(self._state.vocabulary.spelling, group)) for group in groups]


def _fold(engine: Engine, events: Sequence[Event]) -> list[tuple[int, str]]:
    """The engine's step, less its ranker and refits. Returns the events refused, with why."""
    state = engine._state
    rows, refused, kinds = engine._encode(events)
    state.name_kinds(kinds)
    folded = intake.Folded(state, events, rows, intake.segmented_text(events))
    intake.release_departed(state)
    state.model.fold_in(folded.tokens, folded.new_ties)
    users.clear_touched(state.users)
    return refused


@functools.lru_cache(maxsize=1)
def _posts(corpus: Corpus) -> list[Post]:
    starts = np.flatnonzero(np.diff(corpus.posts, prepend=-1))
    # Words go as codes: out of its sentence, the tokeniser might cut a word another way.
    posts = np.split(corpus.words, starts[1:])
    texts = (" ".join(map("w{}".format, words.tolist())) for words in posts)
    return list(map(Post, corpus.documents[starts].tolist(), texts))


def _tokens(posts: Posts, authors: Array | None = None) -> Array:
    """Rows of author, post, word and topic, with a column for each token."""
    if authors is None:
        authors = np.arange(len(posts.users.keys), dtype=np.int32)
    found = np.zeros((4, posts.tokens.total), int)
    _walk(posts, posts.tokens, authors, found)
    return found


@kernel
def _walk(posts: Posts, tokens: Tokens, authors: Array, found: Array) -> None:
    token = 0
    for author in authors:
        post, row = (
            linked_lists.oldest(posts.by_author, author),
            linked_lists.oldest(tokens.by_author, author),
        )
        while post:
            end = token + posts.rows[post].tokens
            while token < end:
                chunk = tokens.chunks[row]
                for place in range(chunk.size):
                    found[0, token], found[1, token] = author, post
                    found[2, token], found[3, token] = chunk.words[place], chunk.topics[place]
                    token += 1
                row = linked_lists.newer(tokens.by_author, row)
            post = linked_lists.newer(posts.by_author, post)
