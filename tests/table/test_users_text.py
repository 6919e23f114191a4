"""What a table holds stays text on a terminal and in a spreadsheet."""

import csv
import io
import subprocess
import sys
from unicodedata import east_asian_width

import plainfit
from plainfit.cli.flags import items
from plainfit.table.reading import read
from tests.table.looking import contents

KEPT = ["+", "-", "-1.5", "[bold]a[/bold]", "a,b", "two\nlines"]
FORMULAS = ["=1+1", "@SUM(A1)", "+A1", "-A1*2"]
COLOURED = "\x1b[31mred"


def test_labels_are_never_run_and_signs_read_back_unchanged(saved, tmp_path):
    labels = [*KEPT, *FORMULAS, COLOURED]
    model = plainfit.fit({"x": range(len(labels)), "y": labels}, model="cart", prune=False)
    assert "[bold]a[/bold]" in str(model)
    assert "\\x1b[31mred" in str(model)
    model.save(tmp_path / "model.json")
    rows = saved("x\n" + "".join(f"{n}\n" for n in range(len(labels))))
    command = [sys.executable, "-m", "plainfit", "predict", tmp_path / "model.json", rows]
    output = subprocess.check_output(command)
    written = [row["prediction"] for row in csv.DictReader(io.StringIO(output.decode()))]
    assert written == [*KEPT, *(f"'{formula}" for formula in FORMULAS), "\\x1b[31mred"]
    assert contents(read(saved(output), {}))["prediction"] == written


def test_notes_and_tables_print_no_escape_code():
    table = {COLOURED: [COLOURED, COLOURED.upper()] * 2, "y": ["a", "b"] * 2}
    for shown in (plainfit.read(table), plainfit.fit(table, model="cart"), plainfit.gains(table)):
        assert "\\x1b[31mred" in str(shown)
        assert "\x1b" not in str(shown)


def test_f2_korean_columns_line_up(saved):
    path = saved(("메뉴,합격\n" + "똠양꿍,예\nramen,아니오\n" * 7).encode("cp949"))
    lines = str(plainfit.fit(path, model="cart", prune=False)).splitlines()
    starts = [line.split(" 7 ")[0] for line in lines if line.startswith("메뉴 is")]
    one, other = (sum(1 + (east_asian_width(c) == "W") for c in start) for start in starts)
    assert one == other


def test_a_name_in_an_option_may_hold_a_line_break():
    assert items(['net\npay, "a,\nb"']) == ["net\npay", "a,\nb"]
