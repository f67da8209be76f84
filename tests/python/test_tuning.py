"""The edits that `tune` prints give the time that it promised."""

import json
import re
import runpy

import pytest

import cubesim

pytest.importorskip("torch")

SCRIPT = """\
import pypto
import torch

@pypto.frontend.jit(pass_options={}, runtime_options={})
def gate(x: pypto.Tensor(), w: pypto.Tensor(), y: pypto.Tensor()):
    pypto.set_semantic_label("both")
    for row in pypto.loop(0, 96, 64):
        pypto.set_cube_tile_shapes([16, 32], [64, 64], [32, 32])
        pypto.set_pass_options(vec_nbuffer_setting={"both": 1})
        product = pypto.matmul(x[row : row + 64, :], w, pypto.DT_FP32)
        pypto.set_vec_tile_shapes(2, 4, 32)
        halves = pypto.exp(pypto.reshape(product, [64, 2, 128]))
        pypto.set_vec_tile_shapes(4, 2, 64)
        y[row:, :] = pypto.view(pypto.sum(halves, 1), [64, 128], [0, 0], valid_shape=[32, 128])

x, w = torch.zeros(128, 128).half().npu(), torch.zeros(128, 256).half().npu()
gate(x, w, torch.empty(128, 128).npu())
"""


def edited(script, edits):
    lines = script.splitlines()
    for number, edit in re.findall(r"gate\.py:(\d+): (.*)", edits):
        line = lines[int(number) - 1]
        if edit.startswith("pypto."):
            line = line[: line.index("pypto.")] + edit
        else:
            dictionary, entry = edit[:-1].split("={", 1)
            line = line.replace(f"{dictionary}={{", f"{dictionary}={{{entry}, ")
        lines[int(number) - 1] = line
    return "\n".join(lines)


def run_script(path, text, db):
    path.write_text(text)
    with cubesim.use_device(cubesim.Device(db=path.with_name(db))):
        runpy.run_path(str(path))


def test_the_edits_give_the_promised_time(tmp_path, command):
    run_script(tmp_path / "gate.py", SCRIPT, "cubesim.db")
    best = json.loads(command("tune", "run:1", "--budget", 24, "--json").stdout)
    assert best["speedup"] > 1.2

    run_script(tmp_path / "gate.py", edited(SCRIPT, best["edits"]), "edited.db")
    assert f" {best['cycles']:,} cycles" in command("report", "--db", "edited.db").stdout
