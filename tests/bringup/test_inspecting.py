import pytest

from dhve_bringup.inspecting import inspect_file
from dhve_core.errors import InputError

TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 2 0\nf 1 2 3\n"


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("part.OBJ", TRIANGLE, {"kind": "mesh", "triangles": 1, "extents": [1, 2, 0]}),
        ("delays.txt", "10\n20\n", {"kind": "delay trace", "samples": 2, "mean_ms": 15}),
        ("hand.csv", "time_s;x;y;z\n0;0;0;0\n0,5;0,01;0;0\n", {"samples": 2, "duration_s": 0.5}),
        ("link.yaml", "version: 1\ndelay_ms: 5\n", {"kind": "network profile"}),
        ("room.yml", "bodies: [{name: floor, shape: {type: plane}}]", {"kind": "scene"}),
    ],
)
def test_each_kind_of_file_goes_to_its_reader(tmp_path, name, text, expected):
    (tmp_path / name).write_text(text)
    described = inspect_file(str(tmp_path / name), {})
    assert {key: described[key] for key in expected} == expected


def test_a_table_of_neither_kind_is_told_what_each_needs(tmp_path):
    (tmp_path / "hand.csv").write_text("time_s,x,y\n0,0,0\n1,0,0\n")
    with pytest.raises(InputError, match=r"x, y and z.*delay"):
        inspect_file(str(tmp_path / "hand.csv"), {})


def test_shipped_names_are_known():
    assert inspect_file("pursuit", {})["kind"] == "scene"
    assert inspect_file("italy", {})["kind"] == "network profile"


@pytest.mark.parametrize("name", ["gone.stl", "gone.yaml", "gone.csv", "gone"])
def test_a_missing_file_is_named(name):
    with pytest.raises(InputError, match=name):
        inspect_file(name, {})
