"""Prints python/fovea/_functions.py, from the declarations of the commands' options."""

import argparse
import json
import keyword
import re
import subprocess
import sys
import textwrap
from collections import defaultdict
from pathlib import Path
from typing import Any

import torch

Option = dict[str, Any]
HEADER = '''"""The commands as functions. `make docs` writes this from their options."""

from collections.abc import Sequence
from typing import Literal, TypedDict

from fovea._commands import command
from fovea._keywords import AnyPath
from fovea._result import Result
'''
# Text may be a number or a word, as in threshold=0.5 and threshold="youden".
TYPES = {"switch": "bool", "integer": "int", "number": "float", "text": "str | float"}


def python_name(word: str) -> str:
    name = word.lower().replace("-", "_")
    return f"{name}_" if keyword.iskeyword(name) else name


def hint_of(variants: list[Option]) -> str:
    """An option may differ from task to task."""
    choices = dict.fromkeys(choice for option in variants for choice in option["choices"])
    parts = []
    for option in variants:
        is_choice = option["type"] == "text" and option["choices"]
        one = f"Literal{list(choices)}" if is_choice else TYPES.get(option["type"], "AnyPath")
        parts += [*one.split(" | "), *([f"Sequence[{one}]"] if option["is_list"] else [])]
    return " | ".join(dict.fromkeys(parts))


def default_of(variants: list[Option]) -> Any:
    """None where it depends on the task or on the data."""
    kind, text = variants[0]["type"], variants[0]["default"]
    if any(it["default"] != text or it["is_list"] for it in variants):
        return None
    if kind == "switch":
        return {"": False, "on": True}.get(text)
    if kind == "text":
        return text if text in variants[0]["choices"] or text == "auto" else None
    return json.loads(text) if kind != "path" and re.fullmatch(r"[-\d.e+]+", text) else None


def description(name: str, variants: list[Option]) -> str:
    texts = defaultdict(list)
    for option in variants:
        usual = f" (default: {option['default']})" if option["default"] else ""
        texts[option["help"] + usual].append(option["task"])
    parts = [
        f"For {', '.join(on)}: {text}." if all(on) else f"{text}." for text, on in texts.items()
    ]
    text = re.sub(r"--([a-z][a-z0-9-]*)", lambda it: f"`{python_name(it[1])}`", " ".join(parts))
    escaped = text.replace("\\", "\\\\")
    return textwrap.fill(
        f"{name}: {escaped}", 100, initial_indent=" " * 4, subsequent_indent=" " * 8
    )


def by_name(options: list[Option]) -> dict[str, list[Option]]:
    grouped = defaultdict(list)
    for option in options:
        if option["name"] != "json":
            grouped[python_name(option["name"])].append(option)
    return grouped


def positional_parameters(usage: str) -> dict[str, str]:
    if "|" in usage:
        return {"arguments": "*arguments: AnyPath"}
    parameters = {}
    for word in re.split(r"\[?--", usage)[0].split():
        name = python_name(word.strip("[]."))
        hint = "str" if name in ("task", "workload", "shell") else "AnyPath"
        if word.endswith("..."):
            parameters[name] = f"*{name}s: AnyPath | Sequence[AnyPath]"
        else:
            # A configuration file or a run may stand for DATA.
            is_optional = word.startswith("[") or word == "DATA"
            parameters[name] = f"{name}: {hint}" + (" | None = None" if is_optional else "")
    return parameters


def function_text(command: dict[str, Any]) -> str:
    positional = positional_parameters(command["arguments"])
    options = by_name([*command["options"], *command["task_defaults"]])
    options = {name: variants for name, variants in options.items() if name not in positional}
    parameters = list(positional.values())
    parameters += [] if any(it.startswith("*") for it in parameters) else ["*"]
    for name, variants in options.items():
        default = default_of(variants)
        parameters.append(
            f"{name}: {hint_of(variants)}{' | None' * (default is None)} = {default!r}"
        )
    summary = re.sub(r"--([a-z-]+)", r"`\1`", command["summary"])
    usage = f"`fovea {command['name']} {command['arguments']}`".replace(" `", "`")
    lines = "\n".join(description(name, variants) for name, variants in options.items())
    return (
        f"@command\ndef {python_name(command['name'])}({', '.join(parameters)}) -> Result:\n"
        f'    """{summary}.\n\n    As {usage}.\n\n{lines}\n    """\n    raise NotImplementedError\n'
    )


def fit_options_text(listed: list[Option]) -> str:
    options = by_name(listed)
    lines = "\n".join(description(name, variants) for name, variants in options.items())
    fields = "".join(f"    {name}: {hint_of(it)} | None\n" for name, it in options.items())
    docstring = f'"""The keywords of the trainer.\n\n{lines}\n    """'
    return f"class FitOptions(TypedDict, total=False):\n    {docstring}\n\n{fields}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", help="the built fovea_engine.so")
    torch.ops.load_library(parser.parse_args().engine)
    declared = json.loads(torch.ops.fovea.declarations())
    parts = [HEADER, fit_options_text(declared["fit"]), *map(function_text, declared["commands"])]
    formatter = [str(Path(sys.executable).parent / "ruff"), "format", "--stdin-filename", __file__]
    subprocess.run(formatter, input="\n\n".join(parts), text=True, check=True)


if __name__ == "__main__":
    main()
