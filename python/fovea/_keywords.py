"""Between Python's keywords and the engine's options."""

import difflib
import keyword
import numbers
import os
import re
import types
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, Literal, Union, get_args, get_origin

import numpy as np

AnyPath = str | os.PathLike[str]


def keyword_of(flag: str) -> str:
    name = flag.replace("-", "_")
    return f"{name}_" if keyword.iskeyword(name) else name


def with_keywords(text: str, known: Collection[str]) -> str:
    """Says `batch_size` where the engine says `--batch-size`, and `overwrite=True` for a switch
    that it advises."""

    def replace(match: re.Match[str]) -> str:
        verb, name, value = match[1] or "", keyword_of(match[2]), match[3]
        if name.removeprefix("no_") in known and name not in known:
            return f"{verb}{name.removeprefix('no_')}=False{value or ''}"
        if name not in known:
            return match[0]
        if value:
            return f"{verb}{name}={value.strip()}"
        return f"{verb}{name}=True" if name in ("overwrite", "resume") and verb else verb + name

    text = re.sub(
        r"the run has (\S+) = (.*), but this command", r"the run has --\1 = \2, but this call", text
    )
    pattern = r"((?:add|or|,) )?(?<![\w/.-])--([a-z][a-z0-9]*(?:-[a-z0-9]+)*)( \d+(?:\.\d+)?\b)?"
    return re.sub(pattern, replace, text)


def fits(value: object, hint: Any) -> bool:
    origin = get_origin(hint) or hint
    if origin in (Union, types.UnionType):
        return any(fits(value, part) for part in get_args(hint))
    if origin is Sequence:
        return isinstance(value, list | tuple | range | np.ndarray) and all(
            fits(element, get_args(hint)[0]) for element in value
        )
    if isinstance(value, bool | np.bool_):
        return origin is bool
    # The engine has the better message for a wrong choice.
    wider: dict[object, type] = {Literal: str, int: numbers.Integral, float: numbers.Real}
    return isinstance(value, wider.get(origin, origin))


def require_fitting(name: str, value: object, hint: Any) -> None:
    if not fits(value, hint):
        expected = getattr(hint, "__name__", "") if isinstance(hint, type) else str(hint)
        expected = re.sub(r"\b(os|typing|collections\.abc)\.", "", expected)
        raise TypeError(f"{name}: found {value!r:.60}; expected {expected}")


def texts_of(value: Any) -> Iterator[str]:
    if isinstance(value, os.PathLike | str):
        yield os.fspath(value)
    elif isinstance(value, bool | np.bool_ | numbers.Real):
        yield str(value).lower()
    else:
        for element in value:
            yield from texts_of(element)


def option_values(given: Mapping[str, object], hints: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Each flag's name with a value, once for each element of a list. None is no value."""
    pairs = []
    for name, value in given.items():
        if name not in hints:
            nearest = difflib.get_close_matches(name, hints, 1)
            hint = f"; did you mean '{nearest[0]}'?" if nearest else ""
            raise TypeError(f"unknown keyword '{name}'{hint}")
        if value is not None:
            require_fitting(name, value, hints[name])
            pairs += [(name.removesuffix("_").replace("_", "-"), text) for text in texts_of(value)]
    return pairs
