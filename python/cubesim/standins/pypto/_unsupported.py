"""The names that exist so that modules can import them, and that say why they do not work."""

from collections.abc import Callable
from typing import NoReturn

from .error import FeError

NEEDS_950 = "it needs the Ascend 950, and cubesim simulates the Atlas A2"
NEEDS_SEVERAL_CHIPS = "it needs several chips, and cubesim simulates one"
_RAW_RECORDS = "it exposes the sort instructions' raw records; use topk or argsort"


def unsupported(name: str, reason: str) -> Callable[..., NoReturn]:
    def refuse(*args: object, **named: object) -> NoReturn:
        raise FeError(f"pypto.{name} is not supported: {reason}")

    return refuse


scaled_mm = unsupported("scaled_mm", NEEDS_950)
quant_mx = unsupported("quant_mx", NEEDS_950)
interleave = unsupported("interleave", NEEDS_950)
deinterleave = unsupported("deinterleave", NEEDS_950)
uniform = unsupported("uniform", NEEDS_950)
normal = unsupported("normal", NEEDS_950)
sort32 = unsupported("sort32", _RAW_RECORDS)
mrgsort = unsupported("mrgsort", _RAW_RECORDS)
verify = unsupported("verify", "it runs PyPTO's own interpreter; use python -m cubesim --check")
