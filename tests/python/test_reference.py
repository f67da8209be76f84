"""The package agrees with cubesim.h, its docstrings and its page of the manual."""

import ctypes
import doctest
import re
import subprocess

import pytest

import cubesim
from cubesim import _library


@pytest.mark.parametrize("module", [cubesim.graph, cubesim.kernels])
def test_the_examples_in_docstrings_hold(module):
    failed, attempted = doctest.testmod(module)
    assert attempted > failed == 0


def test_the_examples_in_the_manual_run(pytestconfig):
    page = (pytestconfig.rootpath / "docs" / "python.md").read_text()
    examples = re.findall(r"```python\n(.*?)```", page, re.S)
    assert examples
    for example in examples:
        exec(example, {})


def test_the_mirror_matches_the_header(pytestconfig):
    """The C compiler checks each size, offset, constant and count of parameters."""
    facts = {
        "sizeof(CubesimArg)": _library.VALUE_ARG.size,
        "offsetof(CubesimArg, as)": _library.ARG_HEAD.size,
        "sizeof(CubesimResult)": _library.RESULT.size,
        "CUBESIM_MAX_RESULTS": _library.MAX_RESULTS,
    }
    for record in (_library.Shape, _library.TensorInfo, _library.Buffer):
        name = f"Cubesim{record.__name__}"
        facts[f"sizeof({name})"] = ctypes.sizeof(record)
        facts |= {f"offsetof({name}, {f})": getattr(record, f).offset for f, _ in record._fields_}
    facts |= {f"CUBESIM_{flag.name}": flag.value for flag in _library.Flag}
    facts |= {f"CUBESIM_REPORT_{report.name}": report.value for report in _library.Report}
    facts |= {
        f"CUBESIM_{name}": value
        for name, value in vars(_library).items()
        if name.startswith("ARG_") and isinstance(value, int)
    }
    for name, (result, *parameters) in _library.FUNCTIONS.items():
        zeros = ("(CubesimShape){0}" if kind is _library.Shape else "0" for kind in parameters)
        facts[f"sizeof({name}({', '.join(zeros)}))"] = ctypes.sizeof(result) if result else 1
    program = '#include "driver/cubesim.h"\n' + "".join(
        f'_Static_assert({fact} == {value}, "{fact}");\n' for fact, value in facts.items()
    )
    compiler = ["cc", "-fsyntax-only", "-Werror", "-xc", "-"]
    subprocess.run(compiler, input=program, text=True, cwd=pytestconfig.rootpath, check=True)
