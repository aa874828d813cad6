"""Who and what is known: users, ties, cliques and topics, and what two users have in common."""

import operator
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, compress, islice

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
            words=own_words(state.tokens, row, _PROFILE_WORDS),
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

    def _rows(self, users: Iterable[Id]) -> Array:
        if isinstance(users, str):
            raise TypeError(f"expected several ids, such as [{users!r}], but got one string")
        return np.fromiter(map(self._state.users.find, users), np.int32)

    def _shown(self, reader: Id, rows: Array | list[int], suggesting: bool) -> Array:
        """With 0 for each whom the policy keeps from being suggested, or named, to the reader."""
        users = np.array(rows, np.int32)
        rules.screen(self._state.policy, key_of(reader), users, suggesting)
        return users

    def _allowed(self, reader: Id, rows: Array | list[int], suggesting: bool = True) -> list[str]:
        shown = self._shown(reader, rows, suggesting).tolist()
        return [self._directory.names[user] for user in shown if user]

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
        latest = {
            int(user): None
            for end in ends
            for side in (graph.targets, graph.sources)
            for user in side[end]["user"]
        }
        shared = [
            user
            for user in latest
            if all(ties.find(graph, end, user) or ties.find(graph, user, end) for end in ends)
        ]
        return self._allowed(reader, shared)[:_REASONS]
