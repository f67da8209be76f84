"""./dev corpus: prints a line for each entry that does not simply pass, and then the counts."""

import argparse
import collections
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from . import timings
from .entries import Entry, read_entries
from .running import Outcome, preload, run

_DEFAULT_LIST = "../shared/spec/pypto-corpus.tsv"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="./dev corpus",
        description="Runs the vendor's PyPTO programs on cubesim, and changes none of their files.",
        epilog=f"CUBESIM_CORPUS names the list of programs; by default it is {_DEFAULT_LIST}. "
        "--timings --help tells how to compare with times measured on a device.",
    )
    add = parser.add_argument
    add("checkout", type=Path, help="a checkout of PyPTO")
    add("filters", nargs="*", help="parts of an entry's name, or values of its other columns")
    add("--failed", action="store_true", help="only the entries that failed when they last ran")
    add("--limit", type=float, default=900, metavar="SECONDS", help="for each entry (default 900)")
    add("--logs", type=Path, default=Path("build/corpus"), help="a folder for each entry's output")
    add("-v", "--verbose", action="store_true", help="list the entries that pass too")
    return parser


def _matches(entry: Entry, word: str) -> bool:
    is_field = word in (entry.group, entry.family, entry.trial, entry.fits)
    return is_field or (word in entry.name and word not in ("pass", "fail", "yes", "no"))


def _log_of(entry: Entry, folder: Path, suffix: str) -> Path:
    return folder / (re.sub(r"[^\w.-]+", "_", entry.name) + suffix)


def _print_counts(outcomes: Mapping[Entry, Outcome]) -> None:
    rows: dict[str, collections.Counter[Outcome]] = collections.defaultdict(collections.Counter)
    for entry, outcome in outcomes.items():
        rows[f"{entry.family}, marked {entry.trial}"][outcome] += 1
    print(f"\n{'':28}{'entries':>8}" + "".join(f"{outcome.value:>13}" for outcome in Outcome))
    for title, counts in sorted(rows.items()):
        print(f"{title:28}{counts.total():8}" + "".join(f"{counts[kind]:13}" for kind in Outcome))


def main() -> int:
    if sys.argv[1:2] == ["--timings"]:
        return timings.main(sys.argv[2:])
    parser = _parser()
    options = parser.parse_intermixed_args()
    checkout, logs = options.checkout.resolve(), options.logs.resolve()
    if not (checkout / "examples").is_dir():
        parser.error(f"{checkout} is no checkout of PyPTO: it has no examples/")
    try:
        listed = read_entries(Path(os.environ.get("CUBESIM_CORPUS", _DEFAULT_LIST)))
    except (OSError, ValueError) as error:
        parser.error(f"{error}; CUBESIM_CORPUS names the list of programs")
    chosen = [
        entry
        for entry in listed
        if all(_matches(entry, word) for word in options.filters)
        and (not options.failed or _log_of(entry, logs, ".failed").exists())
    ]
    if not chosen:
        parser.error("no entry matches")

    logs.mkdir(parents=True, exist_ok=True)
    preload()
    outcomes = {}
    for entry in chosen:
        log, failed_log = _log_of(entry, logs, ".log"), _log_of(entry, logs, ".failed")
        outcome, seconds, reason = run(entry, checkout, log, options.limit)
        outcomes[entry] = outcome
        failed_log.unlink(missing_ok=True)
        if outcome is Outcome.FAILED:
            log.rename(failed_log)
        if options.verbose or outcome is not Outcome.PASSED:
            why = f"\n{'':22}{reason}" if reason else ""
            print(f"{outcome.value:12}{seconds:6.1f} s  {entry.name}{why}", flush=True)
    _print_counts(outcomes)
    return any(e.trial == "pass" and outcome is Outcome.FAILED for e, outcome in outcomes.items())


if __name__ == "__main__":
    sys.exit(main())
