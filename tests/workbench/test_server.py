"""The workbench through its server: guards, edits, scores and saved work."""

import json
import re
import threading
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest

import plainfit
from plainfit.api.editing.editor import Editor
from plainfit.keywords import for_command
from plainfit.workbench.session import MOST_UPLOADED
from tests.shared import EXAMPLES
from tests.workbench.client import Client, model_from

LOANS, TENNIS = EXAMPLES / "loans.csv", EXAMPLES / "playtennis.csv"


@pytest.fixture
def opened():
    with ExitStack() as stack:
        stack.enter_context(for_command(["workbench"]))

        def start(*arguments, **options):
            bench = stack.enter_context(plainfit.workbench(*arguments, **options))
            page = Client(bench.url)
            page.bench = bench
            return page

        yield start


def test_only_its_own_page_is_answered(opened):
    page = opened(TENNIS)
    assert page.address.hostname == "127.0.0.1"
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    take = json.dumps({"do": "take", "revision": page.revision, "value": "Wind"})
    for wrong in (
        {"root": "/"},
        {"root": page.address.path[:-2] + "/"},
        {"headers": {"Host": "example.invalid"}},
        {"headers": {"Origin": "http://example.invalid"}},
        {"headers": {"Origin": "null"}},
    ):
        for asked in (("GET", "", None), ("POST", "act", take)):
            status, content = page.request(*asked, **wrong)
            assert status == 403 and b"PlayTennis" not in content
    assert page.bench.model.size == 1
    own = {"Origin": f"http://{page.address.netloc}"}
    assert page.request("POST", "act", take, own)[0] == 200
    assert page.bench.model.size == 2
    assert page.request("POST", "act", "{}")[0] == 400
    assert page.request("POST", "act", headers={"Content-Length": "99999"})[0] == 413
    assert "started with its table" in page.shown("POST", "upload?name=a.csv", b"a,b\n1,2\n")


def test_an_upload_is_limited_kept_in_its_folder_and_resumed(opened, state, tmp_path, monkeypatch):
    page, too_long = opened(), {"Content-Length": str(MOST_UPLOADED + 1)}
    status, content = page.request("POST", "upload?name=a.csv", headers=too_long)
    assert (status, b"500 MB" in content) == (413, True)
    error = page.shown("POST", "upload?name=empty.csv", b"")
    assert "empty.csv" in error and str(state) not in error
    assert not page.shown("POST", "upload?name=../../playtennis.csv", TENNIS.read_bytes())
    assert [path.parent.parent for path in tmp_path.rglob("*.csv")] == [state / "uploads"]
    assert "Outlook" in page.html and "14 rows" in page.html
    assert "scorecard" in page.attempt("begin", value="Outlook", model="scorecard")
    page.act("begin", value="PlayTennis", model="id3")
    page.act("take", value="Wind")
    monkeypatch.chdir(EXAMPLES)
    again = opened()
    assert again.outline == ["Wind is Strong", "Wind is Weak"]
    assert json.loads(again.save("model")) == model_from(again.command, tmp_path)


def test_a_tree_is_edited_undone_and_resumed(opened):
    page = opened(LOANS, cv=0)
    page.act("take", value="amount")
    page.act("cut", value="9000")
    page.act("take", 1, value="home")
    page.act("name", 0, value="Small")
    page.act("send", index=0, value="1")
    page.act("divide", index=0)
    page.act("cut", index=0, value="4000")
    page.act("send", 2, index=0, value="2")
    page.act("merge", index=0)
    edited = page.outline
    assert edited == [
        "amount <= 9000 [name: Small]",
        "amount > 9000, or blank",
        *("  home is own", "  home is rent", "  home is mortgage"),
    ]
    rows = pd.read_csv(LOANS)
    assert page.bench.model.to_frame().rows[0] == (rows.amount <= 9000).sum()
    page.act("grow", 0)
    assert page.outline[-4:] == edited[-4:] and len(page.outline) > len(edited)
    page.act("prune", 0)
    page.act("prune", 1)
    page.act("undo")
    resumed = opened(LOANS, cv=0)
    assert resumed.outline == edited
    resumed.act("redo")
    assert resumed.outline == edited[:2]
    assert "nothing to redo" in resumed.attempt("redo")
    assert "another tab" in page.attempt("prune") and page.outline == edited[:2]


