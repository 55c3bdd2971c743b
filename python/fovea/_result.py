from typing import Any


class Result(dict[str, Any]):
    """What `--json` prints, with each key as an attribute too.

    Where a path is wanted, it stands for the run folder or the output.
    """

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"the result has no '{name}'; it has {', '.join(self)}")
        return self[name]

    def __fspath__(self) -> str:
        for key in ("run", "out"):
            if key in self:
                return str(self[key])
        raise TypeError("this result names no run folder and no output")
