"""Runs one entry as `python -m cubesim` would, in a fork that has PyTorch imported already."""

import contextlib
import enum
import gc
import importlib
import multiprocessing
import os
import re
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cubesim
import cubesim.__main__

from .entries import Entry


class Outcome(enum.Enum):
    PASSED = "passed"
    NO_LAUNCH = "no launch"  # Its assertions held, but it ran no kernel.
    SIMULATED = "timing only"
    FAILED = "failed"
    LEFT_OUT = "left out"  # It is too large for a small host.


class Verdict(NamedTuple):
    outcome: Outcome
    seconds: float = 0
    reason: str = ""


def preload() -> None:
    sys.dont_write_bytecode = True
    cubesim.use_standins(table=False)
    for module in ("pypto", "pytest", "xdist.plugin", "torch._dynamo"):
        importlib.import_module(module)
    # Most entries are quicker than loading other plugins, or than collecting PyTorch's objects.
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    gc.freeze()


def _command(entry: Entry, checkout: Path, store: Path) -> list[str]:
    options = ["--db", str(store), *(["--timing-only"] if entry.is_timing_only else [])]
    if entry.is_script:
        return [*options, str(checkout / entry.name)]
    # Without its plugin for them, pytest disregards the vendor's skip marks.
    plugins = ["-p", "no:skipping", "-p", "no:cacheprovider", "-p", "xdist.plugin"]
    plugins += ["-W", "ignore::pytest.PytestAssertRewriteWarning"]
    return [*options, "-m", "pytest", *plugins, "-qs", "--tb=short", f"{checkout}/{entry.name}"]


def _run_in_child(work: Callable[[], int | None], scratch: str, log: Path) -> None:
    os.chdir(scratch)
    tempfile.tempdir = scratch
    with log.open("w") as file:
        os.dup2(file.fileno(), sys.stdout.fileno())
        os.dup2(file.fileno(), sys.stderr.fileno())
    sys.exit(work())


def run_forked(work: Callable[[], int | None], log: Path, limit_seconds: float) -> int | None:
    """Does the work in a folder of its own. Gives its status, or None if it passed the limit."""
    with tempfile.TemporaryDirectory(prefix="cubesim-corpus-") as scratch:
        child = multiprocessing.get_context("fork").Process(
            target=_run_in_child, args=(work, scratch, log)
        )
        child.start()
        try:
            child.join(limit_seconds)
            return child.exitcode
        finally:
            child.kill()
            child.join()


def _launch_count(store: Path) -> int:
    if not store.exists():
        return 0
    with contextlib.closing(sqlite3.connect(store)) as database:
        return int(database.execute("SELECT count(*) FROM runs").fetchone()[0])


def failure_reason(output: str, status: int | None) -> str:
    if status is None:
        return "it passed the time limit"
    if status < 0:
        return f"signal {-status} ended it"
    errors = re.findall(r"^(?:E +)?([\w.]*(?:Error|Exception)\b.*)", output, re.MULTILINE)
    return str((errors or output.strip().splitlines() or [f"status {status}"])[-1])


def _outcome(entry: Entry, status: int | None, launches: int, output: str) -> Outcome:
    # With no values, the program's own comparison must fail. Only cubesim must not.
    if entry.is_timing_only:
        is_refused = "pypto.error." in output or (status is not None and status < 0)
        return Outcome.SIMULATED if launches and not is_refused else Outcome.FAILED
    # Pytest also succeeds where a test skips itself.
    if status != 0 or not (entry.is_script or re.search(r"^\d+ passed", output, re.MULTILINE)):
        return Outcome.FAILED
    return Outcome.PASSED if launches else Outcome.NO_LAUNCH


def run(entry: Entry, checkout: Path, log: Path, limit_seconds: float) -> Verdict:
    if entry.fits == "no":
        return Verdict(Outcome.LEFT_OUT)
    start = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="cubesim-corpus-") as scratch:
        store = Path(scratch, "cubesim.db")
        command = _command(entry, checkout, store)
        status = run_forked(lambda: cubesim.__main__.main(command), log, limit_seconds)
        launches = _launch_count(store)
    output = log.read_text(errors="replace")
    outcome = _outcome(entry, status, launches, output)
    reason = failure_reason(output, status) if outcome is Outcome.FAILED else ""
    return Verdict(outcome, time.monotonic() - start, reason)
