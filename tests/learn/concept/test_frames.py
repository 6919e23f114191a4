"""A hypothesis or a version space as a table."""

import plainfit
from tests.shared import EXAMPLES

SPORT = EXAMPLES / "enjoysport.csv"


def test_a_version_spaces_table_lists_its_hypotheses_from_s_to_g():
    model = plainfit.fit(SPORT, model="version-space")
    frame = model.to_frame()
    assert frame.boundary.tolist() == ["S", *["between"] * 3, "G", "G"]
    assert set(frame.hypothesis) == set(map(str, model.hypotheses()))
    assert set(frame["if"][-2:]) == {"Sky is Sunny", "Temp is Warm"}


def test_that_of_find_s_is_its_one_hypothesis():
    model = plainfit.fit(SPORT, model="find-s")
    assert model.to_frame().hypothesis.tolist() == [str(model.hypothesis)]
    assert model.export("csv").startswith("boundary,hypothesis,if,then")
