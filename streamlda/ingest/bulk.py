"""Puts a dump straight into the dormant tier, some millions of links at a time.

They are sorted first, by source and then by target, so that each list is written in one run.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from streamlda.dormant import adjacency, footprint, vertices
from streamlda.dump import Cells, Dump
from streamlda.errors import InvalidSetting
from streamlda.features import activity
from streamlda.graph import ties
from streamlda.graph.ties import IN, OUT
from streamlda.ingest import consent, intake, removal, waking
from streamlda.ingest.interning import ERASED, NO_ID, Interner
from streamlda.kernels import packed_lists
from streamlda.kernels.jit.compiler import kernel, routine
from streamlda.kernels.structs import Array
from streamlda.policy import sorts
from streamlda.publishing import queues
from streamlda.retrieval.indexes import POPULAR
from streamlda.sizing import memory_for, shown
from streamlda.state import State
from streamlda.store import batch, users

_SORTING_SHARE = 32  # the links that are sorted at once take this part of the dormant tier's bytes
_WAKING_AT_ONCE = 50_000
_TIES_TO_TRAIN_ON = 32_768  # as many as the fit to a static network draws
_HALF = 2**32 - 1  # of a pair of vertices


class Loader:
    def __init__(self, state: State, dump: Dump) -> None:
        self.rejected = 0  # rows
        self._state, self._dump, self._interner = state, dump, Interner(state, dump.as_id)
        self._ways = 2 if dump.kind in state.settings.mutual else 1
        self._pairs: list[Array] = []
        self._unpacked = self._ways * dump.rows

    def pieces(self, everyone: bool) -> Iterator[Callable[[], None]]:
        """The work, with the state whole between pieces. It refuses between them, too."""
        state, held_before = self._state, self._state.ties.dormant.outgoing.count
        self._refuse_if_too_large()
        kinds = dict(state.directory.kinds)
        try:
            kind = batch.number_of_kind(self._dump.kind, kinds)
        except ValueError as error:
            raise InvalidSetting(f"{self._dump.name}: {error}") from None
        yield partial(state.name_kinds, kinds)
        for sources, targets in self._dump.batches():
            yield partial(self._read, sources, targets)
            self._refuse_if_too_large()
            if sum(each.nbytes for each in self._pairs) * _SORTING_SHARE > state.dormant_bytes:
                yield partial(self._pack, kind)
        yield partial(self._pack, kind)
        if state.ties.dormant.outgoing.count > held_before:
            yield partial(self._wake, everyone)

    def _refuse_if_too_large(self) -> None:
        state, tier = self._state, self._state.ties.dormant
        if (needed := footprint.bytes_with(tier, 0, self._unpacked)) > state.dormant_bytes:
            with_more = footprint.bytes_with(tier, 10**7, self._unpacked)
            least, more = (
                memory_for(state.settings, state.bytes_each(), each) for each in (needed, with_more)
            )
            raise InvalidSetting(
                f"{self._dump.name} does not fit: with {self._dump.rows:,} links and the "
                f"{tier.vertices.table.size:,} users met so far, `memory` must be {shown(least)}. "
                f"Add {shown(more - least)} for each ten million further users, plus their ids"
            )

    def _read(self, source_cells: Cells, target_cells: Cells) -> None:
        sources, targets = map(self._interner.vertices, (source_cells, target_cells))
        lower, statuses = np.minimum(sources, targets), self._state.statuses
        self.rejected += int(np.count_nonzero(lower == NO_ID))
        statuses[batch.FORGOTTEN] += np.count_nonzero(lower == ERASED)
        statuses[batch.SELF_LINK] += np.count_nonzero((lower > 0) & (sources == targets))
        kept = (lower > 0) & (sources != targets)
        self._unpacked -= self._ways * int(np.count_nonzero(~kept))
        for near, far in ((sources, targets), (targets, sources))[: self._ways]:
            self._pairs.append(near[kept].astype(np.int64) << 32 | far[kept])

    def _pack(self, kind: int) -> None:
        state, tier = self._state, self._state.ties.dormant
        pairs, self._pairs = np.concatenate([*self._pairs, np.zeros(0, np.int64)]), []
        self._unpacked -= len(pairs)
        tier.outgoing.compact(self._sorted_and_counted(pairs))
        done = added = 0
        while done < len(pairs):
            tier.reserve()
            done, added = _add_outgoing(state, kind, pairs, done, added)
        tier.incoming.compact(self._sorted_and_counted(pairs[:added]))
        _add_incoming(state, kind, pairs[:added])
        sorts.judge(state.policy.sorts)
        state.clock.seq += added // self._ways
        state.statuses[batch.FOLDED] += added // self._ways

    def _sorted_and_counted(self, pairs: Array) -> Array:
        """Sort them in place, and return how many begin with each vertex."""
        pairs.sort()
        counts = np.zeros(len(self._state.users.dormant.rows), np.int32)
        _count(pairs, counts)
        return counts

    def _wake(self, everyone: bool) -> None:
        """The most linked to become the popular pool. All who wake are owed a list."""
        state, tier = self._state, self._state.ties.dormant
        asleep, room = tier.vertices.asleep(), int(state.budgets[0]) - len(state.users.slab)
        order = np.argsort(-tier.incoming.spans["length"][asleep], kind="stable")
        woken = asleep[order[: max(room if everyone else min(room, POPULAR), 0)]]
        for start in range(0, len(woken), _WAKING_AT_ONCE):
            some = woken[start : start + _WAKING_AT_ONCE]
            state.users.reserve(len(some))
            _wake_users(state, some)
            intake.name_woken(state)
            users.clear_touched(state.users)
        if not state.indexes.popular.any():
            popular = tier.vertices.row_of[woken[:POPULAR]]
            state.indexes.popular[:, : len(popular)] = popular
        state.directory.resend = True
        # A sample would teach the ranker that only the awake are linked to, unless all are.
        if len(woken) == len(asleep):
            count = min(int(state.budgets[-1]) - len(state.ties.slab), _TIES_TO_TRAIN_ON)
            state.reserve(max(count, 0), 0)
            _wake_ties(state, self._sample(max(count, 0)))

    def _sample(self, count: int) -> Array:
        """Rows of a source's vertex and a place in its list, for ties drawn at random."""
        ends = self._state.ties.dormant.outgoing.spans["length"].cumsum()
        drawn = np.unique(
            self._state.ranker.replay.random.generator().integers(ends[-1], size=count)
        )
        sources = np.searchsorted(ends, drawn, "right")
        return np.column_stack([sources, drawn - ends[sources - 1]])[::-1].copy()


