"""The arithmetic and the order of bench/compare.py. Nothing here is timed."""

import json
import sys
from xml.etree import ElementTree

import compare
import pytest
from catalog import WORKLOADS
from results import CONTESTS, Comparison, Timing, contest_table, side_table, svg_chart
from support.program import refusal

SAME, MIXED, RUNTIME = CONTESTS
FOVEA_SIDES = ["fovea", "fovea-mixed"]


def comparison(sides):
    return Comparison(
        "w", {k: [Timing(ms, mb) for ms in times] for k, (times, mb) in sides.items()}
    )


def cells(table):
    return [cell.strip() for cell in table.splitlines()[2].split("|")[2:-1]]


def test_each_contest_has_its_fastest_peer_and_ratios_pair_within_rounds():
    result = comparison(
        {
            "fovea": ([100, 200, 50], 400),
            "fovea-mixed": ([50, 100, 40], 200),
            "tuned": ([400, 400, 400], 800),
            "compiled": ([300, 250, 100], 2000),
            "tuned-bf16": ([150, 150, 160], 500),
        }
    )
    assert cells(contest_table([result])) == [
        *("100 ms", "250 ms, compiled", "2.00 (1.25 to 3.00)", "0.50"),
        *("50.00 ms", "150 ms, tuned-bf16", "3.00 (1.50 to 4.00)", "0.25"),
    ]
    labels = [node.text for node in ElementTree.fromstring(svg_chart([result], "a & b"))]
    assert {"a & b", "w", SAME.name, MIXED.name, "2.00", "3.00"} <= set(labels)


def test_mixed_meets_float32_where_that_is_faster_and_one_lucky_round_counts_for_nothing():
    ours = dict.fromkeys(FOVEA_SIDES, ([1, 1, 1], 1))
    result = comparison(
        ours | {"tuned": ([5, 9, 9], 1), "plain": ([6], 1), "tuned-bf16": ([20, 20, 20], 1)}
    )
    assert (result.peer(SAME), result.peer(MIXED), result.peer(RUNTIME)) == ("tuned", "tuned", None)
    assert "6.00 ms, 1 MB, one round" in side_table([result])


@pytest.fixture
def pretend(monkeypatch, capsys):
    """Runs compare.py on processes that take `times`, and gives their commands and its output."""

    def run(times, *arguments):
        commands = []

        def output_of(side, command, avx2=False):
            commands.append((side, " ".join(command)))
            if side not in times or "unet" in command:
                raise compare.SideFailed(side)
            limit = float(command[-1]) if "--limit-ms" in command else times[side]
            timing = {"step_ms": times[side], "peak_mb": 1}
            return json.dumps({"cut_short": True} if times[side] > limit else timing)

        monkeypatch.setattr(compare, "output_of", output_of)
        monkeypatch.setattr(sys, "argv", ["", *map(str, arguments), "--fovea", __file__])
        compare.main()
        return commands, capsys.readouterr().out

    return run


TIMES = {"fovea": 4000, "fovea-mixed": 4000, "tuned": 1000, "plain": 1200, "compiled": 1090}
TIMES |= {"tuned-bf16": 3100, "compiled-bf16": 200}


def test_sides_alternate_and_slow_peers_drop_out(pretend):
    commands, output = pretend(TIMES, "edsr")
    first = ["tuned", "plain", "compiled", "tuned-bf16", "compiled-bf16", *FOVEA_SIDES]
    later = ["tuned", "compiled", "compiled-bf16", *FOVEA_SIDES]
    assert [side for side, _ in commands] == first + later + later
    assert "cut short at 3000 ms" in output
    lines = dict(commands)
    assert "edsr compiled --device cpu --precision bf16" in lines["compiled-bf16"]
    assert "--precision fp32" in lines["fovea"] and "--precision mixed" in lines["fovea-mixed"]

    commands, output = pretend(TIMES, "edsr", "--exhaustive")
    assert [side for side, _ in commands] == 3 * first and "cut short" not in output


def test_only_the_compiler_may_fail_and_finished_workloads_are_kept(pretend, tmp_path):
    times = {"tuned": 2, "fovea": 1}
    commands, output = pretend(times, "edsr", "--peers", "tuned", "compiled", "--rounds", 2)
    assert [side for side, _ in commands] == ["tuned", "compiled", "fovea", "tuned", "fovea"]
    assert "not run" in output
    with pytest.raises(SystemExit, match="plain"):
        pretend(times, "edsr", "--peers", "tuned", "plain")
    with pytest.raises(SystemExit, match="tuned"):
        pretend(times, "edsr", "unet", "--peers", "tuned", "--json", tmp_path / "times")
    (kept,) = json.loads((tmp_path / "times").read_text())["comparisons"]
    assert (kept["workload"], len(kept["timings"]["tuned"])) == ("edsr", 3)


def test_prediction_meets_the_better_runtime_or_says_why_not(pretend, monkeypatch):
    times = TIMES | {"fovea": 100, "openvino": 5000, "onnxruntime": 4000}
    monkeypatch.setattr(compare, "is_installed", lambda _: True)
    commands, output = pretend(times | {"export": 0}, "edsr", "--predict")
    assert [side for side, _ in commands].count("export") == 1
    assert "4000 ms, onnxruntime | 40.00" in output and "mixed" not in output
    assert "does not export" in pretend(times, "edsr", "--predict")[1]
    monkeypatch.setattr(compare, "is_installed", lambda _: False)
    assert "not installed" in pretend(times, "edsr", "--predict")[1]


def test_each_workload_of_the_program_has_a_peer():
    listed = refusal("bench", "?").split("is not one of ")[1].splitlines()[0]
    assert sorted(listed.split(", ")) == sorted(WORKLOADS)
