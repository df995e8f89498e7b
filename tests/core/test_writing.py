import csv
import math
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from dhve_core.errors import InputError, RunError
from dhve_core.writing import LEDGER, Outputs


@pytest.fixture
def outputs(tmp_path):
    (tmp_path / "lab/bag").mkdir(parents=True)
    for name in ("bag/data", "sheet"):
        (tmp_path / "lab" / name).write_text("read")
    lab = tmp_path / "lab"
    return Outputs(lab, "report", [lab / "bag", lab / "sheet", "delay 5"], ["seed 0"])


def test_its_own_output_is_replaced_also_after_a_move_or_with_more_cases(outputs, tmp_path):
    outputs.write(outputs.folder / "plots/a", "first")
    with (outputs.folder / LEDGER).open("a") as ledger:
        ledger.write('\n{"version": 1, "fi')
    outputs.write(outputs.folder / "plots/a", "second")
    moved = Path(shutil.move(outputs.folder, tmp_path / "moved"))
    more = Outputs(moved, "report", [moved / "bag", moved / "sheet", "delay 5"], ["seed 0", "1"])
    more.write(moved / "plots/a", "third")
    assert (moved / "plots/a").read_text() == "third"


@pytest.mark.parametrize("change", [{"command": "sim"}, {"inputs": ["6"]}, {"cases": ["seed 1"]}])
def test_the_output_for_other_inputs_is_kept(outputs, change):
    outputs.write(path := outputs.folder / "a", "first")
    with pytest.raises(InputError, match="holds what 'dhve report' made of other inputs"):
        replace(outputs, **change).write(path, "second")
    assert path.read_text() == "first"
    replace(outputs, force=True, **change).write(path, "second")
    assert path.read_text() == "second"


def test_a_users_file_and_an_edited_output_are_kept(outputs):
    (path := outputs.folder / "a").write_text("mine")
    with pytest.raises(InputError, match="a exists"):
        outputs.check(path)
    path.write_text("")  # As mktemp leaves it.
    outputs.write(path, "first")
    path.write_text("first, and my notes")
    with pytest.raises(InputError, match="was changed"):
        outputs.write(path, "second")
    assert path.read_text() == "first, and my notes"
    assert not list(outputs.folder.glob("*.part"))


def test_an_input_is_never_written_by_any_name(outputs):
    lab = outputs.folder
    (lab / "soft").symlink_to("sheet")
    os.link(lab / "sheet", lab / "hard")
    for name in ("sheet", "soft", "hard", "bag/data", "bag/../sheet"):
        with pytest.raises(InputError, match="is an input"):
            replace(outputs, force=True).write(lab / name, "result")
        assert (lab / name).read_text() == "read"
    for text in ("new", "newer"):
        outputs.write(lab / "bag/figures", text)
    assert (lab / "bag/figures").read_text() == "newer"


def test_a_bad_name_is_bad_input_and_a_full_disk_a_failure(outputs):
    for name in ("bag", "sheet/inside"):
        with pytest.raises(InputError, match="cannot write it"):
            outputs.check(outputs.folder / name)
    with pytest.raises(RunError, match="No space left"):
        outputs.write(Path("/dev/full"), "result")


def test_free_text_stays_text_in_a_spreadsheet(outputs):
    rows = [("-too stiff", -1.5), ('a,"b"\n', math.nan)]
    outputs.write_csv(path := outputs.folder / "a.csv", ["=x", "y"], rows)
    with path.open(newline="") as file:
        assert list(csv.reader(file)) == [["'=x", "y"], ["'-too stiff", "-1.5"], ['a,"b"\n', ""]]
