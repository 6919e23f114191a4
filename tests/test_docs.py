"""Runs the ```console and ```pycon blocks of README.md and docs/*.md.

A page is one whole: its blocks run in order, in a folder that holds a copy of examples/, and
share their files and Python names. A command's output is what a terminal of 80 columns shows,
and a line `...` stands for any lines. After a change in the output, rewrite the pages with

    UPDATE_DOCS=1 pytest tests/test_docs.py
"""

import difflib
import doctest
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import traceback
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import pytest

from plainfit.cli import main
from tests.shared import EXAMPLES, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(?P<fence>`{3,})(?P<kind>\w*)\n(?P<body>.*?)^(?P=fence)$", re.M | re.S)
COMMAND = re.compile(r"^\$ (?P<source>(?:.*\\\n)*.*)\n(?P<shown>(?:(?!\$ ).*\n)*)", re.M)
STATEMENT = re.compile(
    r"^>>> (?P<source>.*\n(?:\.\.\.(?: .*)?\n)*)(?P<shown>(?:(?!>>> ).+\n)*)", re.M
)
REPLY = re.compile(r"\[q\]uit: (.*\n)")
SKIP = "..."


class Screen(io.TextIOWrapper):
    def __init__(self):
        super().__init__(io.BytesIO(), encoding="utf-8", write_through=True)

    def isatty(self):
        return True


def run_command(source, shown):
    """A plain `plainfit` command runs in this process, which is faster. The rest needs a shell."""
    words = shlex.split(source.replace("\\\n", ""), comments=True)
    if words[0] == "plainfit" and not {"|", "<", ">", "&&"} & set(words):
        screen, replies = Screen(), io.StringIO("".join(REPLY.findall(shown)))
        with redirect_stdout(screen), redirect_stderr(screen), patch("sys.stdin", replies):
            status = main(words[1:])
        output = screen.buffer.getvalue().decode()
    else:
        python = shlex.quote(sys.executable)
        script = f'python() {{ {python} "$@"; }}; plainfit() {{ python -m plainfit "$@"; }}; '
        shell = subprocess.run(
            ["sh", "-c", f"exec 2>&1; {script}{source}"], capture_output=True, encoding="utf-8"
        )
        status, output = shell.returncode, shell.stdout
    assert status == 0 or "Error: " in shown, f"$ {source}\n{output}"
    return output


def run_statement(source, shown, names):
    code = compile(re.sub(r"^\.\.\. ?", "", source, flags=re.M) + "\n", "<page>", "single")
    with redirect_stdout(io.StringIO()) as screen:
        try:
            exec(code, names)
        except Exception as fault:
            if not shown.startswith("Traceback"):
                raise
            print(f"Traceback (most recent call last):\n{SKIP}")
            print(*traceback.format_exception_only(fault), end="")
    return re.sub(r"^ *\n", "<BLANKLINE>\n", screen.getvalue(), flags=re.M)


def agrees(shown, actual):
    parts = (r"(?:.*\n)*?" if line.strip() == SKIP else re.escape(line + "\n") for line in shown)
    return re.fullmatch("".join(parts), "".join(line + "\n" for line in actual))


def abridged(actual, shown):
    """The actual lines, with skips about where the page has them."""
    lines = []
    for _, start, end, first, last in difflib.SequenceMatcher(None, shown, actual).get_opcodes():
        old, new = shown[start:end], actual[first:last]
        if SKIP in old:
            before, after = old.index(SKIP), old[::-1].index(SKIP)
            new[before : max(before, len(new) - after)] = [SKIP]
        lines += new
    return lines


def refreshed(page):
    """The page with each output that is out of date replaced by the real one."""
    names = {"__name__": "__main__"}

    def example(found):
        source, shown = found["source"], found["shown"]
        if found.re is COMMAND:
            output = run_command(source, shown)
        else:
            output = run_statement(source, shown, names)
            if doctest.OutputChecker().check_output(shown, output, doctest.ELLIPSIS):
                return found[0]
        old, new = ([line.rstrip() for line in t.rstrip().splitlines()] for t in (shown, output))
        if agrees(old, new):
            return found[0]
        return found[0].removesuffix(shown) + "".join(line + "\n" for line in abridged(new, old))

    def block(found):
        pattern = {"console": COMMAND, "pycon": STATEMENT}.get(found["kind"])
        if not pattern:
            return found[0]
        assert pattern.search(found["body"]), f"Nothing to run in\n{found[0]}"
        body = pattern.sub(example, found["body"])
        return f"{found['fence']}{found['kind']}\n{body}{found['fence']}"

    return BLOCK.sub(block, page)


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("TERM", "dumb")
    monkeypatch.setattr("plainfit.cli.terminal._PATIENCE", 3600)  # no progress bar


@pytest.mark.keywords
@pytest.mark.filterwarnings("ignore::plainfit.PlainfitWarning")
@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_page(path):
    page = path.read_text(encoding="utf-8")
    real = refreshed(page)
    if real != page and os.environ.get("UPDATE_DOCS"):
        path.write_text(real, encoding="utf-8")
    elif real != page:
        changes = difflib.unified_diff(
            page.split("\n"), real.split("\n"), "page", "real", lineterm=""
        )
        pytest.fail("\n".join([*changes, "UPDATE_DOCS=1 rewrites the page."]), pytrace=False)


def test_a_stale_output_is_rewritten_and_its_skips_are_kept():
    page = "```console\n$ seq 6\n1\n{}\n...\n6\n```\n```pycon\n>>> 1 + 1\n{}\n```\n"
    assert refreshed(page.format(7, 7)) == refreshed(page.format(2, 2)) == page.format(2, 2)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_every_link_leads_somewhere(path):
    for target, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", path.read_text("utf-8")):
        text = (path.parent / target if target else path).read_text("utf-8", "replace")
        headings = re.findall(r"^#+ (.*)", text, re.M)
        anchors = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
        assert not anchor or anchor in anchors, f"{target}#{anchor}"


def test_the_readmes_picture_is_what_its_command_gives():
    assert main(["fit", "examples/penguins.csv", "-o", "penguins.json"]) == 0
    assert main(["export", "penguins.json", "--to", "svg", "-o", "tree.svg"]) == 0
    assert Path("tree.svg").read_bytes() == (ROOT / "docs" / "tree.svg").read_bytes()
