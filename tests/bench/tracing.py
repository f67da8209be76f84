"""What Python adds to a run: tracing an op, with and without our `pypto`, and launching again."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import cubesim

BANDS = 5000
OPS_PER_BAND = 8
TARGET_US = 15
ROWS, COLUMNS = 8 * BANDS, 64


def trace_graph() -> None:
    with cubesim.Graph("bench") as graph:
        x, y = (graph.argument(name, "fp32", (ROWS, COLUMNS)) for name in "xy")
        for first in graph.loop(0, ROWS, 8):
            band = graph.call("view", x, (8, COLUMNS), (first, 0))
            powers = graph.call("exp", graph.call("-", band, graph.call("amax", band, -1)))
            shares = graph.call("/", powers, graph.call("sum", powers, -1))
            graph.call("assemble", graph.call("*", shares, 2.0), (first, 0), y)


def trace_pypto(pypto: Any) -> None:
    x, y = (pypto.tensor([ROWS, COLUMNS], pypto.DT_FP32, name) for name in "xy")
    with pypto.function("bench", x, y):
        pypto.set_vec_tile_shapes(8, COLUMNS)
        for first in pypto.loop(0, ROWS, 8):
            band = pypto.view(x, [8, COLUMNS], [first, 0])
            powers = pypto.exp(band - pypto.amax(band, -1, True))
            shares = powers / pypto.sum(powers, -1, True)
            pypto.assemble(shares * 2.0, [first, 0], y)


def small_graph() -> cubesim.Graph:
    with cubesim.Graph("small") as graph:
        x = graph.argument("x", "fp32", (8, COLUMNS), data=np.zeros((8, COLUMNS), np.float32))
        graph.call("assemble", graph.call("*", x, 2.0), (0, 0), x)
    return graph


def best_seconds(work: Callable[[], object], clock: Callable[[], float], repeats: int) -> float:
    def once() -> float:
        start = clock()
        work()
        return clock() - start

    return min(once() for _ in range(repeats))


def main() -> None:
    cubesim.use_standins(table=False)
    import pypto

    print(f"Tracing {BANDS * OPS_PER_BAND:,} ops, in CPU time; the target is {TARGET_US} us an op")
    for name, work in (("Graph.call", trace_graph), ("pypto", lambda: trace_pypto(pypto))):
        op_us = best_seconds(work, time.process_time, 3) * 1e6 / (BANDS * OPS_PER_BAND)
        print(f"  {name:<12}{op_us:5.1f} us an op{'  MISSED' if op_us >= TARGET_US else ''}")

    with (
        tempfile.TemporaryDirectory() as folder,
        cubesim.use_device(cubesim.Device(db=Path(folder, "cubesim.db"))),
    ):
        launch_ms = best_seconds(small_graph().launch, time.perf_counter, 50) * 1e3
        stored_kib = Path(folder, "cubesim.db").stat().st_size / 1024 / 50
    print(f"Launching a small kernel again: {launch_ms:.1f} ms, and {stored_kib:.0f} KiB of store")


if __name__ == "__main__":
    main()
