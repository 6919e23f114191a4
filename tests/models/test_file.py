"""A model file holds the whole model, is written whole, and is trusted in nothing when read."""

import json
import math
import os
import pickle
from random import Random

import pytest
from msgspec import structs

import plainfit
from plainfit import PlainfitError, cli
from plainfit.models import file
from tests.export.running import fit, quietly
from tests.models.damage import altered, by_field, loaded, stand_ins, use, uses
from tests.promises.specimens import ROWS, SPECIMENS, answers, specimen
from tests.shared import EXAMPLES

every_specimen = pytest.mark.parametrize("name", SPECIMENS)


def saved(name):
    return file.encode(specimen(name)._fitted)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


@every_specimen
def test_a_loaded_model_is_the_model_that_was_saved(name, path):
    model = specimen(name)
    model.save(path)
    again = plainfit.load(path)
    assert type(again) is type(model)
    assert answers(again, ROWS) == answers(model, ROWS)
    assert (str(again), again.to_dict()) == (str(model), model.to_dict())
    assert file.encode(again._fitted) == path.read_bytes()


def test_the_specimens_hold_every_optional_record():
    fields = {field for name in SPECIMENS for field in by_field(json.loads(saved(name)))}
    filled = {key for field in fields for key in field[:-1]}
    records = "costs sizing score stability covariance other_degrees noise collapse memory sample"
    assert filled >= set(records.split())


@pytest.mark.parametrize(
    "labels",
    [[1, 2], [1.0, 2.5], [False, True], ["1", "2"], ['"\\', "합격\n[{"], [-(2**53), 2**53]],
    ids=str,
)
def test_labels_keep_their_type(labels, path):
    fit({"x": [1.5, 2.5], "y": labels}, task="classification").save(path)
    assert repr(plainfit.load(path).predict({"x": [1.5, 2.5]}).tolist()) == repr(labels)


def test_cuts_keep_every_bit(path):
    x = [-1.6e308, -1.2e308, 0.0, 5e-324, 0.3, 0.1 + 0.2, 1.2e308, 1.6e308]
    fit({"x": x, "y": list("abababab")}).save(path)
    assert "".join(plainfit.load(path).predict({"x": x})) == "abababab"


def test_a_deep_tree_makes_a_flat_file(path):
    columns = {"x": list(range(1, 3001)), "y": ["a", "b"] * 1500}
    fit(columns, keep=["x"]).save(path)
    assert plainfit.load(path).predict(columns).tolist() == columns["y"]


def test_a_file_that_an_editor_has_saved_again(path):
    document = json.loads(saved("c45")) | {"approved": {"on": "2024-05-01"}}
    text = json.dumps(document, indent=2, sort_keys=True).replace("\n", "\r\n")
    path.write_bytes(text.encode("utf-8-sig"))
    assert answers(plainfit.load(path), ROWS) == answers(specimen("c45"), ROWS)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    path.write_text("old")
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(PlainfitError, match=r"Cannot write .*No space left"):
        specimen("cart").save(path)
    assert (path.read_text(), [*path.parent.iterdir()]) == ("old", [path])


def test_a_reader_of_the_old_file_never_sees_part_of_the_new(path):
    specimen("cart").save(path)
    with path.open("rb") as reader:
        specimen("c45").save(path)
        assert reader.read() == saved("cart")
    assert path.read_bytes() == saved("c45")


@pytest.mark.parametrize("change", [{"target_stats": (math.nan, 1.0)}, {"rows": -1}], ids=str)
def test_what_would_not_load_is_not_saved(change, path):
    path.write_text("old")
    with pytest.raises(PlainfitError, match="cannot be saved"):
        file.save(structs.replace(specimen("cart")._fitted, **change), path)
    assert path.read_text() == "old"


def test_a_newer_file_asks_for_an_upgrade():
    newer = {"format": "plainfit-model", "version": file.VERSION + 1, "model": "anything"}
    with pytest.raises(PlainfitError, match=r"format version 4, .* up to 3\. Upgrade"):
        file.decode(json.dumps(newer).encode())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a JSON object"),
        (b"age,class\n31,yes\n", "not a JSON object"),
        (b"[1, 2]", "not a JSON object"),
        (pickle.dumps({"format": "plainfit-model"}), "not a JSON object"),
        (b'{"model": "cart", "size": 4}', "some other JSON file"),
        (b'{"format": "xgboost", "version": 9}', "some other JSON file"),
        (b'{"format": "plainfit-model", "version": 1}', "missing required field `model`"),
        (b'{"format": "plainfit-mod\xff", "version": 1}', "(UTF|utf)-8"),
    ],
)
def test_a_foreign_file_is_named_with_the_cause(content, cause, path):
    path.write_bytes(content)
    with pytest.raises(PlainfitError, match=rf"model\.json is damaged or is not .*{cause}"):
        plainfit.load(path)


