import csv
import math

import numpy as np
import pytest

from dhve_core.errors import InputError
from dhve_core.writing import write_csv
from dhve_lab._pages import Page, plain


def test_a_page_escapes_its_text_and_holds_its_plots(tmp_path):
    name = '<b>"$\\cube$"</b>'
    page = Page(name)
    page.heading(name)
    page.table([name, "n"], [(name, np.float64(1 / 3)), (True, None), ("", np.int64(123456))], name)
    with page.folded(name), page.figure(name, columns=2) as (left, _):
        left.semilogy([1, 100], label=plain(name))
    page.write(tmp_path / "new" / "page.html")
    text = (tmp_path / "new" / "page.html").read_text()
    assert "<b>" not in text
    assert all(part in text for part in (">0.3333<", ">123456<", ">yes<", "data:image/png"))


def test_free_text_stays_text_in_a_spreadsheet(tmp_path):
    write_csv(tmp_path / "a.csv", ["=x", "y"], [("-too stiff", -1.5), ('a,"b"\n', math.nan)])
    with (tmp_path / "a.csv").open(newline="") as file:
        assert list(csv.reader(file)) == [["'=x", "y"], ["'-too stiff", "-1.5"], ['a,"b"\n', ""]]


def test_a_failed_write_leaves_nothing(tmp_path):
    (tmp_path / "taken").mkdir()
    with pytest.raises(InputError, match="taken: cannot write it"):
        write_csv(tmp_path / "taken", ["x"], [])
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]