def test_a_bad_cut_or_a_stale_tab_changes_nothing(opened):
    page = opened(LOANS, max_leaves=3)
    page.act("take", value="age")
    page.act("divide", index=1)
    stale, before = Client(page.bench.url), page.outline
    for text, message in {
        "abc": "no cut",
        "1e999": "no possible",
        "99": "below",
        "3": "No training row",
    }.items():
        assert message in page.attempt("cut", value=text)
    assert "--max-leaves" in page.attempt("take", 0, value="late")
    assert "no such part" in page.attempt("cut", index=7, value="30")
    page.act("name", 0, value="Young")
    assert "another tab" in stale.attempt("prune")
    assert stale.outline == [f"{before[0]} [name: Young]", *before[1:]]


def test_the_sealed_score_is_of_rows_that_nothing_else_saw(opened, tmp_path):
    page = opened(LOANS, model="cart")
    page.act("take", value="late")
    page.act("cut", value="1")
    rows, parts = pd.read_csv(LOANS), Editor(LOANS).parts
    assert sorted([*parts.training.rows, *parts.held_out, *parts.sealed]) == [*range(3000)]
    right = (rows.late > 1) == (rows.outcome == "default")
    shares = [
        f"{right[own].mean():.1%}" for own in (parts.training.rows, parts.held_out, parts.sealed)
    ]
    assert re.findall("<strong>(.*?)</strong>", page.html) == [*shares[:2], "…"]
    assert b"sealed while" not in page.save("model")
    page.act("unseal")
    page.act("name", 0, value="Punctual")
    assert page.text('class="final".*?<strong>(.*?)</strong>') == shares[2]
    saved = page.save("model")
    assert re.search(rf"accuracy {shares[2]} \S+ on 600 rows that were sealed", saved.decode())
    assert json.loads(saved) == model_from(page.command, tmp_path)
    for other in (page.command.replace("late <= 1", "late < 1.5"), page.command + " --seed 1"):
        assert "sealed while" not in str(model_from(other.replace("late > 1", "else"), tmp_path))
    page.act("take", 0, value="age")
    assert "an earlier model" in page.html and b"sealed while" not in page.save("model")
    assert not page.shown("GET", "scores") and "with 3 leaves" in page.html


def test_groups_and_time_hold():
    rows = pd.read_csv(LOANS)
    parts = Editor(LOANS, options={"time": "opened"}).parts
    days = [rows.opened[own] for own in (parts.training.rows, parts.held_out, parts.sealed)]
    assert days[0].max() < days[1].min() and days[1].max() < days[2].min()
    parts = Editor(LOANS, options={"group": "age"}).parts
    ages = [set(rows.age[own]) for own in (parts.training.rows, parts.held_out, parts.sealed)]
    assert all(ages) and sum(map(len, ages)) == rows.age.nunique()


def test_a_class_is_told_what_id3_would_do(opened):
    page = opened(TENNIS, model="id3")
    assert "−9/14 log₂(9/14) − 5/14 log₂(5/14)" in page.html
    assert "Gain = 0.9403 − 0.6935 = 0.2467" in page.html
    page.act("take", value="Wind")
    assert re.search("chosen Outlook .* 0.2467. This split gains 0.0481", page.html)
    page.act("take", value="Outlook")
    assert "chosen the same" in page.html and page.html.count("still open") == 2
    page.act("take", 1, value="Wind")
    page.act("grow", 2)
    assert "No leaf is open" in page.html
    assert page.bench.model.export("outline") == plainfit.fit(TENNIS, model="id3").export("outline")


