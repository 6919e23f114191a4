from datetime import datetime, timedelta

import numpy as np
import pandas as pd

DERIVE = {"dti": "debt / income", "age": "(closed - opened) / 7", "size": "ln(income + 1)"}


def loans(rows=400, seed=0, number=False):
    """Debt over income decides. Incomes hold zeros, blanks and the code -999."""
    random = np.random.default_rng(seed)
    income = random.integers(10, 90, rows) * 1000.0
    debt = random.integers(1, 60, rows) * 500.0
    start = [
        datetime(2023, 1, 1) + timedelta(hours=int(n)) for n in random.integers(0, 9_000, rows)
    ]
    days = random.integers(1, 200, rows)
    risk = 6 * (np.minimum(debt / income, 1) - 0.4) - (days - 100) / 70
    income[:10], income[10:25], income[25:40], risk[:40] = 0, np.nan, -999, 2
    risk += random.normal(0, 0.5, rows)
    return {
        "debt": debt.tolist(),
        "income": [None if x != x else x for x in income.tolist()],
        "opened": start,
        "closed": [each + timedelta(int(n)) for each, n in zip(start, days, strict=True)],
        "y": np.exp(risk / 3).tolist() if number else np.where(risk > 0, "bad", "good").tolist(),
    }


def mixes(rows=300, seed=0, number=False):
    """Cement over water decides, and sand and days say nothing."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "cement": random.uniform(100, 500, rows).round(),
            "water": random.uniform(80, 250, rows).round(),
            "sand": random.uniform(500, 900, rows).round(),
            "days": random.integers(1, 90, rows),
        }
    )
    is_strong = frame.cement / frame.water > 1.8
    amounts = (10 + 20 * is_strong) * random.gamma(100, 0.01, rows)
    return frame.assign(y=amounts if number else is_strong ^ (random.random(rows) < 0.02))
