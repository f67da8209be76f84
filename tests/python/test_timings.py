"""The runner of the vendor's timed kernels, on a repository of one small kernel."""

import subprocess

import pytest

corpus = pytest.importorskip("corpus.__main__")

PROGRAM = """
import pypto
import torch

@pypto.frontend.jit
def double(x: pypto.Tensor((64, 64), pypto.DT_FP32), y: pypto.Tensor((64, 64), pypto.DT_FP32)):
    pypto.set_vec_tile_shapes(ROWS, 64)
    y[:] = x + x

def test_double():
    double(torch.ones(64, 64).to("npu"), torch.zeros(64, 64).to("npu"))
    raise AssertionError("the runner stops at the launch")
"""
COLUMNS = "id,commit,kernel_file,kernel_function,test_file,test_entry,chip,"
COLUMNS += "measured_us,measured_over,tasks"


def commit(folder, rows):
    """Commits the program with tiles of so many rows."""
    (folder / "models" / "double.py").write_text(PROGRAM.replace("ROWS", str(rows)))
    git = ["git", "-C", str(folder), "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Add a kernel"]):
        subprocess.run([*git, *arguments], check=True)
    return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()


def test_each_row_runs_at_its_commit_and_a_failure_is_reported(tmp_path, monkeypatch, capfd):
    checkout = tmp_path / "checkout"
    (checkout / "models").mkdir(parents=True)
    commits = {"older": commit(checkout, 16), "lost": "0123abc"}
    commit(checkout, 32)
    rows = [
        f"{name},{sha},models/double.py,double,models/double.py,test_double,910B3,2,span,5"
        for name, sha in commits.items()
    ]
    (tmp_path / "table.csv").write_text("\n".join([COLUMNS, *rows]))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["corpus", "--timings", "table.csv", str(checkout)])
    monkeypatch.setattr("corpus.timings.preload", lambda: None)

    assert corpus.main() == 1
    lines = capfd.readouterr().out.splitlines()

    name, _, _, span_us, _, error, tasks, stated = lines[1].split()
    assert (name, tasks, stated) == ("older", "4", "5")
    assert float(error.rstrip("%")) == pytest.approx(100 * (float(span_us) / 2 - 1), abs=2.6)
    assert "failed: ValueError: no checkout has the commit 0123abc" in lines[2]
    assert lines[-1] == f"span_us: mean error {error[1:]} over 1 rows"
