"""Everything that the engine knows, as one struct that compiled code can be handed."""

from collections.abc import Iterable

import numpy as np
from msgspec.structs import replace

from streamlda.dormant import footprint
from streamlda.dormant.adjacency import MOST_IDS
from streamlda.features.store import FeatureStore
from streamlda.graph.cliques import Cliques
from streamlda.graph.ties import ANY_KIND, Ties
from streamlda.kernels.structs import Array, Struct, zeros
from streamlda.policy.rules import Policy
from streamlda.publishing.publisher import Publisher
from streamlda.ranking.context import Context
from streamlda.ranking.ranker import Ranker
from streamlda.refusals import is_follow
from streamlda.results import Stats
from streamlda.retrieval.indexes import Indexes
from streamlda.settings import Settings
from streamlda.sizing import BUDGETS, share_out
from streamlda.store.batch import FORGOTTEN, REDELIVERED, SELF_LINK, UNKNOWN_TARGET_POST
from streamlda.store.clock import Clock
from streamlda.store.directory import Directory
from streamlda.store.links import Links
from streamlda.store.posts import Posts
from streamlda.store.tokens import CHUNK, Tokens
from streamlda.store.users import Users
from streamlda.text.languages import Languages
from streamlda.text.vocabulary import MAX_POST_TOKENS, Vocabulary
from streamlda.topics.model import TopicModel

_KEY_BYTES = 27  # a hash table's 12-byte slots are between a third and two thirds full
_NAME_BYTES = 72  # a short Python string, and its place in a list
_SPARE_IDS = 1000  # of links, that the erasures of one step may remember
_IGNORED = {
    "redelivered": REDELIVERED,
    "self_link": SELF_LINK,
    "unknown_target_post": UNKNOWN_TARGET_POST,
    "forgotten": FORGOTTEN,
}


