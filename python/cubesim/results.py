"""What a run and a sweep give back."""

import functools
import html
import json
from collections.abc import Mapping
from typing import Any

from . import _arrays
from ._library import Report
from ._simulator import Path, Simulator
from .errors import InvalidError


def _framed(page: str) -> str:
    """Puts a page in a frame, which keeps its styles and scripts apart from a notebook's."""
    return (
        f'<iframe srcdoc="{html.escape(page)}" title="cubesim report" '
        'style="width: 100%; height: 720px; border: 0"></iframe>'
    )


class Result:
    """One run or launch. In a notebook it shows its report.

    `metrics` has the names of docs/metrics.md. `outputs` and `probes` hold torch tensors if any
    input was one, and otherwise NumPy arrays.
    """

    def __init__(
        self,
        kernel: str,
        simulator: Simulator,
        inputs: Mapping[str, object],
        *,
        db: str | None,
        has_values: bool,
        wrote_in_place: bool = False,
    ) -> None:
        as_torch = any(map(_arrays.is_torch, inputs.values()))
        self.kernel = kernel
        self.db = db
        self.metrics: dict[str, Any] = json.loads(simulator.report(Report.JSON))
        self.outputs: dict[str, Any] = {
            tensor.name: inputs[tensor.name]
            if wrote_in_place and tensor.name in inputs
            else simulator.read(tensor, as_torch=as_torch)
            for tensor in (simulator.results() if has_values else ())
        }
        self.probes: dict[str, Any] = {
            probe.name: simulator.read(probe, as_torch=as_torch) for probe in simulator.probes()
        }
        # The reports of a run that was not stored are made from the run itself.
        self._simulator = simulator if db is None else None
        self._reports: dict[Report, str] = {}

    def _source(self) -> tuple[Simulator, int]:
        """Gives a handle that can report on the run, and the id that it knows the run by."""
        if self.db is not None:
            return Simulator(db=self.db), self.metrics["run_id"]
        if self._simulator is None:
            raise InvalidError("this is a copy of a result that was not stored; run it with db=")
        return self._simulator, 0

    def _report(self, report: Report) -> str:
        if report not in self._reports:
            simulator, run_id = self._source()
            self._reports[report] = simulator.report(report, run_id)
        return self._reports[report]

    def write_timeline(self, path: Path) -> None:
        """Writes the tasks for Perfetto, and the instructions if the run kept its timeline."""
        simulator, run_id = self._source()
        simulator.write_trace(run_id, path)

    def write_swimlane(self, path: Path) -> None:
        """Writes the tasks in the form of PyPTO's merged_swimlane.json."""
        simulator, run_id = self._source()
        simulator.write_swimlane(run_id, path)

    @property
    def run_id(self) -> int | None:
        """The run's id in the store `db`, or None if it was not stored."""
        run_id: int | None = self.metrics["run_id"]
        return run_id

    @property
    def bound(self) -> str:
        """One word for what limits the run, such as "hbm"."""
        return self._report(Report.BOUND)

    @property
    def verdict(self) -> str:
        """Some lines that give the reason for the run's time, and what to try."""
        return self._report(Report.VERDICT)

    @property
    def summary(self) -> str:
        """What `cubesim run` prints."""
        return self._report(Report.SUMMARY)

    @property
    def html(self) -> str:
        """The report as a page that needs no network."""
        return self._report(Report.HTML)

    def __str__(self) -> str:
        return self.summary

    def __repr__(self) -> str:
        metrics = self.metrics
        return f"<Result {self.kernel}: {metrics['cycles']} cycles, {metrics['time_us']:.2f} us>"

    def _repr_html_(self) -> str:
        return _framed(self.html)

    def __getstate__(self) -> dict[str, Any]:
        """A run stays in its process, so its reports go in its place."""
        if self._simulator is not None:
            for report in Report:
                self._report(report)
        return {**vars(self), "_simulator": None}


class Rows(list[dict[str, Any]]):
    """A sweep: a dict for each configuration, of its settings, `status`, `error` and metrics.

    In a notebook it shows its report.
    """

    def __init__(self, simulator: Simulator) -> None:
        super().__init__(map(json.loads, simulator.report(Report.JSON).split("\n")[:-1]))
        self._simulator = simulator

    @functools.cached_property
    def summary(self) -> str:
        """What `cubesim sweep` prints."""
        return self._simulator.report(Report.SUMMARY)

    @functools.cached_property
    def html(self) -> str:
        """The report as a page that needs no network."""
        return self._simulator.report(Report.HTML)

    def _repr_html_(self) -> str:
        return _framed(self.html)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is a plain list, since the sweep stays in its process."""
        return list, (list(self),)
