"""python -m cubesim: runs a script or a module with our `pypto` in place of the vendor's."""

import argparse
import importlib.util
import os
import runpy
import sys
from collections.abc import Sequence

from . import __version__, _failures, _session
from .device import DEFAULT_DB, Device
from .errors import Error

# Each of these is short for -D NAME=VALUE, as on the command line.
_SETTING_OPTIONS = {
    "chip": "a bundled chip or a chip file",
    "sched": "the scheduler",
    "l2": "cold, warm or dirty: each launch starts so, and shares nothing with the others",
}


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise argparse.ArgumentTypeError(f"'{text}' is not NAME=VALUE")
    return name, value


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m cubesim",
        usage="%(prog)s [OPTIONS] script.py ARGS...\n       %(prog)s [OPTIONS] -m module ARGS...",
        description="Runs a PyPTO program on a simulated device, and stores each launch as a run.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add(
        "-D",
        dest="settings",
        metavar="NAME=VALUE",
        type=_setting,
        action="append",
        default=[],
        help="a setting, for every kernel that it fits",
    )
    for name, summary in _SETTING_OPTIONS.items():
        add(f"--{name}", help=summary)
    add("--db", default=DEFAULT_DB, metavar="PATH", help=f"the store (default {DEFAULT_DB})")
    values = parser.add_mutually_exclusive_group().add_argument
    values("--check", action="store_true", help="compare each launch with the naive evaluator")
    values("--timing-only", action="store_true", help="compute no values, so write no outputs")
    add("--strict", action="store_true", help="fail on any instruction that the chip lacks")
    add("--timeline", action="store_true", help="store every instruction's times")
    add("-j", "--jobs", type=int, default=0, metavar="N", help="host threads (default all)")
    add("--version", action="version", version=f"cubesim {__version__}")
    add("-m", dest="is_module", action="store_true", help="run a module, such as pytest")
    add("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    return parser


def _device(options: argparse.Namespace) -> Device:
    shorthands = {name: getattr(options, name) for name in _SETTING_OPTIONS}
    return Device(
        settings=dict(options.settings) | {k: v for k, v in shorthands.items() if v is not None},
        db=options.db,
        check=options.check,
        strict=options.strict,
        timing_only=options.timing_only,
        timeline=options.timeline,
        jobs=options.jobs,
    )


def _run_module(module: str, arguments: list[str]) -> None:
    plugin = ["-p", "cubesim._pytest_plugin"] if module == "pytest" else []
    sys.argv = [module, *plugin, *arguments]
    runpy.run_module(module, run_name="__main__", alter_sys=True)


def _run_script(script: str, arguments: list[str]) -> None:
    sys.argv = [script, *arguments]
    # Python put the current folder first, where a script expects its own.
    if sys.path[0] == os.getcwd():
        del sys.path[0]
    sys.path.insert(0, os.path.dirname(os.path.realpath(script)))
    runpy.run_path(os.path.abspath(script), run_name="__main__")


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    options = parser.parse_args(argv)
    if not options.command:
        parser.error("name a script, or a module after -m")
    target, *arguments = options.command
    if options.is_module and not importlib.util.find_spec(target.partition(".")[0] or "?"):
        parser.error(f"there is no module '{target}'")
    if not options.is_module and not os.path.exists(target):
        parser.error(f"there is no script '{target}'; the `cubesim` command runs other kernels")
    try:
        _session.begin(_device(options))
    except Error as error:
        print(f"cubesim: {error.message}", file=sys.stderr)
        return error.status
    _session.use_standins()
    try:
        (_run_module if options.is_module else _run_script)(target, arguments)
    except SystemExit as ending:
        if ending.code:
            _failures.print_failure(ending)
        raise
    except Exception as error:
        _failures.print_failure(error)
        return error.status if isinstance(error, Error) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
