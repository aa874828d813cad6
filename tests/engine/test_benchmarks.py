"""The benchmarks run, at a size that proves nothing about speed."""

from streamlda import Engine
from streamlda.simulations.benchmarks import cliques, soak, whole_network


def test_cliques_are_kept_up_on_a_graph_near_its_tipping_point():
    figure = cliques.measure("sparse random", False, edges=20_000, steps=40)
    assert 0.1 < figure.giant < 0.5 and figure.current > 0.9


def test_a_short_soak_is_drawn(tmp_path):
    windows = soak.measure(8000)
    soak.plot(windows, tmp_path / "soak.png")
    assert windows[-1].events == 8000 and soak.drift(windows, "predicted_bytes") > 1
    assert (tmp_path / "soak.png").read_bytes().startswith(b"\x89PNG")


def test_a_small_network_is_packed_streamed_and_saved(tmp_path):
    packed, *_ = whole_network.measure(tmp_path, 2000, 30_000, 500, "1GB")
    assert (
        "2,000 users" in packed and Engine.load(tmp_path / "state").stats().dormant["ties"] > 25_000
    )
