"""The list of programs, which is a table of tab-separated columns that lies outside the project."""

import csv
from dataclasses import dataclass
from pathlib import Path

_COLUMNS = ("entry", "group", "trial", "fits")


@dataclass(frozen=True)
class Entry:
    name: str  # It is a script's path in the checkout, or pytest's name for a test.
    group: str
    trial: str  # A plain tracer with PyTorch's arithmetic gave this: pass, fail or too-large.
    fits: str  # Whether a small host can run it: yes, slow or no.

    @property
    def is_script(self) -> bool:
        return "::" not in self.name

    @property
    def is_timing_only(self) -> bool:
        return self.trial == "too-large"

    @property
    def family(self) -> str:
        return "operators" if self.group.startswith("st-") else self.group


def read_entries(path: Path) -> list[Entry]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        table = csv.DictReader(file, delimiter="\t")
        missing = [column for column in _COLUMNS if column not in (table.fieldnames or ())]
        if missing:
            raise ValueError(f"{path} has no column {', '.join(missing)}")
        return [Entry(*(row[column] for column in _COLUMNS)) for row in table]
