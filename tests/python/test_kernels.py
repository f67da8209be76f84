"""cubesim.run and cubesim.sweep."""

import html
import json
import pickle
import signal

import numpy as np
import pytest

import cubesim

SMALL = {"m": 64, "n": 48, "k": 80}


def operands(dtype=np.float16):
    """Small integers, whose products every dtype holds exactly."""
    generator = np.random.default_rng(0)
    return [generator.integers(-1, 2, shape).astype(dtype) for shape in ((64, 80), (80, 48))]


def test_a_run_gives_outputs_and_what_the_command_line_gives(command):
    a, b = operands()
    result = cubesim.run("matmul", inputs={"a": a, "b": b}, **SMALL, check=True)
    assert result.outputs["c"].dtype == np.float16
    assert (result.outputs["c"] == a @ b).all()
    arguments = ["run", "matmul", "--check", *(f"-D{k}={v}" for k, v in SMALL.items())]
    printed = json.loads(command(*arguments, "--json").stdout)
    assert {name: printed[name] for name in result.metrics} == {**result.metrics, "run_id": 1}
    assert result.metrics["macs"] == 64 * 48 * 80
    assert result.verdict.splitlines()[0] in command("report").stdout
    assert result.bound.isalpha()


def test_any_strides_and_byte_order_serve():
    a, b = operands()
    inputs = {"a": np.asfortranarray(a), "b": np.repeat(b, 2, 1).astype(">f2")[:, ::2]}
    assert (cubesim.run("matmul", inputs, **SMALL).outputs["c"] == a @ b).all()


def test_numpy_holds_bf16_in_float32():
    a, b = operands(np.float32)
    c = cubesim.run("matmul", {"a": a, "b": b}, **SMALL, dtype="bf16").outputs["c"]
    assert c.dtype == np.float32
    assert (c == a @ b).all()


def test_torch_tensors_give_torch_tensors():
    torch = pytest.importorskip("torch")
    a, b = (torch.from_numpy(x).bfloat16() for x in operands())
    inputs = {"a": a.t().contiguous().t(), "b": b.clone().requires_grad_()}
    c = cubesim.run("matmul", inputs, **SMALL, dtype="bf16").outputs["c"]
    assert c.dtype == torch.bfloat16
    assert torch.equal(c.float(), a.float() @ b.float())
    with pytest.raises(cubesim.InvalidError, match="host's memory"):
        cubesim.run("matmul", {"a": a.to("meta")}, **SMALL)


def test_strict_refuses_what_the_chip_lacks(tmp_path):
    program = tmp_path / "bytes.casm"
    program.write_text(
        ".casm 1\n.chip 910B1\n.tensor y output int8 [32]\n.routine r vector ($y)\n"
        "vfill [32] ub@0 int8, 7 int8\nbarrier ALL\nmove [32] $y@0 int8, ub@0 int8\n"
        ".end\n.task t r (y)\n.end_program\n"
    )
    assert (cubesim.run(program).outputs["y"] == 7).all()
    with pytest.raises(cubesim.FaultError, match="not on the chip: vfill"):
        cubesim.run(program, strict=True)
    assert [row["status"] for row in cubesim.sweep(program, strict=True)] == ["fault"]


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"inputs": {"a": np.ones((80, 64), "f2")}}, r"fp16 \[64, 80\].* float16 \[80, 64\]"),
        ({"inputs": {"a": np.ones((64, 80))}}, "float64 .* convert it to float16"),
        ({"inputs": {"a": np.ones((64, 80), "i2")}}, "int16 .* convert it to float16"),
        ({"inputs": {"a": np.ones((0, 80), "f2")}}, "none is empty"),
        ({"inputs": {"aa": np.ones((64, 80), "f2")}}, "no input 'aa'"),
        ({"inputs": [1]}, "must map names to arrays"),
        ({"cube_til": "auto"}, "did you mean 'cube_tile'"),
        ({"check": True, "timing_only": True}, "needs values"),
    ],
)
def test_a_wrong_request_cites_the_caller(keywords, words):
    with pytest.raises(cubesim.InvalidError, match=words) as raised:
        cubesim.run("matmul", **SMALL, **keywords)
    assert raised.value.file == __file__


def test_an_error_in_a_kernel_cites_the_kernel(tmp_path):
    kernel = tmp_path / "my kernel.lua"
    kernel.write_text('return kernel { build = function()\nerror("no")\nend }')
    with pytest.raises(cubesim.InvalidError) as raised:
        cubesim.run(kernel)
    assert (raised.value.file, raised.value.line, raised.value.message) == (str(kernel), 2, "no")


