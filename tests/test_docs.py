"""Runs the examples in the README, the manual and the docstrings.

A page's ```python blocks and its `socialcausal` commands run in order, in one empty folder. A block is left
out if `<!-- not run -->` stands above it.
"""

import doctest
import importlib
import pkgutil
import re
import runpy
import shlex
import shutil
from itertools import takewhile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

import socialcausal as sc
from socialcausal.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MODULES = [x.name for x in pkgutil.walk_packages(sc.__path__, "socialcausal.") if "__main__" not in x.name]
BLOCK = re.compile(r"(?P<skip><!-- not run -->\s*)?^```(?P<language>\w*)\n(?P<code>.*?)^```", re.M | re.S)
COMMAND = re.compile(r"^(?:\$ )?socialcausal (.*)", re.M)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    yield
    plt.close("all")


def run_command(line):
    """The command's exit status. What follows a pipe or a redirection is the shell's business."""
    words = takewhile(lambda word: word not in ("|", ">", "2>", "&&"), shlex.split(line, comments=True))
    try:
        return main(list(words))
    except SystemExit as stop:
        return stop.code or 0


def run_page(page):
    text, names = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        if block["skip"]:
            continue
        if block["language"] == "python":
            # With the blank lines, a traceback shows the page's own line.
            source = "\n" * text.count("\n", 0, block.start("code")) + block["code"]
            exec(compile(source, page, "exec"), names)
        elif block["language"] in ("sh", "bash", "console"):
            for line in COMMAND.findall(block["code"].replace("\\\n", " ")):
                assert run_command(line) == 0, f"socialcausal {line}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page):
    run_page(page)


@pytest.mark.parametrize(
    ("block", "error"),
    [("```python\n1 / 0\n```\n", ZeroDivisionError), ("```sh\nsocialcausal nothing\n```\n", AssertionError)],
)
def test_a_broken_example_is_noticed(tmp_path, block, error):
    page = tmp_path / "page.md"
    page.write_text(f"<!-- not run -->\n{block}")
    run_page(page)
    page.write_text(f"<!-- not run -->\n{block}\n{block}")
    with pytest.raises(error):
        run_page(page)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\(([\w./-]+\.\w+)(?:#[\w-]*)?\)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_docstring_examples_give_what_they_show():
    options = {"optionflags": doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE}
    assert [x for x in MODULES if doctest.testmod(importlib.import_module(x), **options).failed] == []


def test_the_picture_can_be_drawn_again(tmp_path):
    runpy.run_path(str(shutil.copy(ROOT / "docs/images/influence.py", tmp_path)))
    assert plt.imread("influence.png").shape == plt.imread(ROOT / "docs/images/influence.png").shape


def test_the_version_is_the_same_everywhere():
    assert f"\nversion: {sc.__version__}\n" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")
    assert f"\n## {sc.__version__} (" in (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")


def test_only_the_true_diagonal_changes_the_leader_as_the_methods_say():
    model = sc.Model(sc.examples.network(), sc.examples.informativeness(), delta=0.1)

    def leader(matrix):
        values, vectors = np.linalg.eig(matrix)
        return model.network.agents[np.abs(vectors[:, values.real.argmax()]).argmax()]

    effects = model.influence().matrix.copy()
    assert leader(effects) == 1
    np.fill_diagonal(effects, 0.5)
    assert leader(effects) == model.rank().top(1).index[0] == 11