@kernel
def _count(pairs: Array, counts: Array) -> None:
    for pair in pairs:
        counts[pair >> 32] += 1


@kernel
def _add_outgoing(state: State, kind: int, pairs: Array, done: int, added: int) -> tuple[int, int]:
    """Go on for as long as there is room. New ties are kept at the front, turned round."""
    tier, known = state.ties.dormant, state.users.dormant
    plain, last, is_fresh = adjacency.summarise(tier, 1 << kind, 1 << kind, 1, 0), 0, False
    for place in range(done, len(pairs)):
        pair, before, last = pairs[place], last, pairs[place]
        source, target = pair >> 32, pair & _HALF
        if source != before >> 32:
            is_fresh = _begin(state, source)
        if pair == before:
            continue
        ends = (
            (0, 0) if is_fresh else (vertices.number(known, source), vertices.number(known, target))
        )
        if is_fresh or not ties.kinds_between(state.ties, ends[0], ends[1]):
            adjacency.add_outgoing(tier, source, target, plain)
            pairs[added] = target << 32 | source
            added += 1
        elif not _add_kind(state, ends[0], ends[1], kind):
            return place, added
    return len(pairs), added


@routine
def _begin(state: State, source: int) -> bool:
    """Note that the source has linked. Return whether they had no tie to anyone before."""
    user = vertices.number(state.users.dormant, source)
    sorts.acted(state.policy.sorts, user)
    _make_old(state, user)
    if user > 0:
        queues.enqueue(state.publisher.queues, user, queues.URGENT)
    return not ties.degree(state.ties, user, OUT)


@routine
def _add_kind(state: State, source: int, target: int, kind: int) -> bool:
    """To a tie that exists. A link that it has already is not counted again."""
    tie = ties.find(state.ties, users.row_of(source), users.row_of(target))
    if not tie:
        known = state.users.dormant
        ends = vertices.of_number(known, source), vertices.of_number(known, target)
        return adjacency.add_kind(state.ties.dormant, ends[0], ends[1], kind)
    state.ties.rows[tie].links += not state.links.expired_kinds[tie] >> kind & 1
    state.links.expired_kinds[tie] |= 1 << kind
    removal.set_kinds(state, tie, state.ties.rows[tie].kinds | 1 << kind)
    return True


@kernel
def _add_incoming(state: State, kind: int, pairs: Array) -> None:
    for pair in pairs:
        target, source = pair >> 32, pair & _HALF
        user = vertices.number(state.users.dormant, target)
        sorts.linked(state.policy.sorts, kind, user, _make_old(state, user))
        adjacency.add_incoming(state.ties.dormant, source, target)


@routine
def _make_old(state: State, user: int) -> bool:
    """They have all the standing of age. Return whether nothing had been known of them."""
    if user > 0:
        state.features.activity.histories[user].joined_at = 1
        return False
    kept = state.users.dormant.rows[-user]
    was_blank, kept.joined_at = not kept.joined_at, 1
    return was_blank


@kernel
def _wake_users(state: State, woken: Array) -> None:
    counts = state.features.activity
    for vertex in woken:
        user = consent.admit(state, state.users.dormant.rows[vertex].key)
        sent, received = ties.degree(state.ties, user, OUT), ties.degree(state.ties, user, IN)
        if state.clock.link_times <= 1:  # before a stream, nothing else tells who is popular
            activity.keep_only_degrees(counts, user, sent, received)
            _make_old(state, user)
        if sent + received > 1:
            users.establish(state.users, user)
        queues.enqueue(state.publisher.queues, user, queues.WAITING)


@kernel
def _wake_ties(state: State, drawn: Array) -> None:
    """Each source's places must come from the last to the first. Ties with ids stay dormant."""
    tier, row_of = state.ties.dormant, state.users.dormant.row_of
    for source, place in drawn:
        entry = packed_lists.of(tier.outgoing, source)[place]
        if not tier.summaries[entry.summary].ids:
            waking.wake_tie(state, row_of[source], row_of[entry.vertex])
