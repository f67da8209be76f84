"""PyPTO's aids to debugging. One is a probe here, and the rest concern its compiler alone."""

import string
from collections.abc import Callable
from typing import Any

from cubesim import notice

from ._context import call, open_trace
from ._tensor import Tensor, read
from ._trace import file_name


def pass_verify_save(tensor: Tensor, fname: str | int, cond: int = 1, **values: int) -> None:
    """Makes a probe. Each `$key` in its name stands for the value of that keyword."""
    if cond:
        name = file_name(string.Template(str(fname)).safe_substitute(values))
        is_taken = name in open_trace().argument_bytes
        call("probe", f"{name}.saved" if is_taken else name, read(tensor))


def _without_effect(name: str, advice: str = "") -> Callable[..., None]:
    return lambda *args, **named: notice(f"pypto.{name} has no effect in cubesim{advice}")


def _default_value(*args: Any, **named: Any) -> Any:
    """Nothing is ever set, so a getter gives the default that it is offered, which comes last."""
    return named.get("default_value", args[-1] if len(args) > 1 else None)


def _do_nothing(*args: object, **named: object) -> None:
    """There is no log of PyPTO's to write to."""


pass_verify_print = _without_effect("pass_verify_print", "; pass_verify_save keeps a tensor")
set_verify_golden_data = _without_effect("set_verify_golden_data", "; --check checks each launch")
set_print_options = _without_effect("set_print_options")
set_pass_config = _without_effect("set_pass_config")
set_pass_default_config = _without_effect("set_pass_default_config")
set_global_config = _without_effect("set_global_config")
get_pass_configs = _without_effect("get_pass_configs")
get_pass_config = get_pass_default_config = get_global_config = _default_value
log_debug = log_info = log_warn = log_warning = log_error = log_fatal = set_log_level = _do_nothing
