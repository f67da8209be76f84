"""PyPTO's options: the group and default of each, and what it does to a cubesim graph."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import cubesim

from ._enums import CompStage, RunMode
from .error import FeError, Site

Effect = Callable[[cubesim.Graph, str, Any, Site], None]

_SCHEDULERS = ("fifo", "l2-affinity", "fair", "l2-affinity+fair")

# A merge map's key may number a kind of like subgraphs, in every function or in one of PyPTO's own.
_NUMBERED_KINDS = 32
_FUNCTION_KEY = re.compile(r"func(\d+)_(\d+)")


def _no_effect(graph: cubesim.Graph, name: str, value: Any, site: Site) -> None:
    cubesim.notice(f"the option {name} has no effect in cubesim", site=site)


def _not_modelled(graph: cubesim.Graph, name: str, value: Any, site: Site) -> None:
    cubesim.notice(
        f"the option {name} has no effect in cubesim, though it can change the time on a device",
        site=site,
    )


def _read_at_launch(graph: cubesim.Graph, name: str, value: Any, site: Site) -> None:
    """It changes what a launch does, and not the graph."""


def _graph_option(cubesim_name: str) -> Effect:
    return lambda graph, name, value, site: graph.call("option", cubesim_name, value, site=site)


def _scheduler(graph: cubesim.Graph, name: str, value: Any, site: Site) -> None:
    if value not in range(len(_SCHEDULERS)):
        raise FeError(f"{name} is {value!r}, but must be 0, 1, 2 or 3", *site)
    graph.set_default("sched", _SCHEDULERS[value])


def _thread_limit(graph: cubesim.Graph, name: str, value: Any, site: Site) -> None:
    """Any number out of range leaves the choice to the runtime."""
    if not isinstance(value, int):
        raise FeError(f"{name} is {value!r}, but must be an integer", *site)
    if 0 < value < graph.call("chip_figure", "runtime.max_threads"):
        graph.set_default("runtime.max_threads", value)


def _run_mode(graph: cubesim.Graph, name: str, value: Any, site: Site) -> None:
    if value == RunMode.SIM:
        cubesim.notice("cubesim computes values under RunMode.SIM too", site=site)


def _merge_count(name: str, entry: Any, site: Site) -> Any:
    if not isinstance(entry, (tuple, list)):
        return entry
    count, side = entry
    if side != "auto":
        cubesim.notice(f"cubesim chooses the shared operand of {name} for itself", site=site)
    return count


def _numbered(name: str, counts: Mapping[Any, Any], site: Site) -> Mapping[Any, Any]:
    """Drops the function from keys that all name the same one, which is the one that was tuned."""
    matches = {key: found for key in counts if (found := _FUNCTION_KEY.fullmatch(str(key)))}
    functions = {found[1] for found in matches.values()}
    if len(functions) != 1:
        return counts
    cubesim.notice(
        f"cubesim cannot tell which loop body is func{functions.pop()} in {name}, so it applies "
        "those keys to every body",
        site=site,
    )
    return {int(matches[key][2]) if key in matches else key: n for key, n in counts.items()}


def _merge_map(graph: cubesim.Graph, name: str, value: Any, site: Site) -> None:
    if not isinstance(value, Mapping):
        raise FeError(f"{name} is {value!r}, but must be a dict such as {{-1: 4}}", *site)
    option = name.removesuffix("_setting")
    counts = {key: _merge_count(name, entry, site) for key, entry in value.items()}
    graph.call("option", option, counts.get("DEFAULT", counts.get(-1, 0)), site=site)
    if option == "vec_nbuffer":
        graph.call("option", "vec_nbuffer_reach", _reach(counts), site=site)
    for key, count in _numbered(name, counts, site).items():
        if key in (-1, -2, "DEFAULT"):
            continue
        if isinstance(key, int) and 0 <= key < _NUMBERED_KINDS:
            graph.call("option", option, count, kind=key, site=site)
        elif isinstance(key, str) and not _FUNCTION_KEY.fullmatch(key):
            graph.call("option", option, count, label=key, site=site)
        else:
            cubesim.notice(
                f"cubesim cannot tell which subgraphs the key {key!r} of {name} names, so they "
                "take its default entry; name them with set_semantic_label",
                site=site,
            )


def _reach(counts: Mapping[Any, Any]) -> int:
    """Says which like vector subgraphs may merge: 1 for related ones, 2 for any, 0 by default."""
    if counts.get("DEFAULT", counts.get(-1)) == 1 and len(counts) == 1:
        return 0
    if any(key in (-2, "DEFAULT") or _FUNCTION_KEY.fullmatch(str(key)) for key in counts):
        return 2
    return 1 if counts else 0


def _scope(graph: cubesim.Graph, name: str, value: Any, site: Site) -> None:
    fields = tuple(value) if isinstance(value, (tuple, list)) else (value, False, False)
    if len(fields) != 3 or not isinstance(fields[0], int):
        raise FeError(f"{name} is {value!r}, but must be an id, or (id, bool, bool)", *site)
    graph.call(
        "scope", fields[0], merge_parallel=bool(fields[1]), merge_outside=bool(fields[2]), site=site
    )


def _switch(graph: cubesim.Graph, name: str, value: Any, site: Site) -> None:
    graph.call("option", name, int(bool(value)), site=site)


class OptionInfo(NamedTuple):
    group: str
    default: Any = None
    effect: Effect = _no_effect


_OLDER_FOR_TIMING = """
    pg_upper_bound mg_vec_parallel_lb stitch_function_inner_memory stitch_function_outcast_memory
    stitch_function_num_initial stitch_function_num_step stitch_function_size stitch_cfgcache_size
    cfgcache_device_task_num cfgcache_root_task_num cfgcache_leaf_task_num
