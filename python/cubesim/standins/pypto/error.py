"""PyPTO's exceptions. Each cites the user's own line."""

import cubesim

Site = tuple[str, int]


class PyptoError(cubesim.Error):
    def __init__(self, message: str, file: str | None = None, line: int = 0) -> None:
        super().__init__(message, *(cubesim.caller_site() if file is None else (file, line)))


class ParserError(PyptoError):
    """The Python of a kernel's body failed."""


class PyptoGeneralError(PyptoError):
    """PyPTO itself refused something."""


class FeError(PyptoGeneralError):
    """A kernel or an operation was given what it cannot take."""


class PassError(PyptoGeneralError):
    """A kernel did not compile."""


class PyptoRtError(PyptoGeneralError):
    """A kernel faulted while it ran."""

    status = cubesim.FaultError.status


class VerifyError(PyptoGeneralError):
    """PyPTO's own comparison of results failed. Here it is only a name."""
