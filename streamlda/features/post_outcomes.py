"""Learns what the wording of a post foretells: a question draws replies, a farewell does not.

Topics leave out function words and punctuation, which is where most of this lies. Every post is
an example, whether or not a link follows, so this learns far sooner than the network could.
"""

import math

import numpy as np

from streamlda.features.activity import Activity
from streamlda.kernels.jit.compiler import inline, routine
from streamlda.kernels.optimiser import Adaptive, adapt
from streamlda.kernels.slabs import Slab
from streamlda.kernels.structs import Array, Record, Scratch, Struct, record, zeros
from streamlda.text import openings
from streamlda.text.openings import MOST_SIGNS, SIGN_VALUES

_OUTCOMES = "answered", "answered later", "stays", "links"
ODDS = [f"{when} {outcome}" for when in ("latest", "usual") for outcome in _OUTCOMES]

_WAIT = 128  # posts, before one is judged by what has followed it
_LATER = 20  # events; an answer sooner than this may have been on its way already
_RATE, _BIAS_RATE = 0.3, 0.02  # the biases see every post, so they need no adapting
_STEPS = Adaptive(memory=20_000, prior=40)  # in uses: never too large, nor too small to follow
_USUAL = 0.2  # how far a user's usual wording moves towards each post's
_COUNT = len(_OUTCOMES)

_PENDING = record(seq=np.int64, author=np.int32, size=np.int32, signs=(np.uint16, MOST_SIGNS))
_SIGN = record(weights=(np.float32, _COUNT), uses=np.float32)


class _Work(Scratch):
    def __init__(self) -> None:
        self.errors = zeros(_COUNT, np.float32)


class PostOutcomes(Struct):
    """A logistic regression for each outcome, and each user's log odds, less the bias."""

    def __init__(self, users: Slab, activity: Activity) -> None:
        self.activity = activity
        self.signs = zeros(SIGN_VALUES, _SIGN)
        self.biases = zeros(_COUNT, np.float32)
        self.pending = zeros(_WAIT, _PENDING)
        self.posts = 0
        self.learns = True
        self.work = _Work()
        self.odds = users.column(self, "odds", np.float32, len(ODDS))


@routine
def posted(model: PostOutcomes, author: int, text: Array) -> None:
    post, odds = model.pending[model.posts % _WAIT], model.odds[author]
    model.posts += 1
    if post.author and model.learns:
        _judge(model, post)
    post.signs[:] = 0
    post.seq, post.author = model.activity.clock.seq, author
    post.size = openings.read(text, post.signs)
    _weigh(model, post, odds)
    for outcome in range(_COUNT):
        odds[_COUNT + outcome] += (odds[outcome] - odds[_COUNT + outcome]) * _USUAL


@routine
def withdrew(model: PostOutcomes, author: int) -> None:
    model.odds[author] = 0
    for post in model.pending:
        if post.author == author:
            post.signs[:] = post.seq = post.author = post.size = 0


@inline
def _weigh(model: PostOutcomes, post: Record, log_odds: Array) -> None:
    log_odds[:_COUNT], scale = 0, np.float32(1 / math.sqrt(post.size))
    for place in range(post.size):
        for outcome in range(_COUNT):
            log_odds[outcome] += scale * model.signs[post.signs[place]].weights[outcome]


@inline
def _judge(model: PostOutcomes, post: Record) -> None:
    """One gradient step, smaller for the signs that have been seen more."""
    history, later = model.activity.histories[post.author], post.seq + _LATER
    happened = (
        history.received_new_at > post.seq,
        history.received_new_at > later,
        history.posted_at > later,
        history.sent_new_at > post.seq,
    )
    errors = model.work.errors
    _weigh(model, post, errors)
    for outcome in range(_COUNT):
        chance = 1 / (1 + math.exp(-errors[outcome] - model.biases[outcome]))
        errors[outcome] = happened[outcome] - chance
        model.biases[outcome] += _BIAS_RATE * errors[outcome]
    for place in range(post.size):
        sign = model.signs[post.signs[place]]
        sign.uses, factor = adapt(_STEPS, sign.uses, 1.0)
        rate = np.float32(_RATE * factor)
        for outcome in range(_COUNT):
            sign.weights[outcome] += rate * errors[outcome]
