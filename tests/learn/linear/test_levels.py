"""An equation's levels: the reference, rare ones, unseen ones, and those that a refit lacks."""

import numpy as np
import pandas as pd
import pytest

import plainfit
from tests.learn.linear.fits import column, estimates, fit, note

pytestmark = pytest.mark.filterwarnings("ignore::plainfit.PlainfitWarning")

GRADES = [*"ABCDE"]
KINDS = ["linear", "poisson", "logistic"]


def loans(kind, seed=0, rows=1500):
    rng = np.random.default_rng(seed)
    rank, x = rng.choice(5, rows, p=[0.1, 0.3, 0.3, 0.2, 0.1]), rng.normal(size=rows)
    eta = 0.6 * rank + 0.5 * x - 1.8
    y = {
        "linear": eta + rng.normal(size=rows),
        "poisson": rng.poisson(np.exp(eta)),
        "logistic": 1 * (eta + rng.logistic(size=rows) > 0),
    }[kind]
    shop = rng.choice(["in", "out"], rows)
    return pd.DataFrame({"grade": np.array(GRADES)[rank], "shop": shop, "x": x, "y": y})


def fitted(kind, table=None, **options):
    how = {"family": kind} if kind == "poisson" else {"model": kind}
    return fit(loans(kind) if table is None else table, **how, **options)


def sums(model, kind, grades, shop="in"):
    rows = pd.DataFrame({"grade": grades, "shop": shop, "x": 0.5})
    if kind == "logistic":
        return np.diff(np.log(model.predict_proba(rows)))[:, 0]
    return np.log(model.predict(rows)) if kind == "poisson" else model.predict(rows)


@pytest.mark.parametrize("order", [{}, {"order": {"grade": GRADES}, "monotone": {"grade": "up"}}])
@pytest.mark.parametrize("kind", KINDS)
def test_a_reference_changes_the_terms_and_not_the_answers(kind, order):
    model = fitted(kind, reference={"grade": "C"}, **order)
    assert model.to_dict()["base_levels"]["grade"] == "C"
    assert not any(term.endswith("=C") for term in estimates(model))
    assert sums(model, kind, GRADES) == pytest.approx(sums(fitted(kind), kind, GRADES))


@pytest.mark.parametrize("options", [{}, {"interactions": True}, {"order": {"grade": GRADES}}])
@pytest.mark.parametrize("kind", KINDS)
def test_an_unseen_level_or_blank_is_the_average_row(kind, options, tmp_path):
    table = loans(kind)
    fitted(kind, **options).save(tmp_path / "model.json")
    model = plainfit.load(tmp_path / "model.json")
    average = sums(model, kind, table["grade"]).mean()
    assert sums(model, kind, ["F", None]) == pytest.approx([average] * 2)
    both = np.mean([sums(model, kind, table["grade"], shop) for shop in ("in", "out")], axis=1)
    shares = table["shop"].value_counts(normalize=True).sort_index()
    assert sums(model, kind, ["F"], "web") == pytest.approx([both @ shares])


@pytest.mark.parametrize("order", [{}, {"order": {"grade": GRADES}, "monotone": {"grade": "up"}}])
@pytest.mark.parametrize("lost", ["A", "C", "E", "AE"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_refit_keeps_what_was_known_of_a_lost_level(kind, lost, order, tmp_path):
    old, later = fitted(kind, **order), loans(kind, seed=1)
    later = later[~later["grade"].isin([*lost])]
    old.refit(later).save(tmp_path / "model.json")
    new, fresh = plainfit.load(tmp_path / "model.json"), fitted(kind, later)
    assert sums(new, kind, later["grade"]) == pytest.approx(sums(fresh, kind, later["grade"]))
    gaps = [sums(m, kind, [*lost]) - sums(m, kind, later["grade"]).mean() for m in (old, new)]
    assert gaps[1] == pytest.approx(gaps[0])
    assert [*estimates(new)] == [*estimates(old)] and not note(new, "Left out")
    assert "is kept" in note(new, "No rows") and None in column(new, "std_error")


def test_a_kept_level_does_not_break_monotone():
    old = fitted("linear", order={"grade": GRADES}, monotone={"grade": "up"})
    later = loans("linear", seed=1).query("grade != 'D'")
    later = later.assign(y=later["y"] - 1.0 * (later["grade"] == "E"))
    assert (np.diff(sums(old.refit(later), "linear", GRADES)) >= 0).all()


def test_a_lost_level_with_products_counts_as_unseen():
    later = loans("linear", seed=1).query("grade != 'E'")
    new = fitted("linear", interactions=True).refit(later)
    assert sums(new, "linear", ["E"]) == pytest.approx([sums(new, "linear", later["grade"]).mean()])
    assert "counts as unseen" in note(new, "No rows")


@pytest.mark.parametrize("new", ["F", None])
def test_a_refit_does_not_take_a_new_level_for_the_base(new):
    later = loans("linear", seed=1).replace({"grade": {"E": "F"}})
    old = fitted("linear", loans("linear").query("grade != 'E'"))
    again = old.refit(later.replace({"grade": {"F": new}}))
    fresh = sums(fitted("linear", later), "linear", ["A", "F"])
    assert sums(again, "linear", ["A", new]) == pytest.approx(fresh)


def test_thin_levels_share_the_base_and_leave_the_other_columns_their_errors():
    table = loans("logistic")
    table.insert(0, "job", [f"job {n}" for n in np.random.default_rng(0).zipf(1.3, len(table))])
    model, without = fitted("logistic", table), fitted("logistic")
    assert model.size < 50 and note(model, "Rare levels")
    assert estimates(model)["x"] == pytest.approx(estimates(without)["x"], rel=0.1)
    assert column(model, "p")[-1] < 1e-6


@pytest.mark.parametrize("kind", KINDS)
def test_the_reasons_of_an_unseen_level_add_up(kind):
    model = fitted(kind)
    rows = pd.DataFrame({"grade": ["F", "A"], "shop": "in", "x": 0.5})
    unseen, base = (sum(f.effect for f in each.factors) for each in model.explain(rows))
    gap = np.diff(sums(model, kind, ["A", "F"]))[0]
    assert abs(unseen - base) == pytest.approx(gap)


def test_a_refitted_tree_names_the_level_that_it_lacks():
    table = loans("logistic")
    new = fit(table, model="id3", columns="grade").refit(table.query("grade != 'E'"))
    assert "none has E" in note(new, "No rows")