class State(Struct):
    def __init__(self, settings: Settings, directory: Directory) -> None:
        self.settings, self.directory = settings, directory
        kinds = directory.number_kinds([*settings.kinds, settings.model_kind, *settings.mutual])
        modelled = ANY_KIND if settings.model_kind is None else 1 << kinds[settings.model_kind]
        self.clock = Clock()
        self.users = Users()
        languages = Languages(self.users.slab, settings.stop_words, not settings.keep_stop_words)
        self.vocabulary = Vocabulary(languages)
        self.tokens = Tokens(self.users, self.vocabulary, settings.topics)
        self.posts = Posts(self.users, self.tokens)
        self.ties = Ties(self.users, modelled)
        self.links = Links(self.users.slab, self.ties.slab, self.posts.ids.slab)
        self.cliques = Cliques(self.users.slab, self.ties, self.tokens.counts)
        self.model = TopicModel(settings, self.users, self.tokens, self.ties)
        self.features = FeatureStore(self.clock, self.users, self.model.regression, settings.seed)
        self.indexes = Indexes(self.features)
        predicted = [kinds[kind] for kind in settings.kinds]
        self.policy = Policy(self.users, self.clock, predicted)
        self.ranker = Ranker(settings, predicted, self.features)
        matched = [directory.column_of(name) for name in settings.match]
        self.publisher = Publisher(
            settings, self.features, self.policy, self.ranker.periods, matched
        )
        self.name_kinds(kinds)
        self.freeze(settings.freeze)

        budgets, self.dormant_bytes = share_out(settings, self.bytes_each())
        self.budgets = np.array(list(budgets.values()))
        self.erased = 0  # vertices, to keep within those bytes
        self.spare_ids = 0
        self.expired = zeros(len(BUDGETS), np.int64)
        self.hogs = zeros(len(BUDGETS) + 1, np.int32)  # who holds most of each; then of ties in
        self.statuses = zeros(FORGOTTEN + 1, np.int64)  # events, by what became of them

        self.users.slab.expect(budgets["users"])
        self.vocabulary.slab.expect(budgets["words"] + 100_000)
        self.tokens.slab.expect(budgets["tokens"] // CHUNK + budgets["posts"])
        self.posts.ids.slab.expect(budgets["posts"] * 5 // 4)
        self.links.ids.slab.expect(budgets["links"] * 5 // 4)
        self.ties.slab.expect(budgets["ties"])
        self.ties.dormant.expect(self.dormant_bytes)

    def bytes_each(self) -> dict[str, float]:
        """For each thing in the active tier, by its budget's name."""
        chunk = self.tokens.slab.row_bytes
        return {
            "users": self.users.slab.row_bytes + _KEY_BYTES + _NAME_BYTES,
            "words": self.vocabulary.slab.row_bytes + _KEY_BYTES,
            "tokens": chunk / CHUNK,
            "posts": self.posts.ids.slab.row_bytes + _KEY_BYTES + chunk / 2,
            "links": self.links.ids.slab.row_bytes + _KEY_BYTES,
            "ties": self.ties.slab.row_bytes + _KEY_BYTES,
        }

    def names(self, users: Array) -> list[str]:
        """The ids of users of either tier, by their numbers."""
        names, numbers = self.directory.names, users.tolist()
        if not self.users.dormant.table.size:
            return list(map(names.__getitem__, numbers))
        dormant = iter(self.users.dormant.read(-users[users < 0]))
        return [names[user] if user >= 0 else next(dormant)[0] for user in numbers]

    def stats(self, seconds: dict[str, float]) -> Stats:
        users, words = len(self.users.slab), len(self.vocabulary.slab)
        others = self.posts.ids.slab, self.links.ids.slab, self.ties.slab
        held = [users, words, self.tokens.total, *map(len, others)]
        return Stats(
            seq=self.clock.seq,
            time=self.clock.time,
            held=dict(zip(BUDGETS, held, strict=True)),
            budgets=dict(zip(BUDGETS, self.budgets.tolist(), strict=True)),
            expired=dict(zip(BUDGETS, self.expired.tolist(), strict=True)),
            dormant={
                "users": len(self.users.dormant.slab),
                "ties": self.ties.dormant.outgoing.count,
                "links": self.ties.dormant.links.count,
                "bytes": footprint.bytes_with(self.ties.dormant, 0, 0),
                "most_bytes": self.dormant_bytes,
                "erased": self.erased,
            },
            ignored={cause: int(self.statuses[status]) for cause, status in _IGNORED.items()},
            refits=self.model.refits,
            drifts=self.ranker.drift.alarms,
            memory_bytes=sum(array.nbytes for array in self.arrays().values()),
            seconds=seconds,
        )

    def name_kinds(self, kinds: dict[str, int]) -> None:
        """Take on the bit of each kind of link."""
        self.directory.kinds = kinds
        self.policy.follows = _bits(bit for kind, bit in kinds.items() if is_follow(kind))
        self.ties.mutual_kinds = _bits(kinds[kind] for kind in self.settings.mutual)

    def freeze(self, frozen: bool) -> None:
        self.settings = replace(self.settings, freeze=frozen)
        self.ranker.learns = self.features.post_outcomes.learns = not frozen

    def new_context(self) -> Context:
        return Context(self.settings, self.indexes, self.policy, self.ranker.network)

    def reserve(self, events: int, text_bytes: int) -> None:
        """Make room for the most that one step could add, as compiled code cannot."""
        tokens = min(text_bytes // 3 + events, events * MAX_POST_TOKENS)
        self.users.reserve(2 * events)
        for part in self.vocabulary.slab, self.vocabulary.table:
            part.reserve(tokens)
        self.tokens.slab.reserve(tokens // CHUNK + events)
        self.tokens.counts.cliques.reserve(16 + events)
        events *= 2 if self.ties.mutual_kinds else 1
        self.policy.reserve(events)
        for each in self.posts.ids, self.links.ids, self.ties.slab, self.ties.table:
            each.reserve(events)
        if self.ties.dormant.source_of.size:  # a tie wakes with its links
            self.spare_ids = _SPARE_IDS
            self.links.ids.reserve(events * (1 + MOST_IDS) + _SPARE_IDS)


def _bits(numbers: Iterable[int]) -> int:
    return int((1 << np.fromiter(numbers, np.int64)).sum())
