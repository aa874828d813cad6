"""Notices, with river's ADWIN, when predictions have become worse."""

from typing import Any

from streamlda.kernels.structs import Struct, zeros

_BLOCK = 200  # links behind one reading, enough to steady it
_READINGS = 64
_SCALE = 4  # bits; ADWIN expects values that vary by about 1
_FALSE_ALARMS = 0.05  # an alarm only brings work forward, so a few false ones are cheap


def make_detector(readings: int) -> Any:
    from river.drift import ADWIN  # slow to import, and questions never need it

    return ADWIN(delta=_FALSE_ALARMS, clock=readings)


class Drift(Struct):
    """The detector is rebuilt from the latest readings, so the saved state is a plain array."""

    def __init__(self) -> None:
        self.readings = zeros(_READINGS, float)
        self.count = 0
        self.loss = 0.0
        self.links = 0
        self.alarms = 0

    def worsened(self, loss: float, links: int) -> bool:
        self.loss += loss
        self.links += links
        if self.links < _BLOCK:
            return False
        self.readings[:-1], self.readings[-1] = self.readings[1:], self.loss / self.links
        self.count, self.loss, self.links = min(self.count + 1, _READINGS), 0.0, 0
        readings = self.readings[-self.count :]
        detector = make_detector(self.count)
        for reading in (readings / _SCALE).tolist():
            detector.update(reading)
        if not detector.drift_detected:
            return False
        self.count = 0
        worse = bool(detector.estimation > readings.mean() / _SCALE)
        self.alarms += worse
        return worse
