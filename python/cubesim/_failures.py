"""What a script or a test is shown when it fails: a traceback of its own frames, and hints."""

import runpy
import sys
from collections.abc import Callable, Iterable, Iterator
from types import TracebackType

from ._sites import user_files
from .errors import Error

_hints: dict[str, Callable[[], Iterable[str]]] = {}


def hint(subject: str, describe: Callable[[], Iterable[str]]) -> None:
    """Offers lines that may explain a failure, in place of earlier ones on this subject.

    `describe` is called only if the script or the test then fails.
    """
    _hints[subject] = describe


def forget_hints() -> None:
    _hints.clear()


def hint_lines() -> list[str]:
    return [f"cubesim: hint: {line}" for describe in _hints.values() for line in describe()]


def _entries(traceback: TracebackType | None) -> Iterator[TracebackType]:
    while traceback is not None:
        yield traceback
        traceback = traceback.tb_next


def _is_the_users(entry: TracebackType) -> bool:
    frame = entry.tb_frame
    return user_files[frame.f_code.co_filename] is not None and frame.f_globals is not vars(runpy)


def hide_our_frames(error: BaseException) -> None:
    """Our own errors say all in their message. Any other keeps its frames from the user's on."""
    entries = list(_entries(error.__traceback__))
    traceback = None
    if isinstance(error, Error):
        for entry in filter(_is_the_users, reversed(entries)):
            traceback = TracebackType(traceback, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
        if error.__cause__:
            hide_our_frames(error.__cause__)
    else:
        traceback = next(filter(_is_the_users, entries), None)
    error.__traceback__ = traceback


def print_failure(error: BaseException) -> None:
    if not isinstance(error, SystemExit):
        hide_our_frames(error)
        sys.excepthook(type(error), error, error.__traceback__)
    if not isinstance(error, Error):
        for line in hint_lines():
            print(line, file=sys.stderr)