def test_a_saved_card_is_opened_and_edited(opened, tmp_path):
    start = "late <= 0\nlate > 0 [reason: R1]\nhome is rent\nhome is own or mortgage\n"
    options = {"model": "scorecard", "points": {"double": 40}, "monotone": {"late": "up"}}
    plainfit.fit(LOANS, start=start, grow=False, **options).save(path := tmp_path / "card.json")
    page = opened(LOANS, edit=path, cv=2)
    page.act("divide", 0, index=1)
    page.act("prune", 1)
    page.act("take", value="age")
    page.act("merge", 1, index=1)
    page.act("unseal")
    assert page.outline[:3] == ["late <= 0", "0 < late <= 2 [reason: R1]", "late > 2 [reason: R1]"]
    assert page.bench.model.columns == ["late", "age"] and page.bench.model.size == 6
    assert "double=40" in page.command and "may have seen these rows" in page.html
    assert json.loads(page.save("model")) == model_from(page.command, tmp_path)
    assert b"CASE" in page.save("sql sqlite") and b"--no-grow" in page.save("report")


@pytest.mark.keywords
def test_users_text_stays_text_and_a_notebook_gets_python():
    odd = ['<img src=x onerror="1">', "it's {{ 7*7 }}", "a\nb"]
    data = {"<b>x</b>": odd * 4, "y": ["</pre>", "no", "no"] * 4}
    with plainfit.workbench(data, "y") as bench:
        page = Client(bench.url)
        page.act("take", value="<b>x</b>")
        page.act("name", 0, value='<i>"n"</i> # ]')
        assert not re.search('<img|<b>x|<i>&|<i>"', page.html) and page.html.count("</pre>") == 1
        assert bench.url in bench._repr_html_()
        again = eval(page.command, {"plainfit": plainfit, "data": data})
        assert again.to_dict() == bench.model.to_dict()
        assert '<i>"n"</i> # ]' in [*again.to_frame().name]


def test_long_work_shows_progress_and_is_cancelled(opened, monkeypatch):
    page, started, cancelled, errors = opened(TENNIS), threading.Event(), threading.Event(), []

    def slow(self, draft, path, work):
        work.report("Growing trees", 0.25)
        started.set()
        cancelled.wait(30)
        work.check()

    monkeypatch.setattr(Editor, "grow", slow)
    (thread := threading.Thread(target=lambda: errors.append(page.attempt("grow")))).start()
    started.wait(30)
    assert json.loads(page.request("GET", "progress")[1]) == {
        "task": "Growing trees",
        "share": 0.25,
    }
    page.request("POST", "cancel")
    cancelled.set()
    thread.join()
    assert errors == ["Cancelled. Nothing was changed."]
    page.act("take", value="Wind")


@pytest.mark.parametrize("learner", ["tree", "id3", "scorecard", "rating-table"])
def test_any_click_gives_a_page_or_a_message(opened, learner, tmp_path):
    """Press the page's own controls at random, on columns of every kind."""
    random, n = np.random.default_rng(1), 400
    table = pd.DataFrame(
        {
            "x": random.choice([np.nan, -999, *range(60)], n, p=[0.1, 0.1, *[0.8 / 60] * 60]),
            "size": random.choice(["S", "M", "L", "XL"], n),
            "town": random.choice(["ash", "elm tree", "or", None], n),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 90, n), "D"),
            "w": random.uniform(0.5, 2, n),
        }
    )
    table["y"] = random.poisson(0.3 + (table.x > 30) + (table["size"] == "L"))
    table["y"] = table.y if learner == "rating-table" else np.where(table.y, "bad", "good")
    table.to_csv(path := tmp_path / "mixed.csv", index=False)
    options = {"special": {"x": [-999]}, "order": {"size": ["S", "M", "L", "XL"]}, "weight": "w"}
    options["derive"] = {"twice": "x * w"}
    page, done = opened(path, model=learner, cv=2, **options), 0
    for _ in range(16):
        here = [int(part) for part in page.text('data-here="(.*?)"').split(".") if part]
        controls = re.findall(r'data-do="(take|cut|send|divide|merge)" data-\w+="(.*?)"', page.html)
        if not controls or random.random() < 0.25:
            page.click(*random.choice(re.findall('data-at="(.*?)"', page.html)).split("."))
            continue
        do, which = controls[random.integers(len(controls))]
        value = str(random.integers(3 if do == "send" else 60))
        more = {"value": which} if do == "take" else {"index": int(which), "value": value}
        error = page.attempt(do, *here, **more)
        assert "line" not in (error or "")
        done += not error
    assert done > 3
    assert json.loads(page.save("model")) == model_from(page.command, tmp_path)
