"""Failures that a user can mend. The command line prints their message, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class NeurophoneError(Exception):
    exit_code = 1


class ConfigError(NeurophoneError):
    """A wrong key, value or path."""

    exit_code = 2


class DataError(NeurophoneError):
    """A corpus, table or checkpoint that cannot be used."""


class Diverged(NeurophoneError):
    """Training gave values that are not numbers."""


class Interrupted(SystemExit):
    """By a signal. The exit status is 128 plus its number, as in a shell."""

    def __init__(self, signal: int) -> None:
        super().__init__(128 + signal)

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return Interrupted, (self.args[0] - 128,)


class StoppedEarly(BaseException):
    """A sweep has given up on this trial."""


class PartlyFailed(NeurophoneError):
    """The run went on to its end without these parts."""

    def __init__(self, parts: list[str], report: object) -> None:
        super().__init__(f"Finished, but with failures in {', '.join(parts)}. See {report}")
        self.parts = parts


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence with the nearest right spelling, or nothing where none is near."""
    spellings = {name.lower(): name for name in known}
    near = get_close_matches(word.lower(), spellings, n=1)
    return f" Did you mean {spellings[near[0]]}?" if near else ""
