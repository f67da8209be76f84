"""There is one exception for each status that the command line can fail with."""

import re
from typing import ClassVar

from ._sites import caller_site

_SITE = re.compile(r"((?:(?!: ).)+):(\d+): ")


class Error(Exception):
    """`file` and `line` are the kernel's line at fault or, failing that, the caller's."""

    status: ClassVar[int] = 2

    def __init__(self, message: str, file: str = "", line: int = 0) -> None:
        if not file:
            file, line = caller_site()
        super().__init__(message, file, line)
        self.message = message
        self.file = file
        self.line = line

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


class FaultError(Error):
    """The kernel is wrong: a mismatch, a race, a deadlock or a bad access."""

    status = 1


class InvalidError(Error):
    """The request is wrong: an unknown name, a tile that cannot fit or a limit."""

    status = 2


def error_from(status: int, text: str) -> Error:
    """Makes the exception for one of the library's messages, which may start with its site."""
    kind = FaultError if status == FaultError.status else InvalidError
    site = _SITE.match(text)
    return kind(text[site.end() :], site[1], int(site[2])) if site else kind(text)
