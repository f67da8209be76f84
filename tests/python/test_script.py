"""python -m cubesim, and the explicit call that takes its place."""

import re
import shlex
import sys

import pytest

from cubesim.__main__ import main

KERNEL = """
import cubesim, numpy as np

def double(name="double", rows=8):
    x = np.ones((rows, 64), np.float32)
    with cubesim.Graph(name) as graph:
        tensor = graph.argument("x", "fp32", x.shape, data=x)
        graph.call("assemble", graph.call("*", tensor, 2), (0, 0), tensor)
    return graph.launch()
"""

HINT = "import cubesim; cubesim.hint('it', lambda: ['look here'])"
FIND_TORCHAIR = "import importlib.util as u; print(u.find_spec('torchair').origin)"


@pytest.fixture(autouse=True)
def kernel_module(tmp_path):
    (tmp_path / "kernel.py").write_text(KERNEL)


def rows_of(table):
    rows = re.findall(r"^  (\S+) +(\d+) +(\S+) +\S+ +(\w+) +(.*)$", table, re.M)
    return {row[0]: row[1:] for row in rows}


def test_a_script_gets_its_arguments_and_a_table_whose_command_works(python, command, tmp_path):
    (tmp_path / "script.py").write_text(
        "import os, sys, kernel\n"
        "print(__name__, os.path.isabs(__file__), sys.argv[1:])\n"
        "os.chdir('..')\n"
        "results = [kernel.double(), kernel.double(rows=4096), kernel.double('other')]\n"
        "print(sum(result.metrics['time_us'] for result in results[:2]), results[1].bound)\n"
    )
    options = ["--chip", "910B3", "--check", "--db", "my runs.db", "-D", "vec_tile.none=8x8"]
    done = python("-m", "cubesim", *options, "script.py", "-m", "--check", "--", "x")
    arguments, figures = done.stdout.splitlines()
    assert arguments == "__main__ True ['-m', '--check', '--', 'x']"
    assert "3 launches of 2 kernels" in done.stderr
    assert "-D vec_tile.none had no effect" in done.stderr
    launches, total_us, bound, page = rows_of(done.stderr)["double"]
    assert (launches, bound) == ("2", figures.split()[1])
    assert float(total_us) == pytest.approx(float(figures.split()[0]), abs=0.01)
    command(*shlex.split(page)[1:])
    assert "graph.call(" in (tmp_path / "double.html").read_text()
    summary = command("report", 2, "--db", "my runs.db").stdout
    assert "910B3" in summary
    assert "check pass" in summary


@pytest.mark.parametrize(("text", "status"), [("pass", 0), ("exit(3)", 3), ("assert False", 1)])
def test_a_script_that_launches_nothing_says_so_and_keeps_its_status(
    python, tmp_path, text, status
):
    (tmp_path / "script.py").write_text(f"{HINT}\n{text}")
    done = python("-m", "cubesim", "script.py", status=status)
    assert "no kernel was launched" in done.stderr
    assert ("cubesim: hint: look here" in done.stderr) == bool(status)
    assert "runpy" not in done.stderr
    assert not (tmp_path / "cubesim.db").exists()


def test_an_error_of_ours_sets_the_status(python, tmp_path):
    (tmp_path / "script.py").write_text("import kernel\nkernel.double(rows=0)")
    done = python("-m", "cubesim", "script.py", status=2)
    assert re.search(r"InvalidError: \S*kernel\.py:7: ", done.stderr)
    assert re.findall(r'File ".*/(.*)"', done.stderr) == ["script.py", "kernel.py"]


def test_a_launch_that_fails_is_still_a_launch(python, tmp_path):
    (tmp_path / "script.py").write_text("import kernel\nkernel.double(rows=4096)")
    done = python("-m", "cubesim", "-D", "vec_tile=4096x64", "script.py", status=2)
    assert "UB" in done.stderr
    assert "no kernel was launched" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "name a script"),
        (["absent.py"], "no script 'absent.py'"),
        (["-m", "absent"], "no module 'absent'"),
        (["-D", "shed=fifo", "kernel.py"], "did you mean 'sched'"),
        (["-D", "sched", "kernel.py"], "NAME=VALUE"),
        (["--check", "--timing-only", "kernel.py"], "not allowed"),
    ],
)
def test_a_wrong_command_runs_nothing(tmp_path, monkeypatch, capsys, arguments, words):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match="2"):
        sys.exit(main(arguments))
    assert words in capsys.readouterr().err


@pytest.mark.parametrize("workers", [0, 2])
def test_pytest_and_its_workers_share_the_options_and_the_table(python, command, tmp_path, workers):
    (tmp_path / "torchair.py").write_text("")
    (tmp_path / "test_it.py").write_text(
        "import importlib.util, kernel, pytest\n"
        "@pytest.mark.parametrize('rows', [8, 16, 24])\n"
        "def test_it(rows):\n"
        "    assert 'standins' in importlib.util.find_spec('torchair').origin\n"
        "    assert (kernel.double(rows=rows).outputs['x'] == 2).all()\n"
        f"def test_hinted(): {HINT}; assert False\n"
        "def test_unhinted(): assert False\n"
        "def test_refused(): kernel.double(rows=0)\n"
    )
    pytest_arguments = ["-m", "pytest", "-p", "xdist.plugin", "-n", workers]
    done = python("-m", "cubesim", "--sched", "static", *pytest_arguments, status=1)
    assert "3 failed, 3 passed" in done.stdout
    assert done.stdout.count("cubesim: hint: look here") == 1
    assert "kernel.py:7: InvalidError" in done.stdout
    assert rows_of(done.stderr)["double"][0] == "3"
    assert done.stderr.count("cubesim:") == 1
    assert "sched static" in command("report", 3).stdout


def test_a_forked_child_adds_to_the_table_and_prints_none(python, tmp_path):
    (tmp_path / "script.py").write_text(
        "import os, kernel\nkernel.double()\npid = os.fork()\nkernel.double()\npid and os.wait()"
    )
    done = python("-m", "cubesim", "script.py")
    assert re.findall(r"cubesim: (\d+) launches", done.stderr) == ["3"]


def test_an_installed_package_is_hidden_only_on_request(python, tmp_path):
    (tmp_path / "torchair.py").write_text("")
    assert "standins" not in python("-c", f"import cubesim; {FIND_TORCHAIR}").stdout
    asked = "import cubesim; cubesim.use_standins(); "
    assert "standins" in python("-c", asked + FIND_TORCHAIR).stdout
    command = [sys.executable, "-c", FIND_TORCHAIR]
    child = f"import subprocess; subprocess.run({command}, cwd='/')"
    assert "standins" in python("-c", asked + child).stdout
    assert "imported already" in python("-c", "import torchair; " + asked, status=1).stderr


def test_importing_torch_brings_the_device(python, tmp_path):
    # The real PyTorch takes seconds to load, so this one only tells who imports it.
    (tmp_path / "torch.py").write_text(
        "import sys\n"
        "def __getattr__(name):\n"
        "    if 'torch_npu' in sys.modules: sys.exit('torch_npu is loading')\n"
        "    raise AttributeError(name)\n"
    )
    (tmp_path / "script.py").write_text("import torch")
    assert "torch_npu is loading" in python("-m", "cubesim", "script.py", status=1).stderr


def test_the_package_does_not_import_torch(python):
    python("-c", "import kernel, sys; kernel.double(); assert 'torch' not in sys.modules")
