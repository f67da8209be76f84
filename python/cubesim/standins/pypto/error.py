"""PyPTO's exceptions. Each cites the user's own line."""

import cubesim

Site = tuple[str, int]


class PyptoError(cubesim.Error):
    """Every error of the package is one of these."""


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
