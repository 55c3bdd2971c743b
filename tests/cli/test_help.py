import re

import pytest
from support.program import run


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
