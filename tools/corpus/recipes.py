"""How to bring each of the vendor's timed programs to the shape at which it was timed.

The table of timings names a file and a function, but gives the shape in prose. A row with no
recipe here is called as it stands.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import torch


@dataclass(frozen=True)
class Recipe:
    arguments: Callable[[], Mapping[str, Any]] = dict
    # Each is a pattern and its replacement, in a copy of the file. Every pattern must match.
    test_edits: Mapping[str, str] = field(default_factory=dict)
    kernel_edits: Mapping[str, str] = field(default_factory=dict)
    skipped: tuple[str, ...] = ()  # These functions only compute a golden before the launch.
    launched: str | None = None  # The row names a factory, whose kernel has this name.
    combines_axis: bool | None = None  # None takes the default of the commit's date.


# These bring a program from before OLD_UNTIL to today's PyPTO, wherever they match.
OLD_UNTIL = "2026-05-01"
OLD_SPELLINGS: Mapping[str, str] = {
    r"pypto\.ceil\((\w+, \w+)\)": r"pypto.ceildiv(\1)",
    # A cube tile's fourth argument asked for loads of whole L1 blocks, which are now the rule.
    r"(set_cube_tile_shapes\(\s*\[.*\]), (?:True|False)": r"\1",
}

# Tensors now come first.
_COMPRESSOR_EDITS = {r"(\w*ratio),(\s+)(\w*start_pos\w*),": r"\3,\2\1,"}

# The pictures' T of 8192 counts both sequences, as the test's T does. Without unrolling they show
# three windows of 128 instances, and twice the tokens would make at least four.
_DELTA_RULE_EDITS = {r'"T": 1024 \* 16, "B": 2, "Nqk": 2': '"T": 8192, "B": 2, "Nqk": 2'}


def _starting_at(position: int) -> Recipe:
    return Recipe(
        kernel_edits=_COMPRESSOR_EDITS,
        test_edits={r"tensor\(\[\d+\] \* bsz": f"tensor([{position}] * bsz"},
    )


def _windows_of(instances: int) -> Recipe:
    return Recipe(kernel_edits={r'(?<="stitch_function_max_num": )\d+': str(instances)})


def _one_token_each() -> Mapping[str, Any]:
    sequences, heads, dim = 32, 4, 128
    shape = (1, sequences, heads, dim)
    tensors = {
        **{name: torch.zeros(shape, dtype=torch.bfloat16) for name in "qkv"},
        "g": torch.zeros(shape),
        "beta": torch.zeros(shape[:-1]),
        "initial_state": torch.zeros(sequences, heads, dim, dim),
        "cu_seqlens": torch.arange(sequences + 1, dtype=torch.int32),
        "ssm_state_indices": torch.arange(sequences, dtype=torch.int32),
    }
    return {name: tensor.to("npu") for name, tensor in tensors.items()}


# A row takes the first recipe whose pattern matches the start of its id.
RECIPES: Mapping[str, Recipe] = {
    r"v4-cfa": Recipe(skipped=("cfa_golden",)),
    r"v4-compressor-.*8192": _starting_at(8192),
    r"v4-compressor-": _starting_at(8191),
    r"v4-hc-pre": Recipe(arguments=lambda: {"t": 128}),
    r"qwen3-next-gdr-no-unroll": Recipe(
        launched="kernel",
        test_edits=_DELTA_RULE_EDITS,
        kernel_edits={r", unroll_list=\[16, 1\]": ""},
    ),
    r"qwen3-next-gdr": Recipe(launched="kernel", test_edits=_DELTA_RULE_EDITS),
    r"ling-recurrent-kda": Recipe(arguments=_one_token_each),
    r"glm-attention-stitch-1\b": _windows_of(1),
    r"glm-attention-stitch-512": _windows_of(512),
    r"v32-indexer-prolog": Recipe(combines_axis=False),
}
