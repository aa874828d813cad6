"""Rewrites text in any script so that words are runs of ASCII letters, digits and other bytes.

After this, the compiled scanner in `scanning` needs to know only ASCII.
"""

import functools
import html
import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

import regex

MAX_CHARACTERS = 65_536

_KANA = r"\u3041-\u30fa\u30fc-\u30ff"
_SOUTHEAST_ASIAN = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Burmese and Khmer
# Where text has no spaces, an ASCII handle ends with its letters. Chinese handles mix scripts.
_HANDLE = rf"@(?:[0-9A-Za-z_.@-]++(?=[々\u4e00-\u9fff]*+[{_KANA}{_SOUTHEAST_ASIAN}])|[\w.@-]*)"

# Each starts with a fixed string, which is found many times faster than an alternative.
_NOT_WORDS = [
    ("://", re.compile(r"https?://[!-~]*")),
    ("://", re.compile(r"[A-Za-z]{0,8}://[!-~]*")),  # slow, but few texts get this far
    ("www.", re.compile(r"www\.(?<!\wwww\.)[!-~]*")),
    ("@", re.compile(_HANDLE)),
    ("[", re.compile(r"\[[a-z]{0,4}[\u4e00-\u9fff]{1,5}\]")),  # how Chinese apps write emoticons
]
_ENTITY = re.compile(r"&(?:[A-Za-z][A-Za-z0-9]{1,30}|#[0-9]{1,7}|#[Xx][0-9A-Fa-f]{1,6});")
# Ukrainian and Hebrew have signs inside words, for which people type quotation marks.
_INNER_SIGNS = [
    (re.compile(r"['’](?<=[А-Яа-я].)(?=[ЄЇЮЯЁЕІєїюяёеі])"), "\u02bc"),
    (re.compile(r'"(?<=[\u05d0-\u05ea].)(?=[\u05d0-\u05ea])'), "\u05f4"),
]
_PILED_MARKS = regex.compile(r"\p{M}{32,}")  # normalising these takes quadratic time
_LETTER_LIKE = re.compile(r"[™℠№¨¯´¸\u02d8-\u02dd‾￣]")  # signs that would normalise into words
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]+")
_COMMON_HAN = re.compile(r"[\u4e00-\u9fff]+")
# What is invisible, and the stretching and vowel points that Arabic and Hebrew mostly do without.
_OPTIONAL = regex.compile(
    r"(?V1)[\u00ad\u20e3\p{Variation_Selector}\u0640\u064b-\u0652[\p{Mn}&&\p{Hebrew}]]+"
)
_HAS_KANA = re.compile(f"[{_KANA}]")
_UNSPACED = r"\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_SPACED = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[\p{{Han}}{_UNSPACED}]]"
_PIECE = regex.compile(
    rf"(?V1)(\p{{Han}}++(?![{_UNSPACED}]))"
    rf"|([\p{{Han}}{_UNSPACED}]+)"
    rf"|({_SPACED}+(?:[\u200c\u200d\u05f4]{_SPACED}+)*)"
    r"|[^\p{L}\p{M}\p{N}]+"
)

# Normalising splits a Thai and a Lao vowel in two, and turns lone Korean letters into parts.
_SPLIT_VOWELS = {unicodedata.normalize("NFKC", vowel): vowel for vowel in "\u0e33\u0eb3"}
_JAMO = {ord(unicodedata.normalize("NFKC", chr(code))): code for code in range(0x3131, 0x3164)}

_JAPANESE_AT_ONCE = 4096  # characters; Sudachi refuses a text of 48 kB
_GRAMMAR = "助詞", "助動詞", "接頭辞", "接尾辞"  # particles, endings, prefixes and suffixes


def segmented(text: str) -> bytes:
    """UTF-8 with the words apart, and no URLs, handles or emoticons. ASCII keeps its capitals."""
    text = text[:MAX_CHARACTERS]
    if "&" in text:  # many platforms export text with its HTML escapes left in
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    plain = text.isascii()
    if not plain:
        text = _PILED_MARKS.sub("", text) if len(text) > 1000 else text
        text = normalised(text)[:MAX_CHARACTERS]
        for pattern, sign in _INNER_SIGNS:
            text = pattern.sub(sign, text)
    for sign, pattern in _NOT_WORDS:
        if sign in text:
            text = pattern.sub(" ", text)
    return (text if plain else _BEYOND_ASCII.sub(_space_run, text)).encode()


def normalised(text: str) -> str:
    """With one form for each letter, however it was typed."""
    if not unicodedata.is_normalized("NFKC", text):
        text = unicodedata.normalize("NFKC", _LETTER_LIKE.sub(" ", text))
    return text.replace("İ", "i")  # whose lower case would keep a second dot


def as_typed(text: str) -> str:
    """Undo what `normalised` does that no keyboard would."""
    if text.isascii():
        return text
    for parts, vowel in _SPLIT_VOWELS.items():
        text = text.replace(parts, vowel)
    return text.translate(_JAMO)


def _space_run(match: re.Match[str]) -> str:
    run = match[0]
    if _COMMON_HAN.fullmatch(run):
        return _chinese(run)
    return _split_short(run) if len(run) <= 8 else _split(run)


def _split(run: str) -> str:
    pieces = _PIECE.findall(_OPTIONAL.sub("", run))
    return "".join(
        [
            _chinese(han) if han else _by_dictionary(unspaced) if unspaced else word.lower() or " "
            for han, unspaced, word in pieces
        ]
    )


_split_short = functools.lru_cache(maxsize=1 << 14)(_split)  # quotes, accents and emoji recur


def _chinese(run: str) -> str:
    return f" {' '.join(_jieba()(run))} "


@functools.cache
def _jieba() -> Callable[[str], list[str]]:
    import rjieba  # loads its dictionary

    return rjieba.cut


def _by_dictionary(run: str) -> str:
    words = _japanese(run) if _HAS_KANA.search(run) else _southeast_asian(run)
    return f" {' '.join(words)} "


def _southeast_asian(run: str) -> Iterable[str]:
    from icu4py.breakers import WordBreaker

    return map(normalised, WordBreaker(as_typed(run), "und"))


def _japanese(run: str) -> Iterable[str]:
    """Words in their dictionary forms. Grammar and lone kana are no more words than "-ing" is."""
    tokenizer = _sudachi().tokenizer()  # which threads cannot share
    for start in range(0, len(run), _JAPANESE_AT_ONCE):
        for part in tokenizer.tokenize(run[start : start + _JAPANESE_AT_ONCE]):
            word = part.dictionary_form()
            if part.part_of_speech()[0] not in _GRAMMAR and not _HAS_KANA.fullmatch(word):
                yield word


@functools.cache
def _sudachi() -> Any:
    import sudachipy

    return sudachipy.Dictionary(dict="small")
