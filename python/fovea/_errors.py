import signal


class FoveaError(RuntimeError):
    """A failure that is not the caller's doing, such as a full disk."""


class InputError(FoveaError, ValueError):
    """Bad usage or bad input. It says where, what was found and what was expected."""


def exception_for(status: int, message: str) -> BaseException:
    """What stands for an exit status of the program."""
    if status == 128 + signal.SIGINT:
        return KeyboardInterrupt(message)
    if status > 128:
        return SystemExit(status)
    return InputError(message) if status == 2 else FoveaError(message)


def require_type(name: str, value: object, kind: type, expected: str) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"{name}: found {type(value).__name__}; expected {expected}")