"""

OPTIONS: Mapping[str, OptionInfo] = {
    "device_sched_mode": OptionInfo("runtime", 0, _scheduler),
    "stitch_function_max_num": OptionInfo("runtime", 128, _graph_option("stitch_function_max_num")),
    "max_workspace_kb": OptionInfo("runtime", 0, _graph_option("max_workspace_kb")),
    "launch_sched_aicpu_num": OptionInfo("runtime", 7, _thread_limit),
    "device_sched_parallelism": OptionInfo("runtime", 1, _graph_option("device_sched_parallelism")),
    "ready_on_host_tensors": OptionInfo("runtime", [], _not_modelled),
    "launch_early_mode": OptionInfo("runtime", 0, _read_at_launch),
    "run_mode": OptionInfo("runtime", RunMode.NPU, _run_mode),
    "valid_shape_optimize": OptionInfo("runtime", 0),
    "cube_l1_reuse_setting": OptionInfo("pass", {}, _merge_map),
    "cube_nbuffer_setting": OptionInfo("pass", {-1: 1}, _merge_map),
    "vec_nbuffer_setting": OptionInfo("pass", {}, _merge_map),
    "sg_set_scope": OptionInfo("pass", -1, _scope),
    "pg_parallel_lower_bound": OptionInfo("pass", 20, _graph_option("sg_parallel_num")),
    "pg_lower_bound": OptionInfo("pass", 512, _graph_option("sg_pg_lower_bound")),
    "mg_copyin_upper_bound": OptionInfo("pass", 104857600, _graph_option("mg_copyin_upper_bound")),
    "copyout_resolve_coalescing": OptionInfo(
        "pass", 0, _graph_option("copyout_resolve_coalescing")
    ),
    "enable_slice": OptionInfo("pass", False),
    "auto_mix_partition": OptionInfo("pass", 0),
    "sg_set_ooo_scope": OptionInfo("pass", -1),
    "ooo_sched_mode": OptionInfo("pass", ""),
    "sg_set_tunevf_mode": OptionInfo("pass", 0),
    "compile_stage": OptionInfo("host", CompStage.ALL_COMPLETE, _read_at_launch),
    "compile_monitor_enable": OptionInfo("host"),
    "compile_monitor_print_interval": OptionInfo("host"),
    "compile_timeout": OptionInfo("host"),
    "compile_timeout_stage": OptionInfo("host"),
    "support_dynamic_aligned": OptionInfo("codegen", False),
    "soc_version": OptionInfo("codegen"),
    "enable_pmu_trace": OptionInfo("codegen", False),
    "vf_options": OptionInfo("codegen"),
    "enable_pass_verify": OptionInfo("verify", False),
    "pass_verify_save_tensor": OptionInfo("verify", False),
    "pass_verify_save_tensor_dir": OptionInfo("verify"),
    "pass_verify_pass_filter": OptionInfo("verify"),
    "pass_verify_error_tol": OptionInfo("verify"),
    "compile_debug_mode": OptionInfo("debug", 0),
    "runtime_debug_mode": OptionInfo("debug", 0, _read_at_launch),
    "dump_pass_graph": OptionInfo("debug"),
    "combine_axis": OptionInfo("operation", True, _switch),
    **dict.fromkeys(_OLDER_FOR_TIMING.split(), OptionInfo("older", effect=_not_modelled)),
    **dict.fromkeys(("only_codegen", "codegen_expression_fusion"), OptionInfo("older")),
}

# Older releases had these switches. Each value stands for some of today's options.
_UNMERGED = {-1: 1}
OLDER_SWITCHES: Mapping[str, Sequence[Mapping[str, Any]]] = {
    "vec_nbuffer_mode": ({"vec_nbuffer_setting": _UNMERGED}, {}, {}),
    "cube_l1_reuse_mode": ({"cube_l1_reuse_setting": _UNMERGED}, {}),
    "cube_nbuffer_mode": ({}, {"cube_nbuffer_setting": {}}),
    "pg_skip_partition": ({"sg_set_scope": -1}, {"sg_set_scope": (0, True, False)}),
    "force_combine_axis": ({}, {"combine_axis": True}),
}

# `cubesim tune` varies these, so a trace states each even where the program leaves it alone.
TUNED_OPTIONS = (
    "cube_l1_reuse_setting",
    "cube_nbuffer_setting",
    "vec_nbuffer_setting",
    "stitch_function_max_num",
)
