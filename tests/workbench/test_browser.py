"""Whole jobs at the command's page, in Chromium or the browser that PLAINFIT_BROWSER names."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

from tests.shared import EXAMPLES
from tests.views.report.browsers import BROWSERS
from tests.workbench.client import model_from

LOANS = EXAMPLES / "loans.csv"
THUMB = """([selector, bins]) => {
  const slider = document.querySelector(selector);
  const { left, top, width } = slider.parentNode.getBoundingClientRect();
  const across = (edge) => Math.round(left + (width * edge) / slider.max);
  return [0, bins].map((more) => [across(Number(slider.value) + more), Math.round(top + 60)]);
}"""


@pytest.fixture(scope="module")
def tabs():
    with BROWSERS[os.environ.get("PLAINFIT_BROWSER", "chromium")]() as tab:
        yield {dark: tab(dark=dark) for dark in (False, True)}


@contextmanager
def served(*arguments):
    """Yield the address of the command's page. The command is then killed, with no time to save."""
    command = [sys.executable, "-m", "plainfit", "workbench", "--no-browser", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class User:
    """Does one thing at a time on a tab, and waits for the page's answer."""

    def __init__(self, tab, url):
        self.tab, self._origin = tab, url.rsplit("/", 2)[0]
        tab.resize(1440, 1000)
        tab.visit(url)
        tab.faults.clear()
        tab.call("() => { window.confirm = () => true; }")

    def __getattr__(self, name):
        def step(*arguments):
            getattr(self.tab, name)(*arguments)
            until(lambda: self.text("body[aria-busy]") is None)

        return step

    def text(self, selector):
        return self.tab.call("(s) => document.querySelector(s)?.textContent ?? null", selector)

    def enter(self, selector, text):
        self.tab.call("([s, text]) => { document.querySelector(s).select(); }", [selector, text])
        for key in text:
            self.tab.press(selector, key)
        self.press(selector, "Enter")

    def slide(self, selector, bins):
        self.drag(*self.tab.call(THUMB, [selector, bins]))

    def finish(self, folder):
        """Save the model, and check it against the one from the page's own command."""
        assert self.text(".fault") is None
        (downloads := folder / "downloads").mkdir()
        self.download("#save-model", downloads)
        until(lambda: [path for path in downloads.glob("*.json") if path.stat().st_size])
        (path,) = downloads.glob("*.json")
        assert json.loads(path.read_bytes()) == model_from(self.text("#command-text"), folder)
        own = (
            self._origin,
            f"blob:{self._origin}",
            "Failed to load resource: the server responded",
        )
        assert not [fault for fault in self.tab.faults if not str(fault).startswith(own)]
        return path.read_text(encoding="utf-8")


def test_an_analyst_grows_a_tree_across_a_killed_server(tabs, tmp_path):
    with served(LOANS, "--metric", "auc") as url:
        user = User(tabs[False], url)
        user.click('[data-value="amount"]')
        user.enter("#cut-0", "9000")
        user.slide("#slider-0", 2)
        assert "amount <= 11000" in user.text("#command-text")
        user.enter("#cut-0", "-5")
        assert "No training row" in user.text(".cuts + .fault")
        user.choose("#send-0", "1")
        user.click("#node-1 rect + text")
        user.click('[data-value="home"]')
        user.choose("#send-0", "2")
        user.click("#branch-2")
        user.enter("#name", "owing")
        before = user.text("#command-text")
        user.click("#grow")
        user.click("#undo")
    user.click("#redo")
    assert "has stopped" in user.text(".fault")
    with served(LOANS, "--metric", "auc") as url:
        user = User(tabs[False], url)
        assert user.text("#command-text") == before
        assert "home is mortgage [name: owing]" in before and "11000, or blank" in before
        user.click("#redo")
        until(lambda: "leaves" in user.text("#scores .rival"))
        user.click("#unseal")
        assert f"AUC {user.text('.final strong')}" in user.finish(tmp_path)


def test_a_student_is_id3_by_keyboard_in_the_dark(tabs, tmp_path):
    with served(EXAMPLES / "playtennis.csv", "--model", "id3") as url:
        user = User(tabs[True], url)
        paper = user.tab.call("() => getComputedStyle(document.body).backgroundColor")
        assert paper == "rgb(20, 25, 31)"
        user.press('[data-value="Wind"]', "Enter")
        assert "would have chosen Outlook" in user.text("#verdict")
        assert user.tab.call("() => document.activeElement.id") == "heading"
        user.press("#heading", "Control+z")
        user.press("#take-0", "Enter")
        for _ in range(2):
            user.press("g.open", "Enter")
            user.press("#take-0", "Enter")
            assert "chosen the same" in user.text("#verdict")
        assert "No leaf is open" in user.text(".opened")
        user.finish(tmp_path)


def test_an_uploaded_table_becomes_a_scorecard(tabs, tmp_path, monkeypatch):
    monkeypatch.chdir(EXAMPLES)
    with served() as url:
        user = User(tabs[False], url)
        user.upload("#file", LOANS)
        until(lambda: user.text("#begin"))
        assert "99999999 is a code" in user.text(".notes")
        user.choose("#learner", "scorecard")
        user.click("#begin")
        for column in ("home", "grade", "age"):
            user.click("#tab-add")
            user.click(f'[data-value="{column}"]')
        points = user.text("#branches")
        user.click("#merge-2")
        user.press("#slider-0", "ArrowLeft")
        assert user.tab.call("() => document.activeElement.id") == "slider-0"
        user.click("#divide-2")
        assert user.text("#branches") != points
        user.click("#words summary")
        user.enter("#reason-0", "r07")
        user.click("#tab-0")
        user.click("#prune")
        assert '"r07"' in user.finish(tmp_path) and "home" not in user.text("#command-text")


def test_a_rating_table_is_priced(tabs, tmp_path):
    random = np.random.default_rng(0)
    age, years = random.integers(18, 80, 2000), random.uniform(0.1, 1, 2000).round(2)
    claims = random.poisson(years * np.where(age < 28, 0.9, 0.3))
    table = pd.DataFrame({"age": age, "years": years, "claims": claims})
    table.to_csv(path := tmp_path / "policies.csv", index=False)
    with served(path, "--model", "rating-table", "--exposure", "years") as url:
        user = User(tabs[False], url)
        user.click("#take-0")
        factors = user.text("#branches")
        user.slide("#slider-0", -1)
        assert user.text("#branches") != factors
        assert '"rating_table"' in user.finish(tmp_path)
