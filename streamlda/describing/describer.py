"""Who and what is known: users, ties, cliques and topics, and what two users have in common."""

import operator
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice

import numpy as np

from streamlda.describing.searching import matches
from streamlda.describing.words import draft_words, own_words, shared_words
from streamlda.errors import InvalidQuestion
from streamlda.features.draft import Draft
from streamlda.graph import ties
from streamlda.graph.recount import current_labels
from streamlda.kernels import table
from streamlda.kernels.linked_lists import LENGTH
from streamlda.kernels.structs import Array
from streamlda.policy import rules
from streamlda.results import Groups, Profile, Rows, Tie, Topic
from streamlda.state import State
from streamlda.store.batch import key_of
from streamlda.topics.profiles import ONE

Id = str | int

_PROFILE_WORDS = 20
_TIES_AT_ONCE = 10_000  # that become Python objects
_REASONS, _SHARED_TOPICS, _WORDS_PER_TOPIC = 10, 3, 6  # as many as a reader takes in
_LEAST_SHARED = 0.02  # of both users' text, for a topic to be given as a reason


def whole_number(count: int, name: str) -> int:
    """Compiled code trusts the sizes that it is given, so every count asked for comes by here."""
    try:
        count = operator.index(count)
    except TypeError:
        raise InvalidQuestion(f"{name} must be a whole number, but is {count!r:.40}") from None
    if count < 0:
        raise InvalidQuestion(f"{name} must not be negative, but is {count}")
    return count


def shown_rows(state: State, reader: Id = "") -> Array:
    """The rows of all who may be named to the reader, or to anyone."""
    users = np.flatnonzero(state.users.keys).astype(np.int32)
    rules.screen(state.policy, key_of(reader), users, False)
    return np.asarray(users[users != 0])


