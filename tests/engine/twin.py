"""A slow, obvious twin of the store, and a recount of the engine's arrays."""

from collections import Counter
from itertools import islice

import networkx
import numpy as np

from streamlda.dormant.adjacency import LATEST
from streamlda.graph.ties import CONTACTS
from streamlda.kernels import table
from streamlda.kernels.linked_lists import LENGTH
from streamlda.kernels.slabs import FREE, Slab
from streamlda.persistence.file import raw_bytes


class Twin:
    """Holds everything, in lists and dicts. Times must rise, except on a redelivery."""

    def __init__(self):
        self.users, self.hidden, self.deleted, self.seen = set(), set(), set(), set()
        self.posts, self.blocks, self.links, self.at = {}, {}, [], {}
        self.now, self.erased, self.forgotten_at = 0, set(), {}
        self.dismissed, self.consent_at, self.wished_at = set(), {}, {}

    def learn(self, events):
        for event in events:
            self.now = max(self.now, event["time"])
            getattr(self, f"_{event['type']}")(event)

    def ties(self):
        found = {}
        for link in self.links:
            count, kinds = found.get(link["pair"], (0, set()))
            found[link["pair"]] = count + 1, kinds | {link["kind"]}
        return found

    def word_counts(self):
        return Counter(word for post in self.posts.values() for word in post["text"].split())

    def may_suggest(self, source, target):
        blocked = {source, target} in self.blocks.values()
        return (
            target in self.users - self.hidden - {source}
            and not blocked
            and (source, target) not in self.dismissed
        )

    def _post(self, post):
        id = post["id"] or object()
        held = self.posts.get(id)
        stale = held and (held["text"] == post["text"] or post["time"] < held["time"])
        if ("post", id) not in self.deleted and not stale and self._is_after(post, "author"):
            self.erased.discard(post["author"])
            self.posts[id] = post
            self.users.add(post["author"])

    def _link(self, link):
        target = link["target"] or self.posts.get(link["target_post"], {}).get("author")
        id = link.get("id") or (str(link) if "post" in link else object())
        gone = {("link", id), ("post", link.get("post"))} & self.deleted
        pair = link["source"], target
        if ("link", id) in self.deleted and id not in self.seen:
            self.seen.add(id)
            self._unfollowed({**link, "pair": pair}, link["time"])
        if target in (None, link["source"]) or gone or id in self.seen:
            return
        self.seen.add(id)
        is_current = self._is_after(link, "source") and link["time"] > self._forgotten(target)
        if is_current and target not in self.erased:
            self.links.append({**link, "id": id, "pair": pair})
            self.at[pair] = self.now
            self.users.update(pair)
            self.erased.discard(link["source"])
            if pair in self.dismissed and link["time"] > self.wished_at[pair]:
                self.dismissed.remove(pair)
                self.wished_at[pair] = link["time"]

    def _forgotten(self, user):
        return self.forgotten_at.get(user, -1)

    def _is_after(self, event, field):
        return event["time"] > self._forgotten(event[field])

    def _admit(self, event, field):
        if self._is_after(event, field) and event[field] not in self.erased:
            self.users.add(event[field])

    def _dismiss(self, pair, time):
        if time >= self.wished_at.get(pair, -1):
            self.dismissed.add(pair)
            self.wished_at[pair] = time

    def _unfollowed(self, link, time):
        if link["kind"] == "follow" and "follow" not in self.ties().get(link["pair"], (0, ()))[1]:
            self._dismiss(link["pair"], time)

    def _unlink(self, unlink):
        pair, before = (unlink["source"], unlink["target"]), len(self.links)
        if str(unlink) in self.seen and pair in self.ties() and unlink["time"] < self.at[pair]:
            return
        self._dismiss(pair, unlink["time"])
        self._drop_links(lambda link: (link["pair"], link["kind"]) == (pair, unlink["kind"]))
        if len(self.links) < before:
            self.seen.add(str(unlink))

    def _block(self, block):
        pair = {block["source"], block["target"]}
        if len(pair) == 2 and ("block", block["id"]) not in self.deleted:
            for field in () if block["id"] in self.blocks else ("source", "target"):
                self._admit(block, field)
            self.blocks[block["id"]] = pair

    def _delete(self, delete):
        of, id = delete["of"], delete["id"]
        self.deleted.add((of, id))
        {"post": self.posts, "block": self.blocks}.get(of, {}).pop(id, None)
        retracted = [link for link in self.links if of == "link" and link["id"] == id]
        self._drop_links(lambda link: link.get({"post": "post", "link": "id"}.get(of)) == id)
        for link in retracted:
            self._unfollowed(link, delete["time"])

    def _account(self, account):
        user = account["user"]
        self._admit(account, "user")
        if account["time"] >= self.consent_at.get(user, -1):
            self.consent_at[user] = account["time"]
            (self.hidden.discard if account["discoverable"] else self.hidden.add)(user)

    def _forget(self, forget):
        user = forget["user"]
        if not self._is_after(forget, "user"):
            return
        self.forgotten_at[user] = forget["time"]
        self.erased.add(user)
        self.users.discard(user)
        for id in [id for id, post in self.posts.items() if post["author"] == user]:
            self._delete({"of": "post", "id": id})
        self._drop_links(lambda link: user in link["pair"])

    def _drop_links(self, goes):
        self.links = [link for link in self.links if not goes(link)]


