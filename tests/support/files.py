"""Asks files_probe about many files in one start."""

import json

from support.program import probe


def read_all(kind, *arguments):
    return [json.loads(line) for line in probe("files", kind, *arguments).split("\n")[:-1]]
