"""The words in use. A word's id is freed, and later reused, when its last token goes."""

import numpy as np

from streamlda.kernels import linked_lists, slabs, table
from streamlda.kernels.jit import vectors
from streamlda.kernels.jit.compiler import inline, routine
from streamlda.kernels.slabs import Slab
from streamlda.kernels.structs import Array, Scratch, Struct, record, zeros
from streamlda.kernels.table import Table
from streamlda.text import languages
from streamlda.text.languages import Languages
from streamlda.text.scanning import LETTERS, key_of, next_word
from streamlda.text.segmentation import as_typed

MAX_POST_TOKENS = 4096
_SPELLING_BYTES = 64  # 21 letters of an Indian script; longer words are shown cut short
_AT_ONCE = 64  # words, whose waits for memory overlap; the first so many tell the language
_WORD = record(key=np.int64, tokens=np.int32, posts=np.int32)


class Reading(Scratch):
    """One post's words. Each reader of the vocabulary needs its own."""

    def __init__(self) -> None:
        self.words = zeros(MAX_POST_TOKENS, np.int32)
        self.scanned = zeros(_AT_ONCE, languages.SCANNED)
        self.votes = zeros(languages.NUMBERS, np.int64)


class _Marks(Scratch):
    def __init__(self, slab: Slab) -> None:
        self.seen = slab.column(self, "seen", np.uint8)


class Vocabulary(Struct):
    def __init__(self, stop_lists: Languages) -> None:
        self.languages = stop_lists
        self.slab = Slab()
        self.table = Table()
        self.rows = self.slab.column(self, "rows", _WORD)
        self.spellings = self.slab.column(self, "spellings", np.uint8, _SPELLING_BYTES)
        self.reading = Reading()
        self.marks = _Marks(self.slab)
        self.coined = 0  # words, ever

    def spelling(self, word: int) -> str:
        return as_typed(str(self.spellings[word].tobytes().rstrip(b"\0"), "utf-8", "ignore"))

    def find(self, word: str) -> int:
        """The word's id, or 0 if it is not in use."""
        return table.find(self.table, key_of(word))


@inline
def read(vocabulary: Vocabulary, text: Array, author: int) -> int:
    """Put a post's word ids in `reading.words`, adding new words; return how many."""
    return _read(vocabulary, text, author, vocabulary.reading, True)


@inline
def look_up(vocabulary: Vocabulary, text: Array, author: int, reading: Reading) -> int:
    """As `read`, but passing over unknown words, and writing only `reading`. `author` may be 0."""
    return _read(vocabulary, text, author, reading, False)


@routine
def _read(
    vocabulary: Vocabulary, text: Array, author: int, reading: Reading, learning: bool
) -> int:
    known, start, count, language = vocabulary.languages, 0, 0, 0
    while start < len(text) and count < MAX_POST_TOKENS:
        start, found = _scan(vocabulary, text, start, reading.scanned)
        if not language:
            language = languages.evident(known, text, reading.scanned[:found], reading.votes)
            if learning:
                languages.note(known, author, language)
            language = languages.likeliest(known, author, language)
        for each in reading.scanned[:found]:
            if not languages.drops(each.lists, language) and count < MAX_POST_TOKENS:
                word = table.find(vocabulary.table, each.key)
                if learning and not word:
                    word = _coin(vocabulary, each.key, text[each.start : each.stop])
                vectors.prefetch(vocabulary.rows, word)
                reading.words[count] = word
                count += word != 0
    return count


@inline
def _scan(vocabulary: Vocabulary, text: Array, start: int, scanned: Array) -> tuple[int, int]:
    """Fill `scanned` with the next words; return where they stop, and how many there are."""
    found = 0
    while start < len(text) and found < len(scanned):
        each = scanned[found]
        each.start, start, each.key = next_word(text, start, len(text))
        each.stop = start
        table.fetch(vocabulary.languages.table, each.key)
        table.fetch(vocabulary.table, each.key)
        found += each.key != 0
    for each in scanned[:found]:
        each.lists = languages.lists_of(vocabulary.languages, each.key)
    return start, found


@routine
def _coin(vocabulary: Vocabulary, key: int, spelling: Array) -> int:
    word = slabs.take(vocabulary.slab)
    table.put(vocabulary.table, key, word)
    vocabulary.rows[word].key = key
    vocabulary.coined += 1
    for place, byte in enumerate(spelling[:_SPELLING_BYTES]):
        vocabulary.spellings[word, place] = LETTERS[byte] or byte
    return word


@routine
def tally(vocabulary: Vocabulary, count: int, change: int) -> None:
    """Count the post in `reading.words` in (+1) or out (-1), and free the words left unused."""
    words, seen = vocabulary.reading.words, vocabulary.marks.seen
    for place in range(count):
        row = vocabulary.rows[words[place]]
        row.tokens += change
        row.posts += change * (1 - seen[words[place]])
        seen[words[place]] = 1
    for place in range(count):
        word = words[place]
        seen[word] = 0
        if not vocabulary.rows[word].tokens and vocabulary.rows[word].key:
            table.discard(vocabulary.table, vocabulary.rows[word].key)
            slabs.release(vocabulary.slab, word)


@inline
def size(vocabulary: Vocabulary) -> int:
    return linked_lists.length(vocabulary.slab, slabs.USED)
