"""Runs a command in a process of its own, which leaves the caller's threads, memory and signal
handlers alone, and can start further processes."""

import ctypes
import functools
import inspect
import json
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Collection
from typing import ParamSpec, get_type_hints

from fovea_program import PROGRAM, program_environment

from fovea._errors import FoveaError, exception_for
from fovea._keywords import option_values, require_fitting, texts_of, with_keywords
from fovea._result import Result

P = ParamSpec("P")
_prctl = ctypes.CDLL(None).prctl


def end_with_parent() -> None:
    """A child that outlived a killed script would keep its run folder locked."""
    set_parent_death_signal = 1
    _prctl(set_parent_death_signal, signal.SIGKILL)


def relay_progress(process: subprocess.Popen[str], keywords: Collection[str]) -> None:
    assert process.stderr is not None
    has_failed = False
    for line in process.stderr:
        # The exception says the rest.
        has_failed = has_failed or line.startswith("error: ")
        if not has_failed:
            print(in_pythons_words(line, keywords), end="", file=sys.stderr, flush=True)


def in_pythons_words(text: str, keywords: Collection[str]) -> str:
    return with_keywords(re.sub(r"\nUsage: .*", "", text), keywords)


def run_program(words: list[str], keywords: Collection[str]) -> Result:
    with (
        tempfile.TemporaryFile() as printed,
        subprocess.Popen(
            ["fovea", *words],
            executable=PROGRAM,
            env=program_environment(),
            stdin=subprocess.DEVNULL,
            stdout=printed,
            stderr=subprocess.PIPE,
            errors="replace",
            # Ctrl-C is passed on below, as a notebook sends it to Python alone.
            start_new_session=True,
            preexec_fn=end_with_parent,
        ) as process,
    ):
        try:
            relay_progress(process, keywords)
        except BaseException:
            process.send_signal(signal.SIGINT)
            relay_progress(process, keywords)
            raise
        status = process.wait()
        printed.seek(0)
        text = printed.read()
    if status < 0 or not text:
        raise FoveaError(f"fovea {words[0]} ended with status {status}, and gave no result")
    result = Result(json.loads(text))
    if status != 0 and "error" in result:
        message = in_pythons_words(result["error"], keywords)
        raise FoveaError(message) if status > 128 else exception_for(status, message)
    return result


def command(declared: Callable[P, Result]) -> Callable[P, Result]:
    """Gives a body to a declaration of _functions.py. Only what the caller gave is passed on, as
    a default may depend on the task, the data or a configuration file."""
    signature = inspect.signature(declared)
    keywords = [name for name, it in signature.parameters.items() if it.kind is it.KEYWORD_ONLY]

    @functools.wraps(declared)
    def call(*arguments: P.args, **given: P.kwargs) -> Result:
        hints = get_type_hints(declared)
        options = {name: value for name, value in given.items() if name not in positional}
        flags = [f"--{name}={text}" for name, text in option_values(options, hints)]
        words: list[str] = []
        for name, value in signature.bind(*arguments, **given).arguments.items():
            if name in positional and value is not None:
                is_many = signature.parameters[name].kind is inspect.Parameter.VAR_POSITIONAL
                for one in value if is_many else [value]:
                    require_fitting(name, one, hints[name])
                words += texts_of(value)
        verb = declared.__name__.removesuffix("_")
        return run_program([verb, "--json", *flags, "--", *words], signature.parameters)

    positional = signature.parameters.keys() - keywords
    return call