def test_a_path_that_is_no_file(path):
    for missing in (path, path.parent):
        with pytest.raises(PlainfitError, match="Cannot read"):
            plainfit.load(missing)


def test_the_limit_on_size_holds_for_saving_and_loading(path, monkeypatch):
    specimen("cart").save(path)
    monkeypatch.setattr(file, "MAX_BYTES", path.stat().st_size)
    plainfit.load(path).save(path)
    monkeypatch.setattr(file, "MAX_BYTES", file.MAX_BYTES - 1)
    for call in (plainfit.load, specimen("cart").save):
        with pytest.raises(PlainfitError, match="larger than the limit"):
            call(path)


@pytest.mark.parametrize(("opening", "closing"), [(b"[", b"]"), (b'{"]\\"\\\\":', b"}")])
def test_the_limit_on_nesting(opening, closing):
    def nested(depth):
        inner = opening * (depth - 1) + b'"[[[{{{"' + closing * (depth - 1)
        return b'{"extra":' + inner + b"," + saved("cart")[1:]

    assert file.decode(nested(file.MAX_NESTING)).learner == "cart"
    for depth in (file.MAX_NESTING + 1, 200_000):
        with pytest.raises(PlainfitError, match="nests deeper than the limit of 32"):
            file.decode(nested(depth))


@pytest.mark.parametrize(
    ("name", "field", "value", "cause"),
    [
        ("cart", "predictor.column.0", 99, "a column is unknown"),
        ("cart", "predictor.column.0", 2**32, "out of range"),
        ("cart", "predictor.column.0", 0.5, "list of numbers"),
        ("cart", "predictor.n_branches.0", 0, "do not add up"),
        ("cart", "predictor.blank.0", 7, "a blank is lost"),
        ("cart", "predictor.levels.0", 99, "a level is unknown"),
        ("cart", "predictor.level_branches.0", 7, "a level is lost"),
        ("cart", "predictor.cut", [0.5], "differ in length"),
        ("cart", "predictor.value.0", [0.9, 0.9], "do not add up to 1"),
        ("cart", "predictor.weight.1", 5e-324, "classes do not add up"),
        ("cart", "schema.target.positive", 2, "positive class is unknown"),
        ("cart", "rows", 10**400, "a count is out of range"),
        ("cart-number", "predictor.blank.0", -2, "mixes its branches"),
        ("c45", "costs.0.1", -1, "a cost is negative"),
        (
            "linear",
            "predictor.equation.terms.1.factors.0",
            {"type": "function", "column": "size", "fill": 0, "name": "f", "function": "exit"},
            "is missing",
        ),
    ],
)
def test_each_fault_is_named(name, field, value, cause):
    place = ["model", *(int(key) if key.isdigit() else key for key in field.split("."))]
    with pytest.raises(PlainfitError, match=cause):
        file.decode(altered(saved(name), place, value))


@every_specimen
def test_a_truncated_file_is_refused(name):
    text = saved(name).rstrip()
    assert not any(loaded(text[:end]) for end in Random(0).sample(range(len(text)), 40))


@every_specimen
def test_an_altered_file_is_refused_or_is_a_model_that_works(name):
    chance, text = Random(name), saved(name)
    fields = by_field(json.loads(text))
    weights = [4 if "predictor" in field else 1 for field in fields]
    files = []
    for places in chance.choices([*fields.values()], weights, k=25):
        place, value = chance.choice(places)
        files.append(altered(text, place, chance.choice(stand_ins(value))))
    for at in chance.sample(range(len(text)), 15):
        files.append(text[:at] + bytes([chance.choice(b'0129-.e,]"\xff')]) + text[at + 1 :])
    models = [*filter(None, map(loaded, files))]
    assert 0 < len(models) < len(files)
    for model in models:
        assert str(model.show(all=True)) and json.dumps(model.to_dict(), allow_nan=False)
        for call in uses(model):
            use(call)


def test_a_valid_model_with_extreme_numbers_can_be_explained():
    curve = specimen("linear-curve")
    assert "size" in str(quietly(curve.explain, {"size": [1e308]})[0])


def test_the_command_gives_one_message_and_keeps_its_output_file(path, capsys):
    output = path.with_name("answers.csv")
    path.write_bytes(saved("cart")[:-50])
    output.write_text("old")
    arguments = ["predict", str(path), str(EXAMPLES / "penguins.csv"), "-o", str(output)]
    assert cli.main(arguments) == 2
    said = capsys.readouterr()
    assert (said.out, output.read_text()) == ("", "old")
    assert "is damaged" in " ".join(said.err.split())
