"""A handler has the signature of its function. It gives None for a call that stays with PyTorch,
which also has the messages for arguments that do not fit."""

import functools
from collections.abc import Callable
from typing import Any

from torch import Tensor

Handler = Callable[..., Tensor | None]
HANDLERS: dict[Any, Handler] = {}


def handles(*functions: Any, **fixed: Any) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        HANDLERS.update(dict.fromkeys(functions, functools.partial(handler, **fixed)))
        return handler

    return register
