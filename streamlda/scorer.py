"""The questions about what is predicted. Asking changes nothing."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from typing import Literal

import numpy as np

from streamlda.describing.describer import Describer, Id
from streamlda.errors import InvalidQuestion, InvalidSetting
from streamlda.events import MAX_TEXT_LENGTH
from streamlda.kernels import table
from streamlda.kernels.structs import Array
from streamlda.policy.filters import Where
from streamlda.ranking import actors, drafts, explanation, pairs, scoring
from streamlda.ranking.actors import Actors
from streamlda.ranking.baselines import heuristic_scores
from streamlda.ranking.context import Context
from streamlda.ranking.network import head_of
from streamlda.results import Explanation, Rows, Suggestion
from streamlda.retrieval.candidates import SLOTS
from streamlda.retrieval.drafts import MATCHES
from streamlda.state import State
from streamlda.store.batch import key_of
from streamlda.text.scanning import encoded
from streamlda.topics.affinity import Blender, affinities
from streamlda.topics.inference import Inference

Horizon = Literal["next", "long"]
Asked = tuple[Context, int, int, int]  # with the source's row, their key, and a head

MAX_IDS = 10_000  # in `exclude` or `among`
_RANKED = 2_000  # off the shortlist, a rank is estimated from this many users


class Scorer(Describer):
    """Reads the state, and writes only its own scratch. So any number can be at work at once."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._context = state.new_context()
        self._blender = Blender(state.model.regression)
        self._has_draft = False

    def fitted(self) -> "Scorer":
        """Call when the state may have grown."""
        self._context.fit()
        self._blender.fit()
        return self

    def suggest(
        self,
        user: Id,
        k: int = 20,
        *,
        linked: bool = False,
        kind: str | None = None,
        horizon: Horizon = "next",
        text: str | None = None,
        where: Where | None = None,
        exclude: Iterable[Id] = (),
        among: Iterable[Id] | None = None,
    ) -> Rows[Suggestion]:
        """The `k` likeliest targets of the user's next new link, or with `linked`, next link.

        With a "long" `horizon`, it is any such link of the coming period. `text` is the post that
        will carry the link, or a newcomer's bio. The rules `where`, `exclude` and `among` say who
        may be in the list, and change nobody's score.
        """
        if k < 0:
            raise ValueError(f"k must not be negative, but is {k}")
        asked = self._asked(user, linked, kind, horizon, text)
        with self._under(where, exclude, among) as allowed:
            if allowed is None:
                targets, scores, _ = self._top(asked, min(k, SLOTS))
                if len(targets) == k:
                    return self._suggestions(targets, scores)
                allowed = self._everyone()
            scores = self._scores(asked, allowed)
        best = np.argsort(-scores, kind="stable")[: min(k, np.count_nonzero(scores))]
        return self._suggestions(allowed[best], scores[best])

    def score(
        self,
        user: Id,
        targets: Iterable[Id],
        *,
        linked: bool = False,
        kind: str | None = None,
        horizon: Horizon = "next",
        text: str | None = None,
        where: Where | None = None,
        exclude: Iterable[Id] = (),
        among: Iterable[Id] | None = None,
    ) -> Array:
        """As in `suggest`, for the given targets. One who could not be suggested scores 0."""
        rows = self._rows(targets)
        with self._under(where, exclude, among) as allowed:
            rows = rows if allowed is None else rows * np.isin(rows, allowed)
            return self._scores(self._asked(user, linked, kind, horizon, text), rows)

    def score_pairs(self, sources: Iterable[Id], targets: Iterable[Id]) -> Array:
        """The chance that the stream's next link is each pair, so these compare across sources.

        An unknown id stands for any newcomer. Only a pair that may not be suggested scores 0.
        """
        source_keys, target_keys = _keys(sources), _keys(targets)
        if len(source_keys) != len(target_keys):
            raise InvalidQuestion(
                f"there are {len(source_keys):,} sources but {len(target_keys):,} targets"
            )
        context, _, _, head = self._asked("", True, None, "next", None)
        actors.estimate_total(self._actors)
        order, scores = np.argsort(source_keys), np.zeros(len(source_keys))
        keys = source_keys[order], target_keys[order]
        pairs.scores_of(context, self._actors, head, *keys, order, scores)
        return scores

    def affinity(self, user: Id, targets: Iterable[Id]) -> Array:
        """The topic model's regression value for each target.

        One who may not be shown to the user is taken as unknown, so that nothing is told of them.
        """
        rows = np.maximum(self._shown(user, self._rows(targets), suggesting=False), 0)
        values = np.zeros(len(rows))
        affinities(self._blender, self._state.users.find(user), rows, values)
        return values

    def explain(
        self,
        source: Id,
        target: Id,
        *,
        linked: bool = False,
        kind: str | None = None,
        horizon: Horizon = "next",
        text: str | None = None,
    ) -> Explanation:
        """What the two have in common, and what each group of features adds to the score."""
        pair = self._rows([source, target])
        pair[1:] = self._shown(source, pair[1:], suggesting=False)
        asked = self._asked(source, linked, kind, horizon, text)
        rows = np.maximum(pair, 0)
        baseline, added = explanation.contributions(*asked, int(pair[1]))
        return Explanation(
            source=str(source),
            target=str(target),
            score=float(self._scores(asked, pair[1:])[0]),
            baseline=baseline,
            contributions=added,
            affinity=float(self.affinity(source, [target])[0]),
            topics=self._shared_topics(rows, self._context.matches.draft),
            words=self._shared_words(rows, self._context.matches.draft),
            contacts=self._shared_contacts(source, pair),
        )

    def ranks(
        self,
        source: Id,
        target: Id,
        *,
        linked: bool = False,
        kind: str | None = None,
        horizon: Horizon = "next",
        text: str | None = None,
    ) -> dict[str, float]:
        """The target's rank among everyone, ties averaged, by the engine and by each heuristic."""
        state, asked = self._state, self._asked(source, linked, kind, horizon, text)
        eligible, row = np.zeros(len(state.users.keys), np.bool_), state.users.find(target)
        scoring.mark_eligible(*asked, eligible)
        if not eligible[row]:
            return {}
        best, _, shortlisted = self._top(asked, self._context.shortlist + MATCHES * bool(text))
        shortlist = best[:shortlisted]
        others = np.flatnonzero(eligible)
        others = others[~np.isin(others, [row, *shortlist])]
        sample = others[:: len(others) // _RANKED + 1] if row not in shortlist else others[:0]
        scores = self._scores(asked, np.r_[row, shortlist, sample].astype(np.int32))
        own, listed, sampled = np.split(scores, [1, 1 + len(shortlist)])
        ahead = _ahead(listed, own[0]) - (row in shortlist) / 2
        found = {
            "streamlda": 1 + ahead + _ahead(sampled, own[0]) * len(others) / max(len(sample), 1)
        }
        for name, rival in heuristic_scores(state.features, asked[1]).items():
            found[name] = 0.5 + _ahead(rival[eligible], rival[row])
        return found

    def published(self, user: Id, kind: str | None = None) -> list[str]:
        """The targets of the last list that was sent for the user, less any since ruled out."""
        size, row = self._settings.list_size, self._state.users.find(user)
        start = self._list_number(kind) * size
        return self._allowed(user, self._state.publisher.published.lists[row, start : start + size])

    def _asked(
        self, user: Id, linked: bool, kind: str | None, horizon: Horizon, text: str | None
    ) -> Asked:
        if horizon not in ("next", "long"):
            raise InvalidQuestion(f"horizon must be 'next' or 'long', but is {horizon!r:.40}")
        is_long = horizon == "long" or bool(self._state.ranker.periods.are_coarse)
        key, head = key_of(user), head_of(self._list_number(kind), bool(linked), is_long)
        source = table.find(self._state.users.table, key)
        self._read_draft("" if text is None else text, source)
        return self._context, source, key, head

    def _read_draft(self, text: str, author: int) -> None:
        if not isinstance(text, str):
            raise InvalidQuestion(f"`text` should be a string, but is {text!r:.40}")
        if len(text) > MAX_TEXT_LENGTH:
            raise InvalidQuestion(f"`text` has more than {MAX_TEXT_LENGTH:,} characters")
        if text or self._has_draft:
            drafts.read(self._context, self._inference, encoded(text), author)
        self._has_draft = bool(text)

    @cached_property
    def _inference(self) -> Inference:
        return Inference(self._state.tokens, self._state.model.priors)

    @cached_property
    def _actors(self) -> Actors:
        ranker = self._state.ranker
        return Actors(self._state.features, ranker.network.gains, ranker.next_actor, actors.ASKING)

    @contextmanager
    def _under(
        self, where: Where | None, exclude: Iterable[Id], among: Iterable[Id] | None
    ) -> Iterator[Array | None]:
        """Turns the filter on, if there are rules. Gives the rows of `among`."""
        allowed = None if among is None else np.unique(self._bounded_rows(among, "among"))
        if where is None and isinstance(exclude, tuple) and not exclude:
            yield allowed
        else:
            excluded = self._bounded_rows(exclude, "exclude")
            self._context.filter.require(
                {} if where is None else where, self._directory.attributes, excluded
            )
            yield allowed
            self._context.filter.clear(excluded)

    def _bounded_rows(self, users: Iterable[Id], rule: str) -> Array:
        if isinstance(users, str | bytes) or not isinstance(users, Iterable):
            raise InvalidQuestion(f"`{rule}` should be several ids, but is {users!r:.40}")
        rows = self._rows(islice(users, MAX_IDS + 1))
        if len(rows) > MAX_IDS:
            raise InvalidQuestion(f"`{rule}` has more than {MAX_IDS:,} ids")
        return rows

    def _top(self, asked: Asked, most: int) -> tuple[Array, Array, int]:
        targets, scores = np.zeros(most, np.int32), np.zeros(most)
        count, shortlisted = scoring.top(*asked, targets, scores)
        return targets[:count], scores[:count], shortlisted

    def _scores(self, asked: Asked, targets: Array) -> Array:
        scores = np.zeros(len(targets))
        scoring.scores_of(*asked, targets, scores)
        return scores

    def _list_number(self, kind: str | None) -> int:
        if kind is not None and kind not in self._settings.kinds:
            predicted = ", ".join(self._settings.kinds) or "none"
            raise InvalidSetting(
                f"kind {kind!r} is not predicted: add it to the setting `kinds` (--kinds), "
                f"which now names {predicted}"
            )
        return 0 if kind is None else 1 + self._settings.kinds.index(kind)

    def _suggestions(self, targets: Array, scores: Array) -> Rows[Suggestion]:
        return Rows(map(Suggestion, self._state.names(targets), scores.tolist()), Suggestion)


def _keys(users: Iterable[Id]) -> Array:
    if isinstance(users, str):
        raise TypeError(f"expected several ids, such as [{users!r}], but got one string")
    return np.fromiter(map(key_of, users), np.int64)


def _ahead(scores: Array, own: float) -> float:
    """How many are higher, with a tie counting half."""
    return float(np.count_nonzero(scores > own) + np.count_nonzero(scores == own) / 2)
