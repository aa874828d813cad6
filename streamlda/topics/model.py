"""The topic model as a whole: what it does in one step, and how it converges."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from streamlda.graph import ties
from streamlda.graph.ties import Ties
from streamlda.kernels import linked_lists, random
from streamlda.kernels.jit.compiler import kernel
from streamlda.kernels.slabs import USED
from streamlda.kernels.structs import Array, Struct
from streamlda.results import Topic
from streamlda.settings import Settings
from streamlda.store.counts import count
from streamlda.store.tokens import CHUNK, Tokens
from streamlda.store.users import LINKED, LOST_TEXT, WROTE, Users
from streamlda.topics import (
    description,
    gibbs,
    hierarchy,
    priors,
    profiles,
    regression,
    schedule,
    seeding,
)
from streamlda.topics.gibbs import Sampler
from streamlda.topics.priors import Priors
from streamlda.topics.profiles import Profiles
from streamlda.topics.refit import refit
from streamlda.topics.regression import MOST_PAIRS, Regression
from streamlda.topics.schedule import SweepSchedule
from streamlda.topics.seeding import GivenSeeds

_OLDER_TOKENS = 8  # revisited for each user that a step touches
# For each of a step's sweeps, the rolling sweep takes a few tokens for every new one. While topics
# are forming it takes more, up to a limit for each event. That is halved at _MATURE tokens.
_ROLLING_PER_TOKEN = 4
_FORMING_PER_TOKEN, _FORMING_PER_EVENT, _MATURE = 18, 80, 2_500_000
_FIRST_REFIT, _REFIT_EVERY = 50, 8000  # events apart; the gap grows with a quarter of the stream
_WARM_UP = 100_000  # tokens, before a stream is seeded
_FRESH_SHARE = 1 / 16  # of the tokens, which pays for a pass over all of them
_SWEEPS_PER_REFIT = 5  # when converging
# How far a user's averaged topics move towards a new sample: further if they have just written.
_ROLLED_RATE, _WRITTEN_RATE = 0.3, 0.5


class Effort(NamedTuple):
    pairs: int
    iterations: int  # of L-BFGS
    rows: int  # users, and words, behind an update of the priors
    seeding: int  # tokens that word2vec reads


STREAMING = Effort(pairs=2048, iterations=5, rows=2048, seeding=100_000)
CONVERGING = Effort(pairs=2**30, iterations=15, rows=32_768, seeding=500_000)


class TopicModel(Struct):
    def __init__(self, settings: Settings, users: Users, tokens: Tokens, graph: Ties) -> None:
        self._settings = settings
        self._finds_seeds = "IS" in settings.model.split("-") and not settings.seed_words
        self.users = users
        self.tokens = tokens
        self.priors = Priors(settings, tokens)
        self.profiles = Profiles(users.slab, tokens, settings.rescaled)
        self.regression = Regression(settings, users.slab, graph, self.profiles)
        self.sampler = Sampler(tokens, self.priors, self.regression, settings.seed)
        self.schedule = SweepSchedule(tokens)
        self.given = GivenSeeds(settings, tokens.vocabulary.languages)
        self.awaits_seeds = self._finds_seeds
        self.fresh_tokens = 0  # since the priors were last updated
        self.refit_due = 0  # seq
        self.refits = 0

    def fold_in(self, new_tokens: int, new_ties: Array) -> None:
        """Sample the step's new tokens, and some near them.

        `new_ties` has a place for each event: the tie that it brought into the model, or 0.
        """
        near = self.users.touched.count * (_OLDER_TOKENS + CHUNK)
        self.schedule.plan.reserve(new_tokens + near)
        self.regression.slab.reserve(2 * len(new_ties))
        _fold_in(self, new_ties, self._settings.sweeps)
        self.fresh_tokens += new_tokens

    def roll(self, new_tokens: int, events: int) -> None:
        """Take a step's slice of the rolling sweep. It writes nothing that scoring reads."""
        forming = min(_FORMING_PER_TOKEN * new_tokens, _FORMING_PER_EVENT * events)
        forming = int(forming / (1 + (self.tokens.total / _MATURE) ** 2))
        earned = _ROLLING_PER_TOKEN * new_tokens + forming
        tokens = min(self._settings.sweeps * earned, self.tokens.total)
        self.schedule.plan.reserve(tokens)
        _roll(self, tokens)

    def refit_when_due(self, seq: int) -> None:
        if seq < self.refit_due:
            return
        self.refit_due = seq + min(_REFIT_EVERY, _FIRST_REFIT + seq // 4)
        self.refit(STREAMING.pairs, STREAMING.iterations)
        self.profiles.recentre(self._some(self.tokens.lengths, STREAMING.rows))
        # The Bayesian priors take a pass over all tokens, so they wait until it is a small cost.
        if self._settings.priors == "ASO" or self.fresh_tokens > _FRESH_SHARE * self.tokens.total:
            self.update_priors(STREAMING.rows)
        if self.awaits_seeds and self.tokens.total >= _WARM_UP:
            self.seed(STREAMING.seeding)

    def converging(self, sweeps: int) -> Iterator[Callable[[], None]]:
        """Full sweeps and refits, in pieces between which the model is whole.

        The later half of the samples are averaged.
        """
        yield self._start_afresh
        if self._finds_seeds:
            yield partial(self.seed, CONVERGING.seeding)
        for done in range(sweeps):
            if done % _SWEEPS_PER_REFIT == 0:
                yield partial(self.refit, CONVERGING.pairs, CONVERGING.iterations)
                yield self.update_priors
            yield self.sweep
            if done >= sweeps // 2:
                yield partial(_average_all, self, 1 / (1 + done - sweeps // 2))
        yield self._finish_converging

    def converge(self, sweeps: int) -> None:
        for piece in self.converging(sweeps):
            piece()

    def sweep(self, times: int = 1) -> None:
        """Redraw every token."""
        plan = self.schedule.plan
        plan.reserve(self.tokens.total)
        schedule.plan_all(self.schedule)
        for _ in range(times):
            gibbs.sample(self.sampler, plan.places, plan.count, False)

    def scatter(self) -> None:
        """Give every token a random topic, for a fit that owes nothing to the order of arrival."""
        _scatter(self)

    def refit(self, most_pairs: int, iterations: int) -> None:
        refit(self.regression, most_pairs, iterations, self.sampler.random.generator())
        self.refits += 1

    def update_priors(self, rows: int = CONVERGING.rows) -> None:
        form = self._settings.priors
        if form == "ASO":
            users = self._some(self.tokens.lengths, rows)
            words = self._some(self.tokens.vocabulary.rows["tokens"], rows)
            priors.optimise(self.priors, self.tokens, users, words)
        elif form != "fixed":
            hierarchy.resample(self.priors, self.tokens, form, self.sampler.random)
        self.fresh_tokens = 0

    def seed(self, effort: int) -> None:
        groups = seeding.find_seeds(self.tokens, effort, random.bits(self.sampler.random) % 2**31)
        seeding.pin_found(groups, self.tokens, self.priors, gently=self._settings.rescaled)
        self.awaits_seeds = False

    def describe(self, words: int) -> list[Topic]:
        return description.describe(self.tokens, words)

    def _start_afresh(self) -> None:
        self.regression.slab.reserve(min(MOST_PAIRS, 2 * len(self.regression.ties.slab)))
        _start_afresh(self)

    def _finish_converging(self) -> None:
        self.profiles.recentre(self._some(self.tokens.lengths, CONVERGING.rows))
        self.schedule.plan = schedule.Plan()

    def _some(self, sizes: Array, most: int) -> Array:
        """Rows that hold tokens: all of them, or those among `most` drawn at random."""
        if len(sizes) <= most:
            return np.flatnonzero(sizes)
        rows = self.sampler.random.generator().integers(len(sizes), size=most)
        return rows[sizes[rows] > 0]


@kernel
def _fold_in(model: TopicModel, new_ties: Array, sweeps: int) -> None:
    touched, plan, graph = model.users.touched, model.schedule.plan, model.regression.ties
    seeding.pin_given(model.given, model.tokens, model.priors)
    plan.count = 0
    for user in touched.users[: touched.count]:
        if touched.changes[user] & LOST_TEXT or profiles.words_are_stale(model.profiles, user):
            profiles.make_words(model.profiles, user)
        if touched.changes[user] & (WROTE | LINKED):
            schedule.add_latest(model.schedule, user, _OLDER_TOKENS)
    for tie in new_ties:
        if ties.is_modelled(graph, tie) and not graph.rows[tie].pair:
            regression.learn_tie(model.regression, tie, model.sampler.random)
    for _ in range(sweeps):
        gibbs.sample(model.sampler, plan.places, plan.count, True)
    for user in model.schedule.rolled[: model.schedule.rolled_count]:
        profiles.average_topics(model.profiles, user, _ROLLED_RATE)
    model.schedule.rolled_count = 0
    for user in touched.users[: touched.count]:
        if touched.changes[user] & (WROTE | LOST_TEXT):
            rate = 1.0 if touched.changes[user] & LOST_TEXT else _WRITTEN_RATE
            profiles.average_topics(model.profiles, user, rate)
            profiles.make_latest(model.profiles, user)


@kernel
def _roll(model: TopicModel, tokens: int) -> None:
    plan = model.schedule.plan
    plan.count = 0
    schedule.add_rolling(model.schedule, tokens)
    gibbs.sample(model.sampler, plan.places, plan.count, True)


@kernel
def _average_all(model: TopicModel, rate: float) -> None:
    for user in range(len(model.tokens.lengths)):
        if model.tokens.lengths[user]:
            profiles.average_topics(model.profiles, user, rate)
            profiles.make_latest(model.profiles, user)


@kernel
def _scatter(model: TopicModel) -> None:
    counts = model.tokens.counts
    for chunk in model.tokens.chunks:
        for place in range(chunk.size):
            count(counts, chunk.author, chunk.words[place], chunk.topics[place], -1)
            chunk.topics[place] = random.integer(model.sampler.random, counts.topics)
            count(counts, chunk.author, chunk.words[place], chunk.topics[place], 1)


@kernel
def _start_afresh(model: TopicModel) -> None:
    """Remake the word profiles and the training pairs, now that all the data is in."""
    pairs, graph = model.regression.slab, model.regression.ties
    for user in range(len(model.tokens.lengths)):
        if model.tokens.lengths[user]:
            profiles.make_words(model.profiles, user)
    while linked_lists.length(pairs, USED):
        regression.drop_pair(model.regression, linked_lists.oldest(pairs, USED))
    tie = linked_lists.newest(graph.slab, USED)
    while tie and linked_lists.length(pairs, USED) + 2 <= MOST_PAIRS:
        if ties.is_modelled(graph, tie):
            regression.learn_tie(model.regression, tie, model.sampler.random)
        tie = linked_lists.older(graph.slab, tie)