def test_a_result_shows_its_page_and_survives_pickling(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = cubesim.run("matmul", **SMALL, cube_tile=(32, 16, 16))
    assert not list(tmp_path.iterdir())
    assert "32x16x16" in str(result)
    assert html.escape(result.html) in result._repr_html_()
    copy = pickle.loads(pickle.dumps(result))
    assert (copy.metrics, copy.verdict, copy.html) == (result.metrics, result.verdict, result.html)


def test_a_run_is_stored_on_request(device):
    first = cubesim.run("matmul", **SMALL, db=device.db)
    again = cubesim.run(f"run:{first.run_id}", db=device.db, timing_only=True)
    assert (first.run_id, again.run_id, again.outputs) == (1, 2, {})
    assert again.metrics["cycles"] == first.metrics["cycles"]


def test_a_sweep_keeps_every_row_in_order():
    tiles = ["auto", (32, 16, 16), "7x7x7"]
    rows = cubesim.sweep("matmul", m=np.array([32, 64]), n=range(48, 49), k=80, cube_tile=tiles)
    assert [(row["m"], row["status"]) for row in rows] == [
        (m, status) for m in (32, 64) for status in ("ok", "ok", "illegal")
    ]
    assert rows[2]["cycles"] is None
    assert "multiple of 16" in rows[2]["error"]
    alone = cubesim.run("matmul", **SMALL, cube_tile="32x16x16", timing_only=True)
    assert rows[4]["cycles"] == alone.metrics["cycles"]
    assert html.escape(rows.html) in rows._repr_html_()
    assert pickle.loads(pickle.dumps(rows)) == rows


def test_a_sweep_checks_arrays_and_tells_them_apart(device):
    a, b = operands()
    inputs = {"a": a, "b": b}
    ids = [
        cubesim.sweep("matmul", given, **SMALL, check=True, db=device.db)[0]["run_id"]
        for given in (inputs, inputs, {"a": -a, "b": b})
    ]
    assert ids == [1, 1, 2]
    rows = cubesim.sweep("matmul", inputs, **{**SMALL, "m": [64, 32]})
    assert [row["status"] for row in rows] == ["ok", "illegal"]


def test_a_sweep_with_nothing_to_show_says_why(capsys):
    assert cubesim.sweep("matmul", mm=[1, 2])[1]["status"] == "illegal"
    assert "no configuration could be run" in capsys.readouterr().err
    with pytest.raises(cubesim.InvalidError, match="no alternatives"):
        cubesim.sweep("matmul", m=[])


# The other thread can speak only if the GIL is free, and either call would outlast the suite.
ENDLESS = """
import cubesim, signal, threading, time

# A job that a shell started in the background inherits an ignored SIGINT.
signal.signal(signal.SIGINT, signal.default_int_handler)

def speak():
    while threading.active_count() < 3:
        time.sleep(0.01)
    time.sleep(0.2)
    print("running", flush=True)

threading.Thread(target=speak).start()
try:
    %s
except KeyboardInterrupt:
    for thread in threading.enumerate():
        if thread is not threading.current_thread():
            thread.join()
    print(cubesim.run("matmul", m=16, n=16, k=16).metrics["macs"])
"""


@pytest.mark.parametrize(
    "call",
    [
        'while True: cubesim.run("matmul", m=4096, n=4096, k=8192, check=True, jobs=1)',
        'cubesim.sweep("matmul", m=range(2000, 3000), n=range(2000, 2100), k=4096, jobs=1)',
    ],
)
def test_ctrl_c_stops_it_and_the_package_still_works(python, call):
    with python("-c", ENDLESS % call, wait=False) as process:
        try:
            assert process.stdout.readline() == "running\n"
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=120)[0] == "4096\n"
        finally:
            process.kill()


@pytest.mark.parametrize("is_stored", [False, True])
def test_advice_is_simulated_on_request(tmp_path, is_stored):
    db = tmp_path / "runs.db" if is_stored else None
    settings = {**SMALL, "sched": "fifo", "timing_only": True, "db": db}
    assert "not simulated" in cubesim.run("matmul", **settings).verdict
    static = cubesim.run("matmul", **SMALL, timing_only=True).metrics["cycles"]
    assert f"{static:,} cycles" in cubesim.run("matmul", **settings, advise=True).verdict
