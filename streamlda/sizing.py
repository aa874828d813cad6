"""Shares the setting `memory` out between the active tier's budgets and the dormant tier."""

import math
from collections.abc import Mapping

from streamlda.errors import InvalidSetting
from streamlda.settings import MOST_HELD, Settings, bytes_in

BUDGETS = "users", "words", "tokens", "posts", "links", "ties"
BASE = 600 * 10**6  # the interpreter, the compiled code, and arrays of a fixed size
_ACTIVE = 1 / 3  # of the rest. It holds ten times fewer for its bytes, so more would gain little
_LEAST_ACTIVE = 0.005  # of the default budgets, which is still some fifty steps' worth of users
_LEAST_DORMANT = 256 * 10**6  # when `memory` is not set


def share_out(settings: Settings, bytes_each: Mapping[str, float]) -> tuple[dict[str, int], int]:
    """The budgets, and the dormant tier's bytes. Raises `InvalidSetting` if they cannot fit."""
    budgets = {name: getattr(settings, f"max_{name}") for name in BUDGETS}
    if settings.memory is None:
        return budgets, max(int(_cost(budgets, bytes_each)), _LEAST_DORMANT)
    memory = bytes_in(settings.memory)
    if memory < (least := memory_for(settings, bytes_each, 0)):
        raise InvalidSetting(
            f"memory = {settings.memory!r} is too little: these settings need {shown(least)}"
        )
    given, left = _given_and_left(settings)
    spare = memory - BASE - _cost(given, bytes_each)
    scale = _ACTIVE * spare / max(_cost(left, bytes_each), 1)
    budgets |= {name: min(int(usual * scale), MOST_HELD) for name, usual in left.items()}
    return budgets, int(memory - BASE - _cost(budgets, bytes_each))


def memory_for(settings: Settings, bytes_each: Mapping[str, float], dormant: int) -> float:
    """The least `memory` that leaves the dormant tier so many bytes."""
    given, left = _given_and_left(settings)
    least = _LEAST_ACTIVE * _cost(left, bytes_each) / _ACTIVE
    return BASE + _cost(given, bytes_each) + max(dormant / (1 - _ACTIVE * bool(left)), least)


def shown(size: float) -> str:
    """Rounded up, and as the setting takes it."""
    return f"{math.ceil(size / 10**8) / 10:g}GB"


def _given_and_left(settings: Settings) -> tuple[dict[str, int], dict[str, int]]:
    """The budgets that were set, and those left at their defaults, which are scaled."""
    given, left, usual = {}, {}, Settings()
    for name in BUDGETS:
        budget = getattr(settings, f"max_{name}")
        if budget == getattr(usual, f"max_{name}"):
            left[name] = budget
        else:
            given[name] = budget
    return given, left


def _cost(budgets: Mapping[str, int], bytes_each: Mapping[str, float]) -> float:
    return sum(bytes_each[name] * budget for name, budget in budgets.items())
