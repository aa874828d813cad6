"""Every token's word and topic, in small chunks chained by author."""

import numpy as np

from streamlda.kernels import linked_lists, slabs
from streamlda.kernels.jit.compiler import routine
from streamlda.kernels.linked_lists import LinkedLists
from streamlda.kernels.slabs import Slab
from streamlda.kernels.structs import Struct, record
from streamlda.store import counts
from streamlda.store.counts import Counts
from streamlda.store.users import Users
from streamlda.text import vocabulary
from streamlda.text.vocabulary import Vocabulary

CHUNK = 8  # tokens; a post wastes half a chunk, and a chunk fits a cache line
UNASSIGNED = -1

_CHUNK = record(
    words=(np.int32, CHUNK),
    topics=(np.int16, CHUNK),
    author=np.int32,
    first=np.int32,  # the first chunk of its post
    size=np.int16,
    swept=np.int16,  # the last round of the rolling sweep that reached it
)


class Tokens(Struct):
    SWEPT = ("chunks",)

    def __init__(self, users: Users, words: Vocabulary, topics: int) -> None:
        self.vocabulary = words
        self.counts = Counts(topics, words.slab, users.slab)
        self.slab = Slab()
        self.chunks = self.slab.column(self, "chunks", _CHUNK)
        self.by_author = LinkedLists(self.slab, users.slab)
        self.lengths = users.slab.column(self, "lengths", np.int32)
        self.total = 0
        self.posts = 0  # with any tokens


@routine
def add(tokens: Tokens, author: int, count: int) -> int:
    """Store the post that the vocabulary has just read, without topics. Return its last chunk."""
    words, row, first = tokens.vocabulary.reading.words, 0, 0
    for start in range(0, count, CHUNK):
        row = slabs.take(tokens.slab)
        linked_lists.attach(tokens.by_author, author, row)
        chunk, first = tokens.chunks[row], first or row
        chunk.author, chunk.first, chunk.size = author, first, min(CHUNK, count - start)
        for place in range(chunk.size):
            chunk.words[place], chunk.topics[place] = words[start + place], UNASSIGNED
    _tally(tokens, author, count, 1)
    return row


@routine
def remove(tokens: Tokens, author: int, row: int, count: int) -> None:
    """Undo `add`, and all sampling since. The post's words are left in `reading.words`."""
    words, found = tokens.vocabulary.reading.words, 0
    while found < count:
        chunk = tokens.chunks[row]
        for place in range(chunk.size):
            words[found + place] = chunk.words[place]
            if chunk.topics[place] != UNASSIGNED:
                counts.count(tokens.counts, author, chunk.words[place], chunk.topics[place], -1)
        found += chunk.size
        following = linked_lists.older(tokens.by_author, row)
        linked_lists.detach(tokens.by_author, author, row)
        slabs.release(tokens.slab, row)
        row = following
    _tally(tokens, author, count, -1)


@routine
def _tally(tokens: Tokens, author: int, count: int, change: int) -> None:
    vocabulary.tally(tokens.vocabulary, count, change)
    tokens.lengths[author] += change * count
    tokens.total += change * count
    tokens.posts += change * (count > 0)
