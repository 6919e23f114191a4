"""How often each 95% range holds the truth, in simulations: `python -m benchmarks.error_rates`.

Each trial draws a table, fits it with its held-out score, and measures the model that is delivered
on a large sample of the same population. Give the number of trials, and words to pick settings.
"""

import sys
import warnings
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit, xlogy
from scipy.stats import rankdata

import plainfit

POPULATION = 30_000
GROUP = 15
QUICK = ("logistic", "linear", "c45", "id3")
"""The other learners get a quarter of the trials."""
COLUMNS = ["a", "b", "weak", "noise", "other"]


@dataclass(frozen=True)
class Setting:
    name: str
    target: str
    rows: int
    learners: str
    signal: float = 1.0
    level: float = 0.0
    design: str = ""
    options: dict = field(default_factory=dict)

    def draw(self, random, rows):
        """Return the columns, the target and the design's own column."""
        x, shared = random.standard_normal((5, rows)), 0.0
        extra = {}
        if self.design == "group":  # b, noise and half of the error belong to the group
            extra["group"] = group = np.arange(rows) // GROUP
            x[1], x[3], shared = random.standard_normal((3, group[-1] + 1))[:, group]
        elif self.design == "weight":
            extra["weight"] = 500 * 6 ** random.uniform(size=rows)
        elif self.design == "time":
            extra["time"] = np.arange(rows) // 10
        elif self.design == "count":
            x = np.sign(x)
        a, b, weak, *_ = x
        eta = self.level + self.signal * (a + (b > 0) - 0.5 + 0.2 * weak) + shared
        if self.target == "classes":
            y = (random.uniform(size=rows) < expit(eta)).astype(int)
        elif self.target == "three classes":
            y = np.digitize(eta + random.logistic(size=rows), [-0.7, 1.2])
        elif self.target == "claims":  # overdispersed
            extra["exposure"] = years = random.uniform(0.05, 1, rows)
            y = random.poisson(years * np.exp(eta) * random.gamma(2, 0.5, rows))
        elif self.target == "costs":
            y = random.gamma(1.5, np.exp(eta) / 1.5)
        else:
            y = eta + random.standard_normal(rows)
            y = np.exp(0.7 * y) if self.target == "log-normal" else y
        return dict(zip(COLUMNS, x.round(3), strict=True)) | extra | {"y": y}

    def fit(self, learner, table, seed):
        options = {name: name for name in ("group", "weight", "time", "exposure") if name in table}
        if self.design == "count":
            cells, counts = np.unique([*table.values()], axis=1, return_counts=True)
            table, options = (
                dict(zip(table, cells.astype(int), strict=True), n=counts),
                {"count": "n"},
            )
        task = "classification" if "classes" in self.target else "regression"
        if self.target == "classes":
            options["positive"] = 1
        options |= {"model": learner, "task": task, "seed": seed, **self.options}
        return plainfit.fit(table, "y", cv=5, threads=1, **options)


SETTINGS = (
    Setting("400 rows", "classes", 400, "logistic tree rules c45 scorecard"),
    Setting("2,000 rows", "classes", 2000, "logistic cart"),
    Setting("40 rows", "classes", 40, "logistic id3 tree"),
    Setting("13 positives", "classes", 400, "logistic tree", level=-4),
    Setting("64 positives", "classes", 800, "logistic tree additive", level=-2.9),
    Setting("noise, 10 positives", "classes", 400, "logistic tree", 0, -3.66),
    Setting("noise, 50 positives", "classes", 400, "logistic tree", 0, -1.95),
    Setting("noise", "classes", 200, "logistic id3 auto", 0),
    Setting("200 rows", "classes", 200, "auto"),
    Setting("costs", "classes", 400, "logistic cart", 1, -1.5, options={"costs": {1: 5}}),
    Setting("40 groups", "classes", 600, "logistic cart", design="group"),
    Setting("weights", "classes", 400, "logistic cart", design="weight"),
    Setting("counts", "classes", 1000, "logistic", design="count"),
    Setting("time", "classes", 600, "logistic cart", design="time"),
    Setting("3 classes", "three classes", 400, "logistic cart"),
    Setting("400 rows", "normal", 400, "linear tree additive model-tree"),
    Setting("2,500 rows", "normal", 2500, "linear cart"),
    Setting("40 rows", "normal", 40, "linear tree"),
    Setting("noise", "normal", 200, "linear tree auto", 0),
    Setting("200 rows", "normal", 200, "auto"),
    Setting("log-normal", "log-normal", 400, "linear tree"),
    Setting("log-normal, 2,500 rows", "log-normal", 2500, "linear cart"),
    Setting("40 groups", "normal", 600, "linear cart", design="group"),
    Setting("weights", "normal", 400, "linear cart", design="weight"),
    Setting("time", "normal", 600, "linear cart", design="time"),
    Setting("claims", "claims", 2000, "linear additive", 0.4, -1.5),
    Setting("gamma", "costs", 400, "linear additive", 0.4, options={"family": "gamma"}),
)


def auc(chances, members):
    found = members.sum()
    return (rankdata(chances)[members].mean() - (found + 1) / 2) / (len(members) - found)


