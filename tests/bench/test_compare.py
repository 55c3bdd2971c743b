"""The arithmetic and the order of bench/compare.py. Nothing here is timed."""

import argparse
from xml.etree import ElementTree

import compare
import pytest
from results import Comparison, Timing, markdown_table, svg_chart


def comparison(**sides):
    return Comparison(
        "w", {k: [Timing(ms, mb) for ms in times] for k, (times, mb) in sides.items()}
    )


def test_the_fastest_variant_is_the_peer_and_ratios_pair_within_rounds():
    result = comparison(
        fovea=([100, 200, 50], 400), tuned=([400, 400, 400], 800), compiled=([300, 250, 100], 2000)
    )
    assert result.peer() == "compiled"
    assert result.speed_up() == 2
    assert result.memory_share() == 0.5
    assert "2.00 (1.25 to 3.00)" in markdown_table([result])
    labels = [node.text for node in ElementTree.fromstring(svg_chart([result], "a & b"))]
    assert {"a & b", "Fovea", "2.00", "1.00"} <= set(labels)


def test_sides_alternate_and_only_the_compiler_may_fail(monkeypatch):
    order = []

    def time_side(side, workload, options):
        order.append(side)
        if side in ("compiled", "plain"):
            raise compare.SideFailed(side)
        return Timing(1, 1)

    monkeypatch.setattr(compare, "time_side", time_side)
    result = compare.compare("w", argparse.Namespace(peers=["tuned", "compiled"], rounds=2))
    assert order == ["tuned", "compiled", "fovea", "tuned", "fovea"]
    assert set(result.timings) == {"tuned", "fovea"}
    with pytest.raises(compare.SideFailed):
        compare.compare("w", argparse.Namespace(peers=["plain", "tuned"], rounds=1))
