"""The README's script runs, and prints what the README shows. CUBESIM_UPDATE_DOCS=1 rewrites it."""

import os
import re

import pytest

pytest.importorskip("torch")


def test_the_first_screen_is_true(tmp_path, pytestconfig, python, command):
    path = pytestconfig.rootpath / "README.md"
    readme = path.read_text()
    (tmp_path / "gate.py").write_text(re.search(r"```python gate.py\n(.*?)```", readme, re.S)[1])
    shown = re.search(r"gate.py\n(cubesim: .*?)\$.*?\.\.\.\n(.*?)```", readme, re.S)

    table = re.search(r"^cubesim: .*", python("-m", "cubesim", "gate.py").stderr, re.S | re.M)[0]
    table = re.sub(r"\S*cubesim report", "cubesim report", table)
    tuned = command("tune", "run:1", "--budget", 20).stdout.replace(str(tmp_path), "...")
    edits = "".join(re.findall(r"^\.\.\./gate\.py:.*\n", tuned, re.M))
    assert "pypto.set_" in edits
    if os.environ.get("CUBESIM_UPDATE_DOCS"):
        path.write_text(readme.replace(shown[1], table).replace(shown[2], edits))
    else:
        assert shown.groups() == (table, edits), "run this test with CUBESIM_UPDATE_DOCS=1"
