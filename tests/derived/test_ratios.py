"""`--ratios` finds a planted ratio or difference, and nothing where there is none."""

import numpy as np
import pandas as pd
import pytest

import plainfit
from plainfit.learn import ratios
from plainfit.learn.catalog import LEARNERS
from plainfit.table.prepare import prepare
from plainfit.work import Work
from tests.derived.tables import mixes

pytestmark = pytest.mark.filterwarnings("ignore::plainfit.PlainfitWarning")
RATIO = "cement / water"


def fit(table, **options):
    return plainfit.fit(table, **{"ratios": True, "threads": 1, **options})


def found(model):
    return [name for name in model.importance if " / " in name or " - " in name]


@pytest.mark.parametrize("learner", [n for n, spec in LEARNERS.items() if "ratios" in spec.options])
def test_each_learner_finds_a_planted_ratio_and_keeps_it_in_its_file(learner, tmp_path):
    number = LEARNERS[learner].tasks == ("regression",)
    fit(mixes(number=number), model=learner).save(tmp_path / "m.json")
    model, new = plainfit.load(tmp_path / "m.json"), mixes(seed=1, number=number)
    assert found(model)[0] == RATIO
    assert model.evaluate(new).value > 0.85
    assert "matches" in model.check_export("python", new[:20])


def test_all_that_follows_a_fit_knows_the_ratio(tmp_path):
    frame = mixes()
    model = fit(frame, cv=3, stability=3, steps=True, report=tmp_path / "r.html")
    assert f"{RATIO} > 1.8" in str(model) and model.score.value > 0.93
    assert model.stability.columns[RATIO] == 1
    assert found(model.refit(frame, cv=2)) == [RATIO]
    assert model.picture("overfitting", frame) and model.picture("regions", frame)
    model.save(tmp_path / "m.json")
    plainfit.load(tmp_path / "m.json").report(tmp_path / "again.html", frame)
    assert "The steps" in (tmp_path / "again.html").read_text(encoding="utf-8")
    outline, derive = model.export("outline"), {RATIO: RATIO}
    assert f"--derive '{RATIO}={RATIO}'" in outline
    assert found(plainfit.fit(frame, derive=derive, start=outline, grow=False)) == [RATIO]


def test_a_fold_screens_only_its_own_rows(monkeypatch):
    seen, screened = [], ratios.screened

    def watched(data, *rest):
        seen.append((len(data.rows), data.features.names))
        return screened(data, *rest)

    monkeypatch.setattr(ratios, "screened", watched)
    fit(mixes(), cv=3)
    names = ("cement", "water", "sand", "days")
    assert seen[:4] == [(300, names), *[(200, names)] * 3]


def test_a_ratio_is_one_more_part():
    learned = LEARNERS["tree"].learn(prepare(mixes(), None, {})[0], {"ratios": True}, Work(1))
    assert learned.standalone.parts == learned.predictor.parts + 1


def test_the_days_between_two_dates_are_found_even_without_pruning():
    random = np.random.default_rng(0)
    opened = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 2_000, 300), "D")
    days = random.integers(0, 60, 300)
    frame = pd.DataFrame({"opened": opened, "closed": opened + pd.to_timedelta(days, "D")})
    model = fit(frame.assign(late=days > 30), prune=False, max_leaves=2)
    assert "closed - opened > 30" in str(model)


def test_no_ratio_is_offered_that_would_break_a_monotone_promise():
    assert found(fit(mixes(), monotone={"cement": "up", "water": "down"}, positive=True))
    assert RATIO not in found(fit(mixes(), monotone={"cement": "up", "water": "up"}))


@pytest.mark.parametrize("learner", ["tree", "additive"])
def test_none_is_found_in_noise_or_where_one_column_says_all(learner):
    for seed in range(4):
        random = np.random.default_rng(seed)
        x = random.lognormal(0, 0.5, (300, 8))
        y = seed % 2 * 2 * (x[:, 0] > 1) + random.normal(size=300) > 0.5
        assert not found(fit(x, target=y, model=learner))
