from itertools import count
from types import SimpleNamespace

from streamlda.simulations.benchmarks import readers


def test_every_reader_takes_its_generated_input_without_a_reject(monkeypatch):
    # A real clock may not tick at all in so short a run.
    monkeypatch.setattr(readers, "time", SimpleNamespace(thread_time=count().__next__))
    figures = dict(readers.measure(300))
    assert list(figures) == list(readers.READERS) and figures["csv"] == readers.Figure(300, 1)
