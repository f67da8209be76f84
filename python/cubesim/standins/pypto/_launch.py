"""What both forms of launch share: opening a trace, binding its arguments, and running it."""

import contextlib
import functools
import math
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy
import torch

import cubesim
import torch_npu

from ._context import as_pypto_error, call, context
from ._coverage import describe_gaps
from ._enums import CompStage, RunMode, bytes_of, dtype_name
from ._numbers import integers
from ._options import option_value
from ._scope import Scope
from ._strays import with_stray_views
from ._tensor import LAYOUTS, Contents, Memory, Tensor, cache_of, in_memory, never_empty
from ._trace import Trace
from .error import FeError, PassError, Site


def _launches_early(scope: Scope) -> bool:
    """Mode 0 does so only in a graph, 1 always, and 2 never."""
    mode = option_value(scope, "launch_early_mode")
    return bool(mode == 1 or (mode == 0 and torch_npu.npu.is_in_graph()))


@contextlib.contextmanager
def tracing(name: str, site: Site, scope: Scope) -> Iterator[Trace]:
    """What the body sets is gone afterwards."""
    if context.trace is not None:
        raise FeError(f"the kernel '{name}' starts within another; call a plain function there")
    outer = context.scope
    try:
        trace = Trace(name, site)
        with trace.graph:
            context.trace, context.scope = trace, scope
            yield trace
            trace.state(context.scope)
            if _launches_early(context.scope):
                trace.graph.set_default("runtime.early_launch", 1)
    except cubesim.Error as error:
        raise as_pypto_error(error, FeError) from error.__cause__
    finally:
        context.trace, context.scope = None, outer


def bind(trace: Trace, x: Tensor) -> None:
    """Makes a declared tensor an argument of the kernel."""
    shape = x.shape
    plain = integers(shape, "an argument's shape")
    name = trace.name_argument(x.name)
    trace.argument_bytes[name] = math.prod(plain) * bytes_of(x.dtype)
    if -1 in plain:
        raise FeError(
            f"'{name}' has a dynamic extent, but cubesim traces with every extent known; declare "
            "it with pypto.from_torch(data, dynamic_axis=[...])"
        )
    extents = never_empty(plain)
    data = x.data if extents == plain else bytearray(math.prod(extents) * bytes_of(x.dtype))
    value = trace.graph.argument(
        name, dtype_name(x.dtype), extents, data=data, layout=LAYOUTS[x.format], cache=cache_of(x)
    )
    x.contents = in_memory(Memory(value, name), x.format, shape)
    trace.unread_arguments.add(name)
    x.stores_moves = True


def bind_as_alias(x: Tensor, first: Tensor) -> None:
    """One tensor was passed twice, so its two names must see each other's stores."""
    assert first.contents is not None
    held, shape = first.contents, x.shape
    value = call("alias", held.value, shape)
    x.contents = Contents(held.trace, value, held.format, shape, memory=held.memory)
    x.stores_moves = True


def output_folder() -> Path:
    """PyPTO leaves its files in such a folder, and scripts look for the process id in its name."""
    return Path("output", f"output_{os.getpid()}")


def _made(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _save_probe(name: str, values: torch.Tensor) -> None:
    """NumPy has no bf16, so that is saved as fp32."""
    plain = values.float() if values.dtype is torch.bfloat16 else values
    numpy.save(_made(output_folder() / "tensor") / f"{name}.npy", plain.numpy())


def _timeline_folder(scope: Scope) -> Path | None:
    if option_value(scope, "run_mode") == RunMode.SIM:
        return output_folder() / "CostModelSimulationOutput"
    return output_folder() if option_value(scope, "runtime_debug_mode") else None


def launch(trace: Trace, buffers: Mapping[str, torch.Tensor] | None = None) -> None:
    scope = trace.scope
    if option_value(scope, "compile_stage") != CompStage.ALL_COMPLETE:
        cubesim.notice(
            "with compile_stage set, a kernel is traced and does not run",
            site=scope.options["compile_stage"].site,
        )
        return
    timeline_folder = _timeline_folder(scope)

    def run() -> float:
        try:
            result = trace.graph.launch(buffers, timeline=timeline_folder is not None)
        except cubesim.Error as error:
            raise as_pypto_error(with_stray_views(error, trace), PassError) from None
        name = trace.graph.name
        if not trace.graph.device.timing_only:
            stores = {x: its for x, its in trace.stores.items() if trace.argument_bytes[x]}
            untouched = [
                x
                for x, size in trace.argument_bytes.items()
                if size and x in trace.unread_arguments and x not in stores
            ]
            cubesim.hint(name, functools.partial(describe_gaps, name, stores, untouched))
        if trace.has_computed and not result.metrics["tasks"] and not trace.stores:
            cubesim.notice(
                f"{name} stores nothing that it computes: `y = v` and `y += v` only "
                "rebind the name, and `y[:] = v` stores",
                site=trace.site,
            )
        for argument, site in trace.unread_copies.values():
            cubesim.notice(
                f"this store changes a copy of part of '{argument}', which nothing then reads; "
                f"to change '{argument}', store to it directly, as in {argument}[i, 0:n] = v",
                site=site,
            )
        if timeline_folder:
            result.write_swimlane(_made(timeline_folder) / "merged_swimlane.json")
        for probe, values in result.probes.items():
            _save_probe(probe, torch.as_tensor(values))
        return float(result.metrics["time_us"])

    torch_npu.npu.run_launch(run)
