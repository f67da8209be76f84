"""Finds the user's own line, for messages and reports to cite."""

import contextlib
import os
import sys
from types import FrameType

from ._library import PACKAGE_FOLDER


class _UserFiles(dict[str, bytes | None]):
    """Leads from a code object's file to its name in bytes, or to None if it is one of ours."""

    def __missing__(self, file: str) -> bytes | None:
        is_ours = file == contextlib.__file__ or os.path.realpath(file).startswith(
            f"{PACKAGE_FOLDER}{os.sep}"
        )
        self[file] = None if is_ours else os.fsencode(file)
        return self[file]


user_files = _UserFiles()
_noticed: set[str] = set()


def user_frame(frame: FrameType) -> FrameType:
    """Gives the innermost frame, from this one outwards, whose code is not ours."""
    while user_files[frame.f_code.co_filename] is None and frame.f_back is not None:
        frame = frame.f_back
    return frame


def caller_site() -> tuple[str, int]:
    """Gives the file and line at which the user's code called the package or a stand-in."""
    frame = user_frame(sys._getframe(1))
    return frame.f_code.co_filename, frame.f_lineno or 0


def print_once(line: str) -> None:
    if line not in _noticed:
        _noticed.add(line)
        print(line, file=sys.stderr)


def notice(text: str, site: tuple[str, int] | None = None, *, once: bool = True) -> None:
    """Warns on standard error, citing the user's line. With `once`, each text is given once."""
    if once and text in _noticed:
        return
    _noticed.add(text)
    file, line = site or caller_site()
    print(f"cubesim: {file}:{line}: warning: {text}", file=sys.stderr)
