"""The README's script runs, and prints what the README shows."""

import re

import pytest

pytest.importorskip("torch")


def test_the_first_screen_is_true(tmp_path, pytestconfig, python, command):
    readme = (pytestconfig.rootpath / "README.md").read_text()
    (tmp_path / "gate.py").write_text(re.search(r"```python gate.py\n(.*?)```", readme, re.S)[1])
    table, edits = re.search(r"gate.py\n(cubesim: .*?)\$.*?\.\.\.\n(.*?)```", readme, re.S).groups()
    assert table in python("-m", "cubesim", "gate.py").stderr
    assert edits in command("tune", "run:1", "--budget", 20).stdout
