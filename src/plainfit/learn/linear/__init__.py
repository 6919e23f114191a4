"""Least squares with polynomial terms, ridge and standard errors."""

from plainfit.learn.learned import Learned
from plainfit.learn.linear.fitting import fit
from plainfit.learn.linear.source import LocalSource
from plainfit.options import Options
from plainfit.table.dataset import Dataset
from plainfit.work import Work


def learn(data: Dataset, options: Options, work: Work) -> Learned:
    return fit(LocalSource(data, work), options)
