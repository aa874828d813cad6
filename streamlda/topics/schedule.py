"""Chooses which tokens the sampler redraws."""

import numpy as np

from streamlda.kernels import linked_lists
from streamlda.kernels.jit.compiler import inline, kernel, routine
from streamlda.kernels.structs import Scratch, Struct, zeros
from streamlda.store.tokens import CHUNK, UNASSIGNED, Tokens
from streamlda.topics.gibbs import REFRESH

# The rolling sweep takes this many of a user's tokens at a time. With the rest of the last chunk,
# they still need only one refresh of the sampler.
_RUN = REFRESH - CHUNK
_MOST_ROLLED = 8192  # users; more than a usual step reaches


class Plan(Scratch):
    def __init__(self) -> None:
        self.places = zeros(0, np.int32)
        self.count = 0

    def reserve(self, tokens: int) -> None:
        if len(self.places) < tokens + _RUN + CHUNK:
            self.places = zeros(2 * (tokens + _RUN + CHUNK), np.int32)


class SweepSchedule(Struct):
    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self.round = 1  # of the rolling sweep; 1 or 2 by turns, as new chunks have 0
        self.cursor = 0
        self.rolled = zeros(_MOST_ROLLED, np.int32)  # the users in its latest slice
        self.rolled_count = 0
        self.plan = Plan()


@inline
def _add_chunk(schedule: SweepSchedule, row: int) -> int:
    plan = schedule.plan
    for offset in range(CHUNK):
        plan.places[plan.count + offset] = row * CHUNK + offset
    plan.count += schedule.tokens.chunks[row].size
    return int(schedule.tokens.chunks[row].size)


@routine
def add_latest(schedule: SweepSchedule, user: int, older_tokens: int) -> None:
    """Plan all the user's new tokens, and about `older_tokens` of those just before."""
    tokens = schedule.tokens
    row = linked_lists.newest(tokens.by_author, user)
    while row and (older_tokens > 0 or tokens.chunks[row].topics[0] == UNASSIGNED):
        older_tokens -= _add_chunk(schedule, row) * (tokens.chunks[row].topics[0] != UNASSIGNED)
        row = linked_lists.older(tokens.by_author, row)


@kernel
def plan_all(schedule: SweepSchedule) -> None:
    schedule.plan.count = 0
    for user in range(len(schedule.tokens.lengths)):
        add_latest(schedule, user, schedule.tokens.lengths[user])


@routine
def add_rolling(schedule: SweepSchedule, wanted: int) -> None:
    """Plan the next `wanted` tokens of the sweep over everything, or what is left of it."""
    tokens, stop = schedule.tokens, schedule.plan.count + wanted
    while schedule.plan.count < stop:
        schedule.cursor += 1
        if schedule.cursor >= len(tokens.chunks):
            schedule.cursor, schedule.round = 0, 3 - schedule.round
            return
        row, run = schedule.cursor, 0
        while run < _RUN and tokens.chunks[row].size and tokens.chunks[row].swept != schedule.round:
            tokens.chunks[row].swept = schedule.round
            run += _add_chunk(schedule, row)
            row = linked_lists.newer(tokens.by_author, row)
        if run and schedule.rolled_count < _MOST_ROLLED:
            schedule.rolled[schedule.rolled_count] = tokens.chunks[schedule.cursor].author
            schedule.rolled_count += 1
