import re
import tomllib

import pytest
from support.program import run
from support.suite import all_cases

CASES = all_cases()


def flags_in(text):
    return re.findall(r"^  --(?:\[no-\])?([\w-]+)", text, re.M)


@pytest.mark.parametrize("words", [["train"], ["train", "classify"], ["check", "detect"], ["eval"]])
def test_help_is_short_and_says_where_the_rest_is(words):
    short, whole = (run(*words, flag).stdout for flag in ("--help", "--help-all"))
    assert set(flags_in(short)) < set(flags_in(whole))
    assert len(flags_in(short)) <= 20 and len(short.splitlines()) <= 55
    others = len(flags_in(whole)) - len(flags_in(short))
    assert f"--help-all also lists the other {others} options" in short


def test_a_command_with_few_options_shows_them_all():
    text = run("report", "--help").stdout
    assert text == run("report", "--help-all").stdout and "anonymous" in flags_in(text)


def test_options_come_with_their_values_and_defaults():
    text = " ".join(run("train", "classify", "--help-all").stdout.split())
    assert "--image-size" in text and "(adamw, adam, sgd, rmsprop; default: adamw)" in text
    assert "--explain" in run("predict", "--help-all").stdout


def shown_defaults(*words):
    rows = re.split(r"^(?=  --|\S)", run(*words, "--help-all").stdout, flags=re.M)
    found = (re.search(r"default: (.*)\)$", " ".join(row.split())) for row in rows)
    return {flags_in(row)[0]: one[1] for row, one in zip(rows, found, strict=True) if one}


def test_a_default_that_tasks_differ_in_is_shown_only_with_the_task():
    own = shown_defaults("train", "superres")
    assert (shown_defaults("train")["optimizer"], own["optimizer"]) == (
        "depends on the task",
        "adam",
    )
    section = run("options").stdout.split("### train superres")[1].split("\n#")[0]
    assert "| `--optimizer` | adam |" in section


def plain_value(text):
    """Numbers, lists and switches, the same from the help as from a TOML file."""
    words = {"on": "true", "off": "false"}.get(text, text).lower().split(",")
    return [float(word) if re.fullmatch(r"-?[\d.]+(e[+-]?\d+)?", word) else word for word in words]


@pytest.mark.parametrize("task", [name for name in CASES if "-" not in name])
def test_the_defaults_shown_are_those_of_a_run(task, tmp_path):
    (tmp_path / "data").mkdir()
    line = [*CASES[task](tmp_path / "data").train, "--steps", 1, "--out", tmp_path / "run"]
    run("train", *line)
    given = {str(word).removeprefix("--").removeprefix("no-") for word in line}
    if "--config" in line:
        given |= tomllib.loads(line[line.index("--config") + 1].read_text()).keys()
    used = tomllib.loads((tmp_path / "run/config.toml").read_text())
    # A run stores what "auto" came to, and a default in words depends on the data.
    shown = {
        name: plain_value(text)
        for name, text in shown_defaults("train", task).items()
        if name in used.keys() - given and " " not in text and text != "auto"
    }
    assert len(shown) > 20 and "optimizer" in shown
    for name, value in shown.items():
        stored = used[name] if isinstance(used[name], list) else [used[name]]
        assert plain_value(",".join(map(str, stored))) == value, name
