"""Everything that can be asked of an engine. Asking changes nothing."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, compress, islice
from typing import Literal

import numpy as np

from streamlda.errors import InvalidQuestion, InvalidSetting
from streamlda.graph import ties
from streamlda.graph.recount import current_labels
from streamlda.kernels import table
from streamlda.kernels.linked_lists import LENGTH
from streamlda.kernels.structs import Array
from streamlda.policy import rules
from streamlda.policy.filters import Where
from streamlda.ranking import explanation, scoring
from streamlda.ranking.baselines import heuristic_scores
from streamlda.ranking.context import Context
from streamlda.ranking.network import head_of
from streamlda.results import Explanation, Profile, Suggestion, Tie, Topic
from streamlda.retrieval.candidates import SLOTS
from streamlda.state import State
from streamlda.store.batch import key_of
from streamlda.topics.affinity import Blender, affinities
from streamlda.topics.profiles import ONE

Id = str | int
Horizon = Literal["next", "long"]
Asked = tuple[Context, int, int, int]  # with the source's row, their key, and a head

MAX_IDS = 10_000  # in `exclude` or `among`
_RANKED = 2_000  # off the shortlist, a rank is estimated from this many users
_LEAST_SHARED = 0.02  # of both users' text, for a topic to be given as a reason


class Scorer:
    """Reads the state, and writes only its own scratch. So any number can be at work at once."""

    def __init__(self, state: State) -> None:
        self._state, self._directory, self._settings = state, state.directory, state.settings
        self._context = state.new_context()
        self._blender = Blender(state.model.regression)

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
        where: Where | None = None,
        exclude: Iterable[Id] = (),
        among: Iterable[Id] | None = None,
    ) -> list[Suggestion]:
        """The `k` likeliest targets of the user's next new link, or with `linked`, next link.

        With a "long" `horizon`, it is any such link of the coming period. The rules `where`,
        `exclude` and `among` say who may be in the list, and change nobody's score.
        """
        if k < 0:
            raise ValueError(f"k must not be negative, but is {k}")
        asked = self._asked(user, linked, kind, horizon)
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
        where: Where | None = None,
        exclude: Iterable[Id] = (),
        among: Iterable[Id] | None = None,
    ) -> Array:
        """As in `suggest`, for the given targets. One who could not be suggested scores 0."""
        rows = self._rows(targets)
        with self._under(where, exclude, among) as allowed:
            rows = rows if allowed is None else rows * np.isin(rows, allowed)
            return self._scores(self._asked(user, linked, kind, horizon), rows)

    def affinity(self, user: Id, targets: Iterable[Id]) -> Array:
        """The topic model's regression value for each target.

        One who may not be shown to the user is taken as unknown, so that nothing is told of them.
        """
        rows = self._shown(user, self._rows(targets), suggesting=False)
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
    ) -> Explanation:
        """What the two have in common, and what each group of features adds to the score."""
        state, pair = self._state, self._rows([source, target])
        pair[1:] = self._shown(source, pair[1:], suggesting=False)
        asked = self._asked(source, linked, kind, horizon)
        baseline, added = explanation.contributions(*asked, int(pair[1]))
        shares = (state.model.profiles.topics[pair].min(axis=0) / ONE) ** 2
        leading = [
            int(number) for number in np.argsort(-shares)[:3] if shares[number] > _LEAST_SHARED
        ]
        topics = self.topics(6) if leading else []
        mine, theirs = (self._words(user) for user in pair)
        words = sorted(mine.keys() & theirs, key=lambda word: (-mine[word] * theirs[word], word))
        return Explanation(
            source=str(source),
            target=str(target),
            score=float(self._scores(asked, pair[1:])[0]),
            baseline=baseline,
            contributions=added,
            affinity=float(self.affinity(source, [target])[0]),
            topics=[
                Topic(number, float(shares[number]), topics[number].words) for number in leading
            ],
            words=words[:10],
            contacts=self._allowed(source, self._shared_contacts(*pair.tolist()))[:10],
        )

    def ranks(
        self,
        source: Id,
        target: Id,
        *,
        linked: bool = False,
        kind: str | None = None,
        horizon: Horizon = "next",
    ) -> dict[str, float]:
        """The target's rank among everyone, ties averaged, by the engine and by each heuristic."""
        state, asked = self._state, self._asked(source, linked, kind, horizon)
        eligible, row = np.zeros(len(state.users.keys), np.bool_), state.users.find(target)
        scoring.mark_eligible(*asked, eligible)
        if not eligible[row]:
            return {}
        best, _, shortlisted = self._top(asked, self._context.shortlist)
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

    def topics(self, words: int = 10) -> list[Topic]:
        """Every topic, by number, with its most telling words."""
        return self._state.model.describe(words)

    def users(self, items: bool = True) -> list[str]:
        """Every id; or without `items`, only the people."""
        sorts, names = self._state.policy.sorts, self._directory.names
        is_wanted = (sorts.items >> sorts.of_user.astype(np.int64) & 1 == 0) | items
        return list(filter(None, compress(names, is_wanted.tolist())))

    def knows(self, user: Id) -> bool:
        return self._state.users.find(user) != 0

    def may_show(self, user: Id, to: Id = "") -> bool:
        """Whether the user is known, has not opted out, and is in no block with the reader."""
        return bool(self._allowed(to, self._rows([user]), suggesting=False))

    def handle(self, user: Id) -> str | None:
        return self._directory.handles.get(self._state.users.find(user))

    def find(self, text: str, limit: int = 10) -> list[str]:
        """Users whose id or handle holds `text` in any letter case, exact matches first.

        Those who have opted out are never found.
        """
        names, handles, wanted = self._directory.names, self._directory.handles, text.casefold()
        exact = [text] * self.knows(text)
        exact += [names[user] for user, handle in handles.items() if handle.casefold() == wanted]
        partly = (
            name
            for user, name in enumerate(names)
            if name and (wanted in name.casefold() or wanted in handles.get(user, "").casefold())
        )
        shown = filter(self.may_show, chain(exact, partly))
        return list(dict.fromkeys(islice(shown, limit + len(exact))))[:limit]

    def author(self, post: Id) -> str | None:
        posts = self._state.posts
        author = posts.rows["author"][table.find(posts.ids.table, key_of(post))]
        return self._directory.names[author] if author else None

    def profile(self, user: Id) -> Profile | None:
        state, row = self._state, self._state.users.find(user)
        if not row:
            return None
        clique = state.tokens.counts.clique_of[row]
        members, named = state.cliques.members, partial(self._allowed, user, suggesting=False)
        return Profile(
            user=str(user),
            handle=self.handle(user),
            posts=int(state.posts.by_author.ends[row, LENGTH]),
            topics=(
                (state.model.profiles.topics[row, : self._settings.topics] / ONE) ** 2
            ).tolist(),
            words=list(self._words(row))[:20],
            out_degree=int(state.ties.outgoing.ends[row, LENGTH]),
            in_degree=int(state.ties.incoming.ends[row, LENGTH]),
            links_to=named(state.ties.targets[row]["user"]),
            linked_from=named(state.ties.sources[row]["user"]),
            clique_size=max(int(members.ends[clique, LENGTH]), 1),
            clique=named(list(islice(members.walk(clique), 50)) or [row]),
        )

    def ties(self) -> Iterator[Tie]:
        """As they are now, whatever is learned while they are gone through."""
        names, bits = self._directory.names.copy(), self._directory.kinds.copy()
        rows = self._state.ties.rows
        held = rows[rows["source"] != 0][["source", "target", "links", "kinds"]]
        return (
            Tie(names[source], names[target], links, [k for k in bits if kinds >> bits[k] & 1])
            for source, target, links, kinds in held.tolist()
        )

    def tied(self, source: Id, target: Id, kind: str | None = None) -> bool:
        tie = ties.find(self._state.ties, *self._rows([source, target]).tolist())
        kinds, known = int(self._state.ties.rows["kinds"][tie]), self._directory.kinds
        return bool(kinds if kind is None else kind in known and kinds >> known[kind] & 1)

    def cliques(self) -> list[list[str]]:
        """The strongly connected components of two or more, largest first."""
        labels = current_labels(self._state.cliques)
        found: dict[int, list[str]] = {}
        for user in np.flatnonzero(labels).tolist():
            found.setdefault(labels[user], []).append(self._directory.names[user])
        return sorted((each for each in found.values() if len(each) > 1), key=len, reverse=True)

    def published(self, user: Id, kind: str | None = None) -> list[str]:
        """The targets of the last list that was sent for the user, less any since ruled out."""
        size, row = self._settings.list_size, self._state.users.find(user)
        start = self._list_number(kind) * size
        return self._allowed(user, self._state.publisher.published.lists[row, start : start + size])

    def _asked(self, user: Id, linked: bool, kind: str | None, horizon: Horizon) -> Asked:
        if horizon not in ("next", "long"):
            raise InvalidQuestion(f"horizon must be 'next' or 'long', but is {horizon!r:.40}")
        key, head = key_of(user), head_of(self._list_number(kind), bool(linked), horizon == "long")
        return self._context, table.find(self._state.users.table, key), key, head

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

    def _suggestions(self, targets: Array, scores: Array) -> list[Suggestion]:
        names = self._directory.names
        return list(map(Suggestion, [names[each] for each in targets.tolist()], scores.tolist()))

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

    def _rows(self, users: Iterable[Id]) -> Array:
        if isinstance(users, str):
            raise TypeError(f"expected several ids, such as [{users!r}], but got one string")
        return np.fromiter(map(self._state.users.find, users), np.int32)

    def _everyone(self) -> Array:
        return np.flatnonzero(self._state.users.keys).astype(np.int32)

    def _shown(self, reader: Id, rows: Array | list[int], suggesting: bool) -> Array:
        """With 0 for each whom the policy keeps from being suggested, or named, to the reader."""
        users = np.array(rows, np.int32)
        rules.screen(self._state.policy, key_of(reader), users, suggesting)
        return users

    def _allowed(self, reader: Id, rows: Array | list[int], suggesting: bool = True) -> list[str]:
        shown = self._shown(reader, rows, suggesting).tolist()
        return [self._directory.names[user] for user in shown if user]

    def _words(self, row: int) -> dict[str, int]:
        profiles, spelling = self._state.model.profiles, self._state.vocabulary.spelling
        weighted = zip(profiles.words[row].tolist(), profiles.weights[row].tolist(), strict=True)
        return {spelling(word): weight for word, weight in weighted if word}

    def _shared_contacts(self, *pair: int) -> list[int]:
        graph = self._state.ties
        latest = {
            int(user): None
            for end in pair
            for side in (graph.targets, graph.sources)
            for user in side[end]["user"]
        }
        return [
            user
            for user in latest
            if all(ties.find(graph, end, user) or ties.find(graph, user, end) for end in pair)
        ]


def _ahead(scores: Array, own: float) -> float:
    """How many are higher, with a tie counting half."""
    return float(np.count_nonzero(scores > own) + np.count_nonzero(scores == own) / 2)