def word_counts(engine):
    vocabulary = engine._state.vocabulary
    uses = vocabulary.rows["tokens"]
    return Counter({vocabulary.spelling(word): uses[word] for word in np.flatnonzero(uses)})


def components(engine):
    kind = engine.settings.model_kind
    active = islice(engine.ties(), engine.stats().held["ties"])  # these come first
    seen = [(tie.source, tie.target) for tie in active if kind in (None, *tie.kinds)]
    found = networkx.strongly_connected_components(networkx.DiGraph(seen))
    return {frozenset(members) for members in found if len(members) > 1}


def audit(engine):
    """Everything that is kept up step by step must equal a recount."""
    _audit_counts(engine._state)
    _audit_graph(engine._state)
    _audit_dormant(engine._state)
    _audit_slabs(engine._state)
    assert set(map(frozenset, engine.cliques())) == components(engine)
    stats = engine.stats()
    assert all(stats.held[name] <= budget for name, budget in stats.budgets.items())
    assert stats.held["users"] == len(set(engine.users(dormant=False)))
    assert stats.held["users"] + stats.dormant["users"] == len(set(engine.users()))
    assert stats.held["ties"] + stats.dormant["ties"] == len({tie[:2] for tie in _ties(engine)})
    assert stats.dormant["bytes"] <= stats.dormant["most_bytes"] + 5000  # a step's ids come after
    assert all(user in engine for user in engine.users())


def _ties(engine):
    return [(tie.source, tie.target, tie.links) for tie in engine.ties()]


def unpacked(lists):
    """Each owner's entries. No two lists may overlap, and all that lies between must be zero."""
    spans = [(owner, *span) for owner, span in enumerate(lists.spans.tolist()) if span[1]]
    uses = np.zeros(len(lists.entries), int)
    for _, start, length in spans:
        assert 0 < start <= lists.top - length
        uses[start : start + length] += 1
    assert uses.max() <= 1 and uses.sum() == lists.count
    assert not raw_bytes(lists.entries[uses == 0]).any()
    return {owner: lists.entries[start : start + n].tolist() for owner, start, n in spans}


def _audit_dormant(state):
    known, dormant = state.users.dormant, state.ties.dormant
    outgoing, incoming, links = map(unpacked, (dormant.outgoing, dormant.incoming, dormant.links))
    pairs = {(source, each[0]): each[1] for source, own in outgoing.items() for each in own}
    assert sorted(pairs) == sorted((each, to) for to, own in incoming.items() for (each,) in own)
    assert all(own[:-LATEST] == sorted(own[:-LATEST]) for own in outgoing.values())
    assert all(known.rows["key"][[*pair]].all() for pair in pairs)
    ids, kinds = Counter(), Counter()
    for source, own in links.items():
        for target, key, _, kind in own:
            ids[source, target] += 1
            kinds[source, target] |= 1 << kind
            assert table.find(dormant.source_of, key) == source
            assert not table.find(state.links.ids.table, key)
    assert ids.keys() <= pairs.keys() and ids.total() == dormant.source_of.size
    for pair, row in pairs.items():
        summary = dormant.summaries[row]
        assert summary["ids"] == ids[pair]
        assert summary["kinds"] == kinds[pair] | summary["expired_kinds"] != 0
    awake = np.flatnonzero(known.row_of)
    assert sorted(known.of_row[known.of_row != 0]) == awake.tolist()
    assert np.array_equal(state.users.keys[known.row_of[awake]], known.rows["key"][awake])
    assert known.table.size == np.count_nonzero(known.rows["key"])
    assert all(known.rows["key"][owner] for owner in unpacked(known.names))


