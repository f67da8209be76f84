"""./dev corpus --timings: runs the vendor's timed kernels without values, and prints the errors."""

import argparse
import csv
import functools
import importlib
import io
import json
import os
import re
import statistics
import subprocess
import sys
import tarfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cubesim

from .recipes import OLD_SPELLINGS, OLD_UNTIL, RECIPES, Recipe
from .running import failure_reason, preload, run_forked

# PyPTO's combine_axis has been on by default since this day.
_COMBINED_SINCE = "2026-05-14"
_CHIP_IF_NOT_STATED = "910B1"
_FIGURES = "figures.json"


class Row(NamedTuple):
    """These are the table's columns."""

    id: str
    commit: str
    kernel_file: str
    kernel_function: str
    test_file: str
    test_entry: str
    chip: str
    measured_us: str
    measured_over: str
    tasks: str

    @property
    def metric(self) -> str:
        return "span_us" if self.measured_over.startswith("span") else "time_us"

    @property
    def recipe(self) -> Recipe:
        return next((v for k, v in RECIPES.items() if re.match(k, self.id)), Recipe())


def _read_rows(path: Path) -> list[Row]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        table = csv.DictReader(file)
        missing = [column for column in Row._fields if column not in (table.fieldnames or ())]
        if missing:
            raise ValueError(f"{path} has no column {', '.join(missing)}")
        return [Row(*(row[column] for column in Row._fields)) for row in table]


def _git(checkout: Path, *arguments: str) -> bytes:
    command = ["git", "-C", str(checkout), *arguments]
    return subprocess.run(command, capture_output=True, check=True).stdout


def _find_commit(commit: str, checkouts: Sequence[Path]) -> tuple[Path, str]:
    """Gives the checkout that has the commit, and its date."""
    for checkout in checkouts:
        try:
            return checkout, _git(checkout, "log", "-1", "--format=%cs", commit, "--").decode()
        except subprocess.CalledProcessError:
            continue
    raise ValueError(f"no checkout has the commit {commit}")


def _edit(path: Path, edits: Mapping[str, str], *, must_match: bool = True) -> None:
    for pattern, replacement in edits.items():
        text, count = re.subn(pattern, replacement, path.read_text(encoding="utf-8"))
        if must_match and not count:
            raise ValueError(f"nothing in {path.name} matches {pattern}")
        path.write_text(text, encoding="utf-8")


def _export(row: Row, checkout: Path, date: str) -> None:
    """Copies the program's folder into the current one, as it was at the commit."""
    folder = Path(os.path.commonpath([Path(row.kernel_file).parent, Path(row.test_file).parent]))
    archive = _git(checkout, "archive", row.commit, "--", str(folder))
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        for member in files:
            if member.isfile() and member.name.endswith(".py") and ".." not in member.name:
                files.extract(member)
    if date < OLD_UNTIL:
        _edit(Path(row.kernel_file), OLD_SPELLINGS, must_match=False)
    _edit(Path(row.test_file), row.recipe.test_edits)
    _edit(Path(row.kernel_file), row.recipe.kernel_edits)


def _launch_in_child(row: Row, options: argparse.Namespace, figures: Path) -> None:
    checkout, date = _find_commit(row.commit, options.checkouts)
    _export(row, checkout, date)
    recipe, test = row.recipe, Path(row.test_file).resolve()

    # What follows the launch only compares values, and there are none.
    def finish(result: cubesim.Result, settings: Sequence[str]) -> None:
        if result.kernel == (recipe.launched or row.kernel_function):
            figures.write_text(json.dumps(dict(result.metrics)))
            sys.stdout.flush()
            os._exit(0)

    stated_chip = re.match(r"910B\d", row.chip)
    settings = {"chip": stated_chip[0] if stated_chip else _CHIP_IF_NOT_STATED, "l2": "cold"}
    settings |= dict(setting.split("=", 1) for setting in options.settings)
    device = cubesim.Device(settings=settings, db=options.db, timing_only=True, jobs=1)
    device.listener = finish
    combines_axis = (
        date >= _COMBINED_SINCE if recipe.combines_axis is None else recipe.combines_axis
    )
    sys.path.insert(0, str(test.parent))
    with cubesim.use_device(device):
        pypto = importlib.import_module("pypto")
        pypto.experimental.set_operation_options(combine_axis=combines_axis)
        module = importlib.import_module(test.stem)
        for name in recipe.skipped:
            setattr(module, name, lambda *args, **named: None)
        getattr(module, row.test_entry)(**recipe.arguments())
    raise RuntimeError(f"{row.test_entry} never launched {row.kernel_function}")


def _time_row(row: Row, options: argparse.Namespace) -> Mapping[str, Any] | str:
    """Gives the launch's metrics, or the reason why there are none."""
    log, figures = (options.logs / f"{row.id}.{suffix}" for suffix in ("log", _FIGURES))
    figures.unlink(missing_ok=True)
    status = run_forked(
        functools.partial(_launch_in_child, row, options, figures), log, options.limit
    )
    if figures.exists():
        return dict(json.loads(figures.read_text()))
    return failure_reason(log.read_text(errors="replace"), status)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="./dev corpus --timings",
        description="Times the vendor's PyPTO kernels, each at the commit that was measured.",
    )
    add = parser.add_argument
    add("table", type=Path, help="the measurements, such as python_kernels.csv")
    add("checkouts", type=Path, nargs="+", help="git repositories that hold the rows' commits")
    add("--only", default="", metavar="PATTERN", help="only the rows whose id this matches")
    add("-D", dest="settings", action="append", default=[], metavar="NAME=VALUE", help="a setting")
    add("--db", type=Path, default=Path("build/corpus/timings.db"), help="the store for the runs")
    add("--limit", type=float, default=900, metavar="SECONDS", help="for each row (default 900)")
    add("--logs", type=Path, default=Path("build/corpus"), help="a folder for each row's output")
    return parser


def main(arguments: Sequence[str]) -> int:
    parser = _parser()
    options = parser.parse_intermixed_args(arguments)
    options.checkouts = [checkout.resolve() for checkout in options.checkouts]
    options.db, options.logs = options.db.resolve(), options.logs.resolve()
    try:
        rows = [row for row in _read_rows(options.table) if re.search(options.only, row.id)]
    except (OSError, ValueError, re.error) as fault:
        parser.error(str(fault))
    if not rows or not all("=" in setting for setting in options.settings):
        parser.error("-D takes NAME=VALUE" if rows else "no row matches")

    for folder in (options.logs, options.db.parent):
        folder.mkdir(parents=True, exist_ok=True)
    preload()
    line = "{:32}{:>6}{:>13}{:>10}{:>10}{:>9}{:>7}{:>8}".format
    print(line("id", "over", "measured_us", "span_us", "time_us", "error", "tasks", "stated"))
    errors: dict[str, list[float]] = {}
    for row in rows:
        metrics = _time_row(row, options)
        if isinstance(metrics, str):
            print(f"{row.id:32}failed: {metrics}", flush=True)
            continue
        error = metrics[row.metric] / float(row.measured_us) - 1
        errors.setdefault(row.metric, []).append(abs(error))
        times = (f"{metrics[name]:.1f}" for name in ("span_us", "time_us"))
        counts = metrics["tasks"], row.tasks or "-"
        print(
            line(row.id, row.measured_over, row.measured_us, *times, f"{error:+.1%}", *counts),
            flush=True,
        )
    print()
    for metric, values in errors.items():
        print(f"{metric}: mean error {statistics.fmean(values):.1%} over {len(values)} rows")
    return sum(map(len, errors.values())) < len(rows)
