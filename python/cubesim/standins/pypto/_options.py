"""The calls that set and get options. `_option_table` says what each option does."""

import contextlib
import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from cubesim import caller_site

from ._context import context
from ._option_table import OLDER_SWITCHES, OPTIONS
from ._scope import Scope
from ._tiles import cube_tile, vec_tile
from .error import Site

Options = Mapping[str, Any] | None


def with_groups(scope: Scope, groups: Sequence[Options], site: Site) -> Scope:
    """Scripts change their dicts afterwards, so the scope takes a copy."""
    values = {name: copy.copy(value) for group in groups if group for name, value in group.items()}
    for name, meanings in OLDER_SWITCHES.items():
        if values.get(name) in range(len(meanings)):
            meant = meanings[values.pop(name)]
            # A merge map wins over its mode, whichever is set first.
            maps = {key for key in scope.options if key.endswith("_setting")}
            values = {key: meant[key] for key in meant.keys() - maps} | values
    return scope.with_options(values, site)


def _changed(
    scope: Scope,
    site: Site,
    pass_options: Options = None,
    runtime_options: Options = None,
    host_options: Options = None,
    codegen_options: Options = None,
    verify_options: Options = None,
    debug_options: Options = None,
    operation_options: Options = None,
    vec_tile_shapes: Sequence[int] | None = None,
    cube_tile_shapes: Sequence[Any] | None = None,
    conv_tile_shapes: object = None,
    matrix_size: object = None,
) -> Scope:
    if vec_tile_shapes:
        scope = scope._replace(vec_tile=vec_tile(vec_tile_shapes, site))
    if cube_tile_shapes:
        scope = scope._replace(cube_tile=cube_tile(site, *cube_tile_shapes))
    groups = (pass_options, runtime_options, host_options, codegen_options, verify_options)
    return with_groups(scope, (*groups, debug_options, operation_options), site)


@contextlib.contextmanager
def _scoped(site: Site, *args: Any, **named: Any) -> Iterator[None]:
    outer = context.scope
    context.scope = _changed(outer, site, *args, **named)
    try:
        yield
    finally:
        context.scope = outer


def options(name: str = "", *args: Any, **named: Any) -> Any:
    """Takes what `set_options` does, for a `with` block or for the function that it decorates."""
    return _scoped(caller_site(), *args, **named)


def set_options(*args: Any, **named: Any) -> None:
    """Sets groups of options, such as `pass_options={...}`, and tiles, to the end of the scope."""
    context.scope = _changed(context.scope, caller_site(), *args, **named)


def reset_options() -> None:
    context.scope = Scope()


def set_semantic_label(label: str) -> None:
    """Names the ops that follow, in reports and in the merge settings."""
    context.scope = context.scope._replace(label=label)


def option_value(scope: Scope, name: str) -> Any:
    option = scope.options.get(name)
    return option.value if option else OPTIONS[name].default


def _set(**values: Any) -> None:
    context.scope = with_groups(context.scope, (values,), caller_site())


def _getter(group: str) -> Callable[[], dict[str, Any]]:
    names = [name for name, info in OPTIONS.items() if info.group == group]
    return lambda: {name: copy.copy(option_value(context.scope, name)) for name in names}


# No two groups have an option of the same name.
set_pass_options = set_host_options = set_codegen_options = set_debug_options = _set
set_verify_options = set_operation_options = set_runtime_options = _set

get_pass_options = _getter("pass")
get_runtime_options = _getter("runtime")
get_host_options = _getter("host")
get_codegen_options = _getter("codegen")
get_verify_options = _getter("verify")
get_debug_options = _getter("debug")
get_operation_options = _getter("operation")