def _audit_counts(state):
    chunks, counts, posts = state.tokens.chunks, state.tokens.counts, state.posts.rows
    held = np.arange(chunks["words"].shape[1]) < chunks["size"][:, None]
    authors = chunks["author"].repeat(chunks["size"])
    words, topics = chunks["words"][held], chunks["topics"][held]
    assert ((topics >= 0) & (topics < counts.topics)).all()
    for kept, owners in [
        (counts.by_word, words),
        (counts.by_user, authors),
        (counts.by_clique, counts.clique_of[authors]),
    ]:
        recount = np.zeros_like(kept)
        np.add.at(recount, (owners, topics), owners != 0)
        assert np.array_equal(kept, recount)
    assert np.array_equal(counts.totals, counts.by_word.sum(axis=0))
    assert np.array_equal(state.vocabulary.rows["tokens"], counts.by_word.sum(axis=1))
    assert np.count_nonzero(state.vocabulary.rows["posts"]) == len(state.vocabulary.slab)
    assert np.array_equal(state.tokens.lengths, counts.by_user.sum(axis=1))
    for kept, field in (state.tokens.lengths, "tokens"), (state.posts.coined, "coined"):
        assert np.array_equal(kept, np.bincount(posts["author"], posts[field], len(kept)))
    assert state.tokens.total == len(words)
    by_first = np.bincount(chunks["first"], chunks["size"], len(chunks))
    assert np.array_equal(by_first[chunks["first"][posts["chunk"]]], posts["tokens"])
    assert np.count_nonzero(posts["author"]) == len(state.posts.ids.slab)


def _audit_graph(state):
    graph, links = state.ties, state.links
    for chain, contacts, near, far in [
        (graph.outgoing, graph.targets, "source", "target"),
        (graph.incoming, graph.sources, "target", "source"),
    ]:
        degrees = np.bincount(graph.rows[near], minlength=len(contacts))
        assert np.array_equal(chain.ends[1:, LENGTH], degrees[1:])
        assert state.users.keys[1:][degrees[1:] > 0].all()
        for user in np.flatnonzero(state.users.keys):
            latest = graph.rows[far][list(chain.walk(user))[:CONTACTS]].tolist()
            assert [each for each in contacts[user]["user"].tolist() if each] == latest
    kinds = links.expired_kinds.copy()
    np.bitwise_or.at(kinds, links.rows["tie"], np.int64(1) << links.rows["kind"])
    assert np.array_equal(kinds[1:], graph.rows["kinds"][1:])
    assert graph.table.size == len(graph.slab) == np.count_nonzero(graph.rows["kinds"])
    assert np.count_nonzero(links.rows["tie"]) == len(links.ids.slab)


def _audit_slabs(state):
    """Free rows hold nothing, so that they can be handed out, and saved, as they are."""
    for _, slab in state.parts("", set()):
        if isinstance(slab, Slab) and slab.ends[FREE, LENGTH]:
            free, row = [], slab.ends[FREE, 0]
            while row:
                free.append(row)
                row = slab.steps[row, 0]
            assert len(free) == slab.ends[FREE, LENGTH]
            assert slab.ends[:, LENGTH].sum() == len(slab.steps) - 1
            for owner, name in slab._columns:
                if name not in (
                    "invalidated",
                    "exposures",
                ):  # of the lists that name those who left
                    rows = raw_bytes(getattr(owner, name)).reshape(len(slab.steps), -1)
                    assert not rows[free].any(), (owner, name)
