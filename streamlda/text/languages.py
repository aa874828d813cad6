"""Tells a post's language by its function words, so that only that language's are dropped.

"die" and "war" are function words in German, but not in English. A post too short to tell is
taken to be in its author's last language, or else in the stream's most common.
"""

from collections.abc import Iterable

import numpy as np

from streamlda.kernels import table
from streamlda.kernels.jit.compiler import inline, kernel, routine
from streamlda.kernels.slabs import Slab
from streamlda.kernels.structs import Array, Struct, record, zeros
from streamlda.kernels.table import Table
from streamlda.text import stop_words
from streamlda.text.scanning import key_of, next_word

# Languages have numbers, which are saved. English and Chinese share the first: their words, and
# those of the settings, are dropped from every post.
UNKNOWN, _ALWAYS = 0, 1
NUMBERS = 2 + len(stop_words.LANGUAGES)
# Another language must lead English by this many distinct function words, and by one more for
# every few words, as a long text meets some of any list by chance.
_LEAD, _WORDS_PER_CHANCE = 3, 8
_BEYOND_ASCII = 3  # such a word counts as this many, as it cannot be English
_ENGLISH_LEAD = 2  # over all other languages together, for a post to be clearly English

SCANNED = record(key=np.int64, lists=np.int64, start=np.int32, stop=np.int32)


class Languages(Struct):
    def __init__(self, users: Slab, given: Iterable[str], built_in: bool) -> None:
        lists = stop_words.scannable() if built_in else []
        keys = [key for key in map(key_of, given) if key]
        room = len(keys) + sum(words.count(b" ") + 1 for words in lists)
        self.table = Table()  # from a word's hash to its place in `lists`
        self.table.reserve(room)
        self.lists = zeros(1 + room, np.int64)  # a bit for each language that drops the word
        self.of_user = users.column(self, "of_user", np.int8)
        self.posts = zeros(NUMBERS, np.int64)  # that were clearly in each
        self.usual = _ALWAYS
        for key in keys:
            _enter(self, key, _ALWAYS)
        for number, words in enumerate(lists, _ALWAYS):
            _enter_all(self, np.frombuffer(words, np.uint8), number)

    def always_drops(self, word: str) -> bool:
        return drops(lists_of(self, key_of(word)), _ALWAYS)


@kernel
def _enter(languages: Languages, key: int, language: int) -> None:
    place = table.find(languages.table, key) or languages.table.size + 1
    table.put(languages.table, key, place)
    languages.lists[place] |= 1 << language


@kernel
def _enter_all(languages: Languages, words: Array, language: int) -> None:
    start = 0
    while start < len(words):
        _, start, key = next_word(words, start, len(words))
        if key:
            _enter(languages, key, language)


@inline
def lists_of(languages: Languages, key: int) -> int:
    return int(languages.lists[table.find(languages.table, key)])


@inline
def drops(lists: int, language: int) -> bool:
    return bool(lists & (1 << language | 1 << _ALWAYS))


@routine
def evident(languages: Languages, text: Array, scanned: Array, votes: Array) -> int:
    """The language of the `scanned` words, or UNKNOWN. `votes` is working room, one for each."""
    english = foreign = 0
    for word in scanned:
        if word.lists >> _ALWAYS & 1:
            english += 1
        elif word.lists:
            foreign += _weight(text[word.start : word.stop])
    best, needed = _ALWAYS, _LEAD + len(scanned) // _WORDS_PER_CHANCE
    if foreign >= needed:
        _vote(text, scanned, votes)
        for language in range(NUMBERS):
            # Kindred languages often tie, and then the stream's more common is the likelier.
            if (votes[language], languages.posts[language]) > (votes[best], languages.posts[best]):
                best = language
        if votes[best] >= votes[_ALWAYS] + needed:
            return best
    return _ALWAYS if english >= foreign + _ENGLISH_LEAD else UNKNOWN


@inline
def _vote(text: Array, scanned: Array, votes: Array) -> None:
    votes[:] = 0
    for place, word in enumerate(scanned):
        weight = _weight(text[word.start : word.stop]) if word.lists else 0
        for earlier in scanned[: place if weight else 0]:
            weight *= earlier.key != word.key  # a repeat is no further evidence
        for language in range(NUMBERS if weight else 0):
            votes[language] += weight * (word.lists >> language & 1)


@inline
def _weight(word: Array) -> int:
    for byte in word:
        if byte > 127:
            return _BEYOND_ASCII
    return 1


@inline
def likeliest(languages: Languages, author: int, language: int) -> int:
    """For a post whose text says `language`. The author may be 0."""
    return int(language or languages.of_user[author] or languages.usual)


@inline
def note(languages: Languages, author: int, language: int) -> None:
    if language:
        languages.of_user[author] = language
        languages.posts[language] += 1
        if languages.posts[language] > languages.posts[languages.usual]:
            languages.usual = language
