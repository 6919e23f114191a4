"""Which class points and reasons count against."""

import pytest

import plainfit
from plainfit.models.score import unwanted_class


def unwanted(name, rare, common, **options):
    fitted = plainfit.fit(
        {"x": range(12), name: [rare] * 4 + [common] * 8}, model="id3", **options
    )._fitted
    target = fitted.schema.target
    return target.classes[unwanted_class(target, fitted.target_stats)]


@pytest.mark.parametrize(
    ("name", "wanted", "adverse"),
    [
        ("approved", "yes", "no"),
        ("Loan_Approved", "Y", "N"),
        ("Survived", 1, 0),
        ("isFraud", False, True),
        ("DEFAULT.next.month", 0, 1),
        ("not_fully_paid", 0, 1),
        ("disease_free", "yes", "no"),
        ("outcome", "good", "bad"),
        ("status", "Fully Paid", "Charged Off"),
        ("status", "nondefault", "default"),
        ("status", "No Churn", "Churn"),
        ("status", "paid", "not paid"),
        ("status", "other", "rejected"),
        ("결과", "합격", "불합격"),
    ],
)
def test_words_tell_whichever_class_is_rarer(name, wanted, adverse):
    assert unwanted(name, wanted, adverse) == unwanted(name, adverse, wanted) == adverse


@pytest.mark.parametrize(
    ("name", "classes"),
    [("y", ("yes", "no")), ("kind", ("red", "blue")), ("good_or_bad", (0, 1))],
)
def test_without_such_words_it_is_the_rarer(name, classes):
    assert (unwanted(name, *classes), unwanted(name, *classes[::-1])) == classes


def test_a_named_class_overrules_the_words():
    assert unwanted("approved", "no", "yes", positive="yes") == "yes"
