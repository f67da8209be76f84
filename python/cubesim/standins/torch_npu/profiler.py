"""Stands in for the vendor's profiler. Each launch is a stored run, so it has nothing to add."""

import enum

import cubesim

ProfilerActivity = enum.Enum("ProfilerActivity", "CPU NPU")
ProfilerLevel = enum.Enum("ProfilerLevel", "Level_none Level0 Level1 Level2")
ExportType = enum.Enum("ExportType", "Text Db")
AiCMetrics = enum.Enum(
    "AiCMetrics",
    "AiCoreNone PipeUtilization ArithmeticUtilization Memory MemoryL0 MemoryUB MemoryAccess "
    "ResourceConflictRatio L2Cache",
)


def _do_nothing(*args: object, **kwargs: object) -> None:
    """These only configure or steer the profiler."""


schedule = tensorboard_trace_handler = _ExperimentalConfig = _do_nothing


class profile:
    start = stop = step = export_chrome_trace = __exit__ = _do_nothing

    def __init__(self, **options: object) -> None:
        cubesim.notice("torch_npu.profiler writes no files here; `cubesim report` has each launch")

    def __enter__(self) -> "profile":
        return self
