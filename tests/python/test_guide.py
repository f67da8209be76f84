"""Follows the README and each page of docs/guide from top to bottom, in an empty folder.

A block whose fence names a file, as ```lua ffn.lua does, is saved. Each line of a ```sh block is
run. So is each `$ ` line of a ```console block, and it must print the lines below it, in which
`...` stands for lines that are left out. A command must succeed unless it ends in `# fails`.

CUBESIM_UPDATE_DOCS=1 rewrites what the commands print. Starting PyTorch takes seconds, so the
guide's pages that do are followed only under CUBESIM_FULL.
"""

import difflib
import os
import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(\w+) ?(\S*)\n(.*?)^```$", re.S | re.M)
PAGES = [ROOT / "README.md"] + [
    page
    for page in sorted(ROOT.glob("docs/guide/*.md"))
    if "import torch" not in page.read_text() or os.environ.get("CUBESIM_FULL")
]


def find_closest(line, lines, start):
    closest = difflib.get_close_matches(line, lines[start:], n=1)
    assert closest, f"nothing like {line!r} is left in:\n" + "\n".join(lines)
    return lines.index(closest[0], start)


def excerpt(printed, shown):
    """Cuts `printed` where `shown` is cut, by finding the lines on each side of a `...`."""
    lines, kept, position = printed.splitlines(), [], 0
    parts = [part.splitlines() for part in re.split(r"^\.\.\.\n", shown, flags=re.M)]
    for number, part in enumerate(parts):
        first = position
        if part and number > 0:
            first = find_closest(part[0], lines, position)
        if part:
            is_last = number == len(parts) - 1
            position = len(lines) if is_last else find_closest(part[-1], lines, first) + 1
        kept.append("".join(f"{line}\n" for line in lines[first:position]))
    return "...\n".join(kept)


def test_an_excerpt_follows_what_is_printed():
    printed = "a notice\ntime 12 us\nnew line\nbound by hbm\ntable\nthe end\n"
    shown = "...\ntime 10 us\nbound by l2\n...\nthe end\n"
    assert excerpt(printed, shown) == "...\ntime 12 us\nnew line\nbound by hbm\n...\nthe end\n"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_is_true(page, tmp_path, python, command):
    text = page.read_text()
    if "import torch" in text:
        pytest.importorskip("torch")

    def run(line):
        program, *arguments = shlex.split(line, comments=True)
        if arguments[0] == "sweep":
            arguments += ["--jobs", "1"]  # Threads would number the runs in any order.
        start = {"python": python, "cubesim": command}[program]
        done = start(*arguments, status=int(line.endswith("# fails")))
        printed = (done.stderr + done.stdout).replace(f"{tmp_path}/", "")
        return re.sub(r"\S*/cubesim report", "cubesim report", printed)

    def replay(step):
        return f"$ {step[1]}\n{excerpt(run(step[1]), step[2])}"

    def follow(block):
        language, name, body = block.groups()
        if name:
            (tmp_path / name).write_text(body)
        elif language == "sh":
            for line in body.splitlines():
                run(line)
        elif language == "console":
            steps = re.sub(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", replay, body, flags=re.M)
            return f"```console\n{steps}```"
        return block[0]

    true_text = BLOCK.sub(follow, text)
    if os.environ.get("CUBESIM_UPDATE_DOCS"):
        page.write_text(true_text)
    else:
        assert text == true_text, "run this test with CUBESIM_UPDATE_DOCS=1, and read the change"