class Describer:
    """Reads the state, and writes nothing."""

    def __init__(self, state: State) -> None:
        self._state, self._directory, self._settings = state, state.directory, state.settings

    def topics(self, words: int = 10) -> Rows[Topic]:
        """Every topic, by number, with its most telling words."""
        words = min(whole_number(words, "words"), len(self._state.vocabulary.slab))
        return Rows(self._state.model.describe(words))

    def users(self, items: bool = True, dormant: bool = True) -> list[str]:
        """Every id; or without `items`, only the people; or without `dormant`, only the active."""
        state, users = self._state, self._everyone(dormant)
        sorts, kept = state.policy.sorts, state.users.dormant.rows["sort"]
        own = np.r_[sorts.of_user[users[users > 0]], kept[-users[users < 0]]].astype(np.int64)
        return state.names(users[(sorts.items >> own & 1 == 0) | items])

    def knows(self, user: Id) -> bool:
        return self._state.users.number(user) != 0

    def may_show(self, user: Id, to: Id = "") -> bool:
        """Whether the user is known, has not opted out, and is in no block with the reader."""
        return bool(self._allowed(to, self._rows([user]), suggesting=False))

    def handle(self, user: Id) -> str | None:
        if (number := self._state.users.number(user)) < 0:
            return self._state.users.dormant.read(np.array([-number], np.int32))[0][1]
        return self._directory.handles.get(number)

    def find(self, text: str, limit: int = 10) -> list[str]:
        """Users whose id or handle holds `text` in any case or accents, the closest first.

        Those who have opted out are never found.
        """
        limit = whole_number(limit, "limit")
        found = dict.fromkeys(chain([text] * self.knows(text), matches(self._directory, text)))
        return list(islice(filter(self.may_show, found), limit))

    def handles(self, users: Iterable[Id] | None = None) -> dict[str, str]:
        """By id, for those of the users, or of everyone, who have one."""
        if users is not None:
            return {str(user): handle for user in users if (handle := self.handle(user))}
        names = self._directory.names
        return {names[user]: handle for user, handle in self._directory.handles.items()}

    def author(self, post: Id) -> str | None:
        posts = self._state.posts
        author = posts.rows["author"][table.find(posts.ids.table, key_of(post))]
        return self._directory.names[author] if author else None

    def profile(self, user: Id) -> Profile | None:
        state, number = self._state, self._state.users.number(user)
        if not number:
            return None
        row = max(number, 0)
        clique = state.tokens.counts.clique_of[row]
        members, named = state.cliques.members, partial(self._allowed, user, suggesting=False)
        return Profile(
            user=str(user),
            handle=self.handle(user),
            posts=int(state.posts.by_author.ends[row, LENGTH]),
            topics=(
                (state.model.profiles.topics[row, : self._settings.topics] / ONE) ** 2
            ).tolist(),
            words=own_words(state.tokens, row, _PROFILE_WORDS),
            out_degree=state.ties.degree(number, ties.OUT),
            in_degree=state.ties.degree(number, ties.IN),
            links_to=named(state.ties.contacts(number, ties.OUT)),
            linked_from=named(state.ties.contacts(number, ties.IN)),
            clique_size=max(int(members.ends[clique, LENGTH]), 1),
            clique=named(list(islice(members.walk(clique), 50)) or [number]),
        )

    def ties(self) -> Iterator[Tie]:
        """As they are now, whatever is learned while they are gone through."""
        held, bits = self._state.ties.copy(), self._directory.kinds.copy()
        users = self._everyone()
        names = dict(zip(users.tolist(), self._state.names(users), strict=True))
        return (
            Tie(names[source], names[target], links, [k for k in bits if kinds >> bits[k] & 1])
            for start in range(0, len(held), _TIES_AT_ONCE)
            for source, target, links, kinds in held[start : start + _TIES_AT_ONCE].tolist()
        )

    def tied(self, source: Id, target: Id, kind: str | None = None) -> bool:
        kinds = ties.kinds_between(self._state.ties, *self._rows([source, target]).tolist())
        known = self._directory.kinds
        return bool(kinds if kind is None else kind in known and kinds >> known[kind] & 1)

    def tie(self, source: Id, target: Id) -> Tie | None:
        graph, bits = self._state.ties, self._directory.kinds
        row = graph.rows[ties.find(graph, *map(self._state.users.find, (source, target)))]
        kinds = [kind for kind in bits if row["kinds"] >> bits[kind] & 1]
        return Tie(str(source), str(target), int(row["links"]), kinds) if kinds else None

    def cliques(self) -> Groups:
        """The strongly connected components of two or more, largest first."""
        labels = current_labels(self._state.cliques)
        found: dict[int, list[str]] = {}
        for user in np.flatnonzero(labels).tolist():
            found.setdefault(labels[user], []).append(self._directory.names[user])
        several = (each for each in found.values() if len(each) > 1)
        return Groups(sorted(several, key=len, reverse=True))

    def _everyone(self, dormant: bool = True) -> Array:
        active = np.flatnonzero(self._state.users.keys).astype(np.int32)
        return np.append(active, -self._state.users.dormant.asleep()) if dormant else active

    def _rows(self, users: Iterable[Id]) -> Array:
        """Their numbers, which are negative for the dormant."""
        if isinstance(users, str):
            raise TypeError(f"expected several ids, such as [{users!r}], but got one string")
        return np.fromiter(map(self._state.users.number, users), np.int32)

    def _shown(self, reader: Id, rows: Array | list[int], suggesting: bool) -> Array:
        """With 0 for each whom the policy keeps from being suggested, or named, to the reader."""
        users = np.array(rows, np.int32)
        rules.screen(self._state.policy, key_of(reader), users, suggesting)
        return users

    def _allowed(self, reader: Id, rows: Array | list[int], suggesting: bool = True) -> list[str]:
        shown = self._shown(reader, rows, suggesting)
        return self._state.names(shown[shown != 0])

    def _shared_topics(self, pair: Array, draft: Draft) -> list[Topic]:
        """A draft, if there is one, stands for the first of the pair."""
        mine, theirs = self._state.model.profiles.topics[pair] / ONE
        shares = np.minimum(draft.topics if draft.count else mine, theirs) ** 2
        leading = np.argsort(-shares)[:_SHARED_TOPICS]
        leading = leading[shares[leading] > _LEAST_SHARED].tolist()
        topics = self._state.model.describe(_WORDS_PER_TOPIC) if leading else []
        return [Topic(number, float(shares[number]), topics[number].words) for number in leading]

    def _shared_words(self, pair: Array, draft: Draft) -> list[str]:
        if draft.count:
            return draft_words(self._state.tokens, draft.words[: draft.count], pair[1], _REASONS)
        return shared_words(self._state.tokens, int(pair[0]), int(pair[1]), _REASONS)

    def _shared_contacts(self, reader: Id, pair: Array) -> list[str]:
        graph, ends = self._state.ties, pair.tolist()
        sides = ties.OUT, ties.IN
        latest = {user: None for end in ends for way in sides for user in graph.contacts(end, way)}
        kinds = partial(ties.kinds_between, graph)
        shared = [one for one in latest if all(kinds(end, one) or kinds(one, end) for end in ends)]
        return self._allowed(reader, shared)[:_REASONS]
