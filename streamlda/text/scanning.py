"""Finds the words of segmented text, and hashes them."""

import numpy as np

from streamlda.kernels.jit.compiler import inline, kernel
from streamlda.kernels.structs import Array
from streamlda.text.segmentation import segmented

# Each byte as it is spelt inside a word, or 0 if it parts words.
LETTERS = np.array(
    [byte if byte > 127 else ord(chr(byte).lower()) * chr(byte).isalnum() for byte in range(256)],
    np.uint8,
)
_UNDERSCORE, _PLUS, _SHARP, _NINE = b"_+#9"
_JOINER = 0xE2, 0x80  # how U+200C and U+200D begin; segmentation leaves nothing else that does
_FNV_START, _FNV_PRIME = 0xCBF29CE484222325 - 2**64, 0x100000001B3


def encoded(text: str) -> Array:
    return np.frombuffer(segmented(text), np.uint8)


def key_of(word: str) -> int:
    """The word's hash, or 0 if it could never be one."""
    text = np.frombuffer(segmented(word).replace(b" ", b""), np.uint8)
    return next_word(text, 0, len(text))[2]


@kernel
def next_word(text: Array, start: int, stop: int) -> tuple[int, int, int]:
    """Its start, stop and FNV-1a hash. Numbers and lone letters hash to 0."""
    while start < stop and not LETTERS[text[start]]:
        start += 1
    end, key, highest = start, _FNV_START, 0
    while end < stop:
        letter = int(LETTERS[text[end]])
        if letter == _JOINER[0] and text[end + 1] == _JOINER[1]:
            end += 3  # people type a word with it or without
        elif letter:
            key, highest, end = _hashed(key, letter), max(highest, letter), end + 1
        elif text[end] == _UNDERSCORE and _is_letter(text, end + 1, stop):
            key, end = _hashed(key, _UNDERSCORE), end + 1
        else:
            break
    for _ in range(_signs(text, start, end, stop)):
        key, end = _hashed(key, text[end]), end + 1
    return start, end, key if end - start > 1 and highest > _NINE else 0


@inline
def _signs(text: Array, start: int, end: int, stop: int) -> int:
    """How many of the next bytes belong to the word, as in C++ and C#."""
    if end + 1 < stop and text[end] == _PLUS and text[end + 1] == _PLUS:
        return 2
    is_sharp = end == start + 1 and end < stop and text[end] == _SHARP
    return int(is_sharp and not _is_letter(text, end + 1, stop))


@inline
def _is_letter(text: Array, place: int, stop: int) -> bool:
    return bool(place < stop and LETTERS[text[place]])


@inline
def _hashed(key: int, byte: int) -> int:
    return np.int64(np.uint64(key ^ byte) * np.uint64(_FNV_PRIME))  # type: ignore[return-value]
