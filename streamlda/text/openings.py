"""How a post opens and ends, as a few hashed signs. Function words and punctuation count too."""

import numpy as np

from streamlda.kernels.jit.compiler import routine
from streamlda.kernels.random import scramble
from streamlda.kernels.structs import Array
from streamlda.text.scanning import LETTERS

MOST_SIGNS = 18
SIGN_VALUES = 1 << 16
_SPACE = ord(" ")


@routine
def read(text: Array, signs: Array) -> int:
    """Write the first words and marks, then the first again and the last byte; return how many."""
    count = place = 0
    while place < len(text) and count < MOST_SIGNS - 2:
        start, key = place, 0
        while place < len(text) and LETTERS[text[place]]:
            key, place = 257 * key + LETTERS[text[place]], place + 1
        if place == start:
            key, place = np.int64(text[place]), place + 1  # type: ignore[assignment]
        if text[start] > _SPACE:
            signs[count] = scramble(key) % SIGN_VALUES
            count += 1
    signs[count] = signs[0] ^ 1
    signs[count + 1] = text[-1] if len(text) else 0
    return count + 2
