"""Runs and sweeps of a kernel that the command line could name."""

import os
from collections.abc import Iterable, Mapping

from . import _session
from ._library import Flag, lib
from ._simulator import Path, Simulator, run_flags, setting_text
from ._sites import notice
from .errors import InvalidError
from .results import Result, Rows

Inputs = Mapping[str, object] | Path


def _arrays_among(inputs: Inputs | None) -> Mapping[str, object]:
    if inputs is None or isinstance(inputs, (str, os.PathLike)):
        return {}
    if not isinstance(inputs, Mapping):
        raise InvalidError(
            f"inputs must map names to arrays, or name a file or folder, "
            f"and is a {type(inputs).__name__}"
        )
    return inputs


def _open(
    kernel: Path, inputs: Inputs | None, settings: Mapping[str, str], db: Path | None, jobs: int
) -> Simulator:
    simulator = Simulator(settings, db, jobs)
    simulator.load(kernel)
    if isinstance(inputs, (str, os.PathLike)):
        simulator.set("inputs", os.fspath(inputs))
    for name, array in _arrays_among(inputs).items():
        simulator.bind_array(name, array)
    _session.note_run()
    return simulator


def run(
    kernel: Path,
    /,
    inputs: Inputs | None = None,
    *,
    check: bool = False,
    strict: bool = False,
    timing_only: bool = False,
    timeline: bool = False,
    probes: bool = True,
    advise: bool = False,
    db: Path | None = None,
    jobs: int = 0,
    settings: Mapping[str, object] | None = None,
    **named_settings: object,
) -> Result:
    """Simulates a bundled kernel, a file or run:ID. It changes no input.

    Other keywords are settings; `settings` takes those whose names cannot be keywords. The run is
    stored only if `db` is given. With `advise`, its verdict has only the suggestions that were
    simulated to be faster.

    >>> import numpy as np
    >>> a, b = np.ones((64, 80), np.float16), np.ones((80, 48), np.float16)
    >>> result = run("matmul", inputs={"a": a, "b": b}, m=64, n=48, k=80, check=True)
    >>> float(result.outputs["c"][0, 0]), result.metrics["check"]
    (80.0, 'pass')
    """
    flags = run_flags(check=check, timing_only=timing_only, strict=strict, timeline=timeline)
    flags |= Flag.PROBES * probes | Flag.ADVISE * advise
    given = {**(settings or {}), **named_settings}
    texts = {name: setting_text(value) for name, value in given.items() if value is not None}
    simulator = _open(kernel, inputs, texts, db, jobs)
    status = simulator.interruptibly(lambda: int(lib.cubesim_run(simulator.pointer, flags)))
    simulator.unbind_all()
    simulator.save_and_check(status, db)
    return Result(
        os.fspath(kernel),
        simulator,
        _arrays_among(inputs),
        db=None if db is None else os.path.abspath(db),
        has_values=not timing_only,
    )


def _alternatives_text(name: str, value: object) -> str:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, str) or not isinstance(value, Iterable):
        return setting_text(value)
    texts = [setting_text(alternative) for alternative in value]
    if not texts:
        raise InvalidError(f"{name} has no alternatives, so there is nothing to sweep")
    return ",".join(texts)


def sweep(
    kernel: Path,
    /,
    inputs: Inputs | None = None,
    *,
    check: bool = False,
    strict: bool = False,
    db: Path | None = None,
    jobs: int = 0,
    settings: Mapping[str, object] | None = None,
    **named_settings: object,
) -> Rows:
    """Runs every combination of the settings' alternatives, the last varying fastest.

    Runs are timing-only unless `check` is given. With `db`, they are stored, and what the store
    holds already is not simulated again. A configuration that fails keeps its row.

    >>> rows = sweep("matmul", m=[128, 256], n=64, k=64, cube_tile=["auto", "7x7x7"])
    >>> [(row["m"], row["status"]) for row in rows]
    [(128, 'ok'), (128, 'illegal'), (256, 'ok'), (256, 'illegal')]
    """
    flags = run_flags(check=check, timing_only=not check, strict=strict)
    given = {**(settings or {}), **named_settings}
    texts = {
        name: _alternatives_text(name, value) for name, value in given.items() if value is not None
    }
    simulator = _open(kernel, inputs, texts, db, jobs)
    path = None if db is None else os.fsencode(os.path.abspath(db))
    status = simulator.interruptibly(lambda: int(lib.cubesim_sweep(simulator.pointer, flags, path)))
    simulator.unbind_all()
    simulator.check(status)
    rows = Rows(simulator)
    if all(row["status"] != "ok" for row in rows):
        notice(f"no configuration could be run; the first: {rows[0]['error']}", once=False)
    return rows