def true_scores(setting, model, table, population, new):
    """Return the model's scores on the population, and its leads over training's baseline."""
    y, answers = population["y"], model.predict(new)
    if model.classes:
        chances, shares = model.predict_proba(new), np.bincount(table["y"], table.get("weight"))
        members = model.classes[1:] if len(shares) == 2 else model.classes
        right = np.mean(answers == y)
        truth = {"accuracy": right, "lead": right - np.mean(y == shares.argmax())}
        truth["AUC"] = np.mean([auc(chances[:, k], y == k) for k in members])
        if "costs" in setting.options:
            truth["cost"] = np.mean((answers != y) * (1 + 4 * y))
            constant = 1 - y.mean() if 5 * shares[1] > shares[0] else 5 * y.mean()
            truth["saving"] = constant - truth["cost"]
        return truth
    years = population.get("exposure", np.ones(len(y)))

    def deviance(rates):
        mean = rates * years
        if setting.target == "claims":
            return np.sum(xlogy(y, y / mean) - y + mean)
        return np.sum(
            y / mean - np.log(y / mean) - 1 if setting.target == "costs" else (y - mean) ** 2
        )

    base = np.average(table["y"], weights=table.get("weight")) / np.mean(table.get("exposure", 1))
    null, own = deviance(y.sum() / years.sum()), deviance(answers)
    return {"explained": 1 - own / null, "lead": (deviance(base) - own) / null}


def ranges(score):
    found = {
        "AUC": score.auc_interval,
        "cost": score.cost_interval,
        "saving": score.saving_interval,
    }
    own = "accuracy" if score.confusion else "explained"
    return found | {own: score.interval, "lead": score.lead_interval}


def score_claims(score, truth):
    """Yield whether each range holds the truth, its width, and whether it claims a lead."""
    for name, (low, high) in ((name, ranges(score)[name]) for name in truth):
        # A range of no width is of a constant model, and the population is only a sample.
        yield name, low - 1e-3 <= truth[name] <= high + 1e-3
        yield f"{name} width", high - low
    yield "better", score.auc_interval[0] > 0.5 if score.confusion else score.lead_interval[0] > 0


def part_claims(model, population, new):
    """Yield what is claimed of coefficients, of leaves, and of what the cut-off catches."""
    y, years = population["y"], population.get("exposure")
    for each in getattr(model, "coefficients", ()):
        if each.term in ("noise", "weak") and each.p is not None:
            yield f"p of {each.term}", each.p < 0.05
    parts = model.to_frame("pandas")
    if {"leaf", "interval_low"} <= {*parts} and len(model.classes) < 3:
        leaves = model.leaf(new)
        for leaf in parts.dropna(subset="interval_low").itertuples():
            if (rows := leaves == leaf.leaf).sum() >= 100:
                truth = y[rows].sum() / (rows.sum() if years is None else years[rows].sum())
                yield "leaves", leaf.interval_low <= truth <= leaf.interval_high
                yield "leaves width", leaf.interval_high - leaf.interval_low
    if at := model.score.flagging:
        yield "caught, less the truth", at.captured - np.mean(model.predict(new)[y == 1] == 1)


def interval_claims(model, population, new):
    """Yield the share of new rows that lie within their prediction intervals."""
    y, answers = population["y"], model.predict(new)
    for level in (0.95, 0.999):
        try:
            low, high = model.predict_interval(new, level).T
        except plainfit.PlainfitError:  # a class or a rate, or too few rows for this level
            continue
        inside = (low <= y) & (y <= high)
        yield f"rows at {level}", inside.mean()
        if level == 0.95:
            yield "rows at 0.95 width", np.mean(high - low) / y.std()
            yield "top tenth", inside[answers >= np.quantile(answers, 0.9)].mean()


def new_row_claims(model, truth, table, population, new):
    """Yield whether `evaluate`'s ranges hold the truth, on a second table of the same size."""
    score = model.evaluate(table, "y")
    name = "AUC" if score.confusion else "explained"
    if ends := ranges(score)[name]:
        yield f"evaluate's {name}", ends[0] - 1e-3 <= truth[name] <= ends[1] + 1e-3
    if ends := score.ratio_interval:
        expected = model.predict_proba(new)[:, 1] if model.classes else model.predict(new)
        y, expected = population["y"].sum(), np.sum(expected * population.get("exposure", 1))
        yield "observed / expected", ends[0] <= y / expected <= ends[1]


def claims_of(setting, learner, count):
    """Yield the name and outcome of every claim in so many trials."""
    population = setting.draw(np.random.default_rng(0), POPULATION)
    new = plainfit.read({name: population[name] for name in COLUMNS})
    for seed in range(1, count + 1):
        random = np.random.default_rng(seed)
        table, second = setting.draw(random, setting.rows), setting.draw(random, setting.rows)
        if np.ptp(table["y"]) and (model := setting.fit(learner, table, seed)).score:
            truth = true_scores(setting, model, table, population, new)
            yield from score_claims(model.score, truth)
            yield from part_claims(model, population, new)
            yield from interval_claims(model, population, new)
            yield from new_row_claims(model, truth, second, population, new)


def rates(claims):
    found = defaultdict(list)
    for name, value in claims:
        found[name].append(value)
    return {name: float(np.mean(values)) for name, values in found.items()}


def line(name, found):
    cells = []
    for claim, rate in found.items():
        if "width" not in claim:
            width = found.get(f"{claim} width")
            text = f"{rate:.2%}" if claim == "rows at 0.999" else f"{rate:.0%}"
            cells.append(f"{claim} {text}" + ("" if width is None else f" ({width:.2f})"))
    return f"{name:44} {', '.join(cells)}"


def main(count=120, *words):
    warnings.simplefilter("ignore", plainfit.PlainfitWarning)
    by_learner = defaultdict(list)
    for setting in SETTINGS:
        for learner in setting.learners.split():
            name = f"{setting.target}, {setting.name}: {learner}"
            if all(word in name for word in words):
                trials = int(count) // (1 if learner in QUICK else 4)
                claims = list(claims_of(setting, learner, trials))
                by_learner[learner] += claims
                print(line(name, rates(claims)), flush=True)
    for learner, claims in by_learner.items():
        print(line(f"all: {learner}", rates(claims)))


if __name__ == "__main__":
    main(*sys.argv[1:])
