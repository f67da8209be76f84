"""A script's launches, as lines of JSON in a file, and the table that is made of them at exit."""

import collections
import contextlib
import json
import os
import re
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ._library import CHECKOUT_BUILD_FOLDER, Report
from ._simulator import Simulator
from .device import DEFAULT_DB, Device
from .errors import Error
from .results import Result

_MAX_ROWS = 20


class _Launch(NamedTuple):
    kernel: str
    run_id: int
    time_us: float
    settings: Sequence[str]


class Journal:
    def __init__(self, path: str) -> None:
        self._path = path

    def _append(self, entry: _Launch | None) -> None:
        # One write to a file in append mode keeps the lines of several processes whole. A child
        # that outlives the script finds the file gone.
        with contextlib.suppress(FileNotFoundError):
            descriptor = os.open(self._path, os.O_WRONLY | os.O_APPEND)
            try:
                os.write(descriptor, json.dumps(entry).encode() + b"\n")
            finally:
                os.close(descriptor)

    def add_launch(self, result: Result, settings: Sequence[str]) -> None:
        metrics = result.metrics
        self._append(_Launch(result.kernel, metrics["run_id"], metrics["time_us"], settings))

    def add_attempt(self) -> None:
        self._append(None)

    def print_and_remove(self, device: Device, folder: str) -> None:
        """`folder` is where the script was started, and so where the commands will be typed."""
        with open(self._path, encoding="ascii") as file:
            entries = [json.loads(line) for line in file]
        os.remove(self._path)
        launches = [_Launch(*entry) for entry in entries if entry]
        with contextlib.suppress(OSError, ValueError):
            sys.stdout.flush()
        if launches:
            print("", *_table(launches, device, folder), sep="\n", file=sys.stderr)
        elif not entries:
            print("cubesim: no kernel was launched", file=sys.stderr)


def _program(folder: str) -> str:
    """Spells the command so that it runs where it is printed."""
    if not shutil.which("cubesim"):
        for place in (sysconfig.get_path("scripts"), CHECKOUT_BUILD_FOLDER):
            if path := shutil.which("cubesim", path=place):
                return _nearest(path, folder)
    return "cubesim"


def _nearest(path: str, folder: str) -> str:
    relative = os.path.relpath(path, folder)
    return path if relative.startswith(os.pardir) or os.sep not in relative else relative


def _bound(launch: _Launch, db: str) -> str:
    try:
        return Simulator(db=db).report(Report.BOUND, launch.run_id)
    except Error:
        return "-"  # The script has removed the store.


def _counted(count: int, one: str, several: str) -> str:
    return f"{count:,} {one if count == 1 else several}"


def _aligned(rows: list[list[str]], figures: range) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = [
            cell.rjust(width) if column in figures else cell.ljust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        yield "  " + "  ".join(cells).rstrip()


def _table(launches: list[_Launch], device: Device, folder: str) -> Iterator[str]:
    by_kernel = collections.defaultdict(list)
    for launch in launches:
        by_kernel[launch.kernel].append(launch)
    totals = {name: sum(one.time_us for one in group) for name, group in by_kernel.items()}
    names = sorted(totals, key=lambda name: (-totals[name], name))
    program = _program(folder)
    store = [] if device.db == os.path.join(folder, DEFAULT_DB) else ["--db", device.db]

    rows = [["kernel", "launches", "total_us", "longest_us", "bound", "page of the longest"]]
    for name in names[:_MAX_ROWS]:
        longest = max(by_kernel[name], key=lambda one: (one.time_us, -one.run_id))
        page = re.sub(r"\W+", "_", name) + ".html"
        command = shlex.join([program, "report", str(longest.run_id), *store, "--html", page])
        figures = [f"{len(by_kernel[name]):,}", f"{totals[name]:,.2f}", f"{longest.time_us:,.2f}"]
        rows.append([name, *figures, _bound(longest, device.db), command])

    yield (
        f"cubesim: {_counted(len(launches), 'launch', 'launches')} of "
        f"{_counted(len(names), 'kernel', 'kernels')}, {sum(totals.values()):,.2f} us on the device"
        + (" (timing only, so no output was written)" if device.timing_only else "")
    )
    yield from _aligned(rows, figures=range(1, 4))
    if len(names) > _MAX_ROWS:
        listing = shlex.join([program, "list", "runs", *store])
        yield f"  and {len(names) - _MAX_ROWS:,} quicker; `{listing}` has every launch"
    fitted = {name for launch in launches for name in launch.settings}
    for name in device.settings:
        if name not in fitted:
            yield f"cubesim: warning: -D {name} had no effect: no kernel has that label or tensor"
