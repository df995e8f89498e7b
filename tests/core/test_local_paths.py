import pytest

from dhve_core.local_paths import recall, remember, without_folders


@pytest.fixture
def home(tmp_path, monkeypatch):
    (tmp_path / "account" / "my parts").mkdir(parents=True)
    (tmp_path / "account" / "my parts" / "a b.stl").touch()
    monkeypatch.setenv("HOME", str(tmp_path / "account"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "account"


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("HOME/my parts/a b.stl", "a b.stl"),
        ("~/my parts/not yet.svg", "not yet.svg"),
        ("file://HOME/my parts/a b.stl", "a b.stl"),
        ("account/my parts/a b.stl", "a b.stl"),
        ("HOME/my parts/", "my parts/"),
        ("HOME", "~"),
        ("stopped: HOME/bag: disk full; see 'HOME/log'", "stopped: bag: disk full; see 'log'"),
        ("library=HOME/libhd.so,rate=1", "library=libhd.so,rate=1"),
    ],
)
def test_a_path_is_cut_to_its_name(home, text, left):
    given = text.replace("HOME", str(home))
    assert without_folders({"a": [given, 1], given: None}) == {"a": [left, 1], left: None}


@pytest.mark.parametrize(
    "text",
    ["/user1/link/up", "in /dhve/world", "500 N/m", "account/msg/Pose", "/dev/ttyUSB0", "a / b"],
)
def test_what_only_looks_like_a_path_stays(home, text):
    assert without_folders(text + " http://127.0.0.1:80/") == text + " http://127.0.0.1:80/"


def test_a_file_is_found_by_its_key_or_else_by_its_name(home):
    file = home / "my parts" / "a b.stl"
    key = remember(file)
    assert recall(file.name, key) == str(file)
    moved = file.rename(home / file.name)
    assert recall(file.name, key, home) == str(moved)
    assert recall("other.stl", "../" + key, home) == "other.stl"
