import pytest

from dhve_core.errors import InputError
from dhve_core.tables import read_table


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return write_and_read


@pytest.mark.parametrize(
    "content",
    [
        "time_ms,x\n1000,0.5\n1001,-1.25\n",
        "\ufeffTIME (ms)\tX\r\n1000\t0.5\r\n\r\n1001\t-1.25",
        "Trial 3, left hand;;\n\nTime [ms];x;\n1000;0,5;\n;;\n1.001;−1,25;\n",
        'sep=,\n"time ms","x"\n"1,000","0.5"\n"1,001","-1.25"\n',
        'time_ms,x\n1000,"0,5"\n1001,"-1,25"\n',
        "# time_ms x\n  1.0e3   5e-1\n  1001  -1.25\n",
        "time_ms x\n1000,0 0,5\n1001,0 -1,25\n",
        "time,x\rms,m\r1000,.5\r1001,-1.25\r",
        "time_ms,x\nms,-\n1000,.5\n1001,-1.25\nTotal,-0.75\n",
        ",time_ms,x\n0,1000,0.5\n1,1001,-1.25\n",
        "time_ms\tx\n1000\t0.5\n1001\t-1.25\n".encode("utf-16"),
        "Größe\ntime_ms|x\n1000|0.5\n1001|-1.25\n".encode("cp1252"),
    ],
)
def test_tables_read_alike_however_they_were_saved(read, content):
    table = read(content)
    assert list(table.numbers("time")) == [1000, 1001]
    assert list(table.numbers("x")) == [0.5, -1.25]
    assert table.unit("time") == "ms"


@pytest.mark.parametrize(
    "content",
    ["211.6\n205\n203.5", "211,6\n205,0\n203,5", "Round trips\ndelay\n211,6\n205\n203,5\n"],
)
def test_one_column(read, content):
    table = read(content)
    assert (table.width, list(table.numbers(0))) == (1, [211.6, 205, 203.5])


def test_two_columns_of_whole_numbers_are_not_decimal_commas(read):
    assert list(read("1,211\n2,205\n3,203").numbers(1)) == [211, 205, 203]
    assert list(read("a,b\n9,211\n2,205").numbers("b")) == [211, 205]


def test_text_columns_and_blanks(read):
    content = 'Answers\nWho,Choice,Score\nS1,"first, surely",\nS2,second,4\n'
    table = read(content, header_has=["who"])
    assert table.texts("choice") == ["first, surely", "second"]
    assert list(table.numbers("score", blank=-1)) == [-1, 4]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("", "no rows"),
        ("t,x\n", "no rows"),
        ("t,x\n0,1\n\n1,nan\n", "line 4: 'x' is 'nan'"),
        ("t,x\n0,1\n1,\n2,3\n", "line 3: 'x' is empty"),
        ("x\n#DIV/0!\n1\n2\n", "line 2: 'x' is '#DIV/0!'"),
        ("t,x\n0,1_0\n1,2\n", "line 2"),
        ("t,x\n0,1,5\n1,2,5\n", "line 2: 3 cells"),
        ("t\tx\n0\t1,234\n", "thousands"),
        ("t,xx\n0,1\n", "did you mean 'xx'"),
        ("x,x\n0,1\n", "rename one"),
        (b"PK\x03\x04\x00\x00", "save it as CSV"),
        ("t,x\n" + "0,1\n" * 500, "larger than"),
    ],
)
def test_bad_tables_are_named(read, content, complaint):
    with pytest.raises(InputError, match=complaint):
        read(content, most_bytes=1000).numbers("x")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.csv: no such file"):
        read_table(tmp_path / "gone.csv")
