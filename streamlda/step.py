"""One step of the engine, on about a hundred events."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from time import perf_counter

import numpy as np

from streamlda.concurrency.overlap import Overlap
from streamlda.events import Event
from streamlda.graph import recount
from streamlda.ingest import intake
from streamlda.ingest.bulk import Loader
from streamlda.kernels.structs import Array
from streamlda.publishing import records
from streamlda.publishing.publisher import Lists
from streamlda.ranking.labels import labelled_links
from streamlda.ranking.ranker import index_touched, refresh_popular
from streamlda.ranking.static_graph import training_on_held_out
from streamlda.results import Outcome
from streamlda.state import State
from streamlda.topics.affinity import Blender, pair_affinities
from streamlda.topics.inference import Inference

_WORTH_SHARING = 50  # events; a smaller step is over before a second thread wakes
_LISTS_WORTH_SHARING = 12  # which take as long


class Stopwatch:
    """Sums the time spent inside its `with` blocks, which must not overlap."""

    def __init__(self) -> None:
        self.seconds = 0.0

    def __enter__(self) -> None:
        self.seconds -= perf_counter()

    def __exit__(self, *raised: object) -> None:
        self.seconds += perf_counter()


class Stepper:
    """All that changes the state. Its caller must be the only one using that state."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.overlap = Overlap()
        self.watches = {part: Stopwatch() for part in ("ingest", "sampling", "refits", "scoring")}
        self._contexts = state.new_context(), state.new_context()  # one for each thread
        self._blender = Blender(state.model.regression)
        self._inference = Inference(state.tokens, state.model.priors)
        self._fit()

    def step(
        self, events: Sequence[Event], rows: Array, outcome: Outcome, first: int | None
    ) -> None:
        """Learn from the events, and add to `outcome`.

        `first` is the step's place in its batch, or None if its scored links are not wanted.
        """
        state, together = self.state, self.overlap.together
        shared = len(events) >= _WORTH_SHARING

        # Score the arriving links before anything is learned, or their features would give the
        # answer away. Meanwhile, get the text ready. The last step's sweep may still be running.
        labels = labelled_links(rows, state.ties, state.posts, state.links.ids, state.policy)
        wanted = labels[: 0 if first is None else None]
        loss, prepared = together(
            lambda: self._score(labels, first is not None),
            lambda: (self._segment(events), self._affinities(wanted)),
            shared,
        )
        text, affinities = prepared
        self.overlap.finish()
        with self.watches["scoring"]:
            state.ranker.learn_drafts(self._contexts[0], self._inference, labels, text)

        # Fold the events into the counts, the graph and the cliques. Meanwhile, train the ranker.
        growth = len(events) / (state.clock.seq + len(events)) if len(labels) else 0.0
        folded, _ = together(
            lambda: self._fold_in(events, rows, text), lambda: self._train(growth), shared
        )
        if first is not None:
            outcome.links += records.scored_links(events, rows, folded, wanted, affinities, first)
        if not folded.changed:
            return

        # Sample the new tokens' topics. Meanwhile, pick the lists that most need refreshing.
        _, lists = together(
            lambda: self._sample(folded), lambda: self._choose(folded.events), shared
        )
        self._refit(worsened=state.ranker.drift.worsened(*loss))

        # Make the lists. Then redraw some of the older tokens, which goes on while the lists are
        # sent and the next step's links are scored.
        self._fill(lists, folded.events, outcome, afterwards=lambda: self._roll(folded))

    def publish_waiting(self, outcome: Outcome) -> None:
        self._fill(self._choose(0), 0, outcome)

    def converging(self, sweeps: int) -> Iterator[Callable[[], None]]:
        """The fit to a finished crawl, in pieces between which the state is whole."""
        state = self.state
        yield lambda: recount.recount(state.cliques, state.clock.seq)
        yield from state.model.converging(sweeps)
        if state.ranker.learns and not state.clock.ordered:
            yield from training_on_held_out(self._contexts[0], state.ranker.trainer)

    def loading(self, loader: Loader, everyone: bool) -> Iterator[Callable[[], None]]:
        """As `converging`, for a dump."""

        def fitted(piece: Callable[[], None]) -> None:
            with self.watches["ingest"]:
                piece()
                self._fit()

        return (partial(fitted, piece) for piece in loader.pieces(everyone))

    def _score(self, labels: Array, all_wanted: bool) -> tuple[float, int]:
        with self.watches["scoring"]:
            loss = self.state.ranker.score(self._contexts[0], labels, all_wanted)
            self.state.publisher.learn(labels)
            return loss

    def _segment(self, events: Sequence[Event]) -> tuple[Array, Array]:
        with self.watches["ingest"]:
            return intake.segmented_text(events)

    def _affinities(self, labels: Array) -> Array:
        values = np.zeros(len(labels))
        if len(labels):
            rows = labels["source"].copy(), np.maximum(labels["target"], 0)
            pair_affinities(self._blender, *rows, values)
        return values

    def _fold_in(
        self, events: Sequence[Event], rows: Array, text: tuple[Array, Array]
    ) -> intake.Folded:
        with self.watches["ingest"]:
            folded = intake.Folded(self.state, events, rows, text)
            intake.release_departed(self.state)
            recount.recount_when_due(self.state.cliques, self.state.clock.seq)
            self._fit()
        return folded

    def _sample(self, folded: intake.Folded) -> None:
        with self.watches["sampling"]:
            self.state.model.fold_in(folded.tokens, folded.new_ties)

    def _choose(self, events: int) -> Lists:
        with self.watches["scoring"]:
            if self.state.users.touched.count:
                refresh_popular(self._contexts[0])
            return self.state.publisher.choose(events)

    def _fill(
        self,
        lists: Lists,
        events: int,
        outcome: Outcome,
        afterwards: Callable[[], None] | None = None,
    ) -> None:
        state, (context, other_context) = self.state, self._contexts
        share = self.overlap.share if afterwards else 1.0

        def snapshots_then_lists() -> None:
            state.ranker.take_snapshots(context, events)
            state.publisher.fill(lists, context)

        with self.watches["scoring"]:
            index_touched(context)
            self.overlap.together(
                snapshots_then_lists,
                lambda: state.publisher.help_fill(lists, other_context, share),
                events >= _WORTH_SHARING or len(lists.users) > _LISTS_WORTH_SHARING,
                afterwards,
            )
            found, kinds = records.updates(state, lists), 1 + len(state.settings.kinds)
            outcome.popular = found[:kinds]
            outcome.updates += found[kinds:]

    def _fit(self) -> None:
        for scratch in *self._contexts, self._blender:
            scratch.fit()

    def _roll(self, folded: intake.Folded) -> None:
        with self.watches["sampling"]:
            self.state.model.roll(folded.tokens, folded.events)

    def _train(self, growth: float) -> None:
        with self.watches["refits"]:
            self.state.ranker.train(growth)

    def _refit(self, worsened: bool) -> None:
        """When due, or at once if predictions have worsened."""
        if worsened:
            self.state.model.refit_due = self.state.clock.seq
            self.state.ranker.trainer.replay_more()
        with self.watches["refits"]:
            self.state.model.refit_when_due(self.state.clock.seq)
