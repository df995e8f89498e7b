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
        "% time_ms x\n1000 0.5\n1001 -1.25\n",
        "#time,x\nms,m\n1000,0.5\n1001,-1.25\n",
        "time_ms x\n1000,0 0,5\n1001,0 -1,25\n",
        "time,x\rms,m\r1000,.5\r1001,-1.25\r",
        "time_ms,x\nms,-\n1000,.5\n1001,-1.25\nTotal,-0.75\n",
        ",time_ms,x\n0,1000,0.5\n1,1001,-1.25\n",
        "time_ms\tx\n1000\t0.5\n1001\t-1.25\n".encode("utf-16"),
        "Größe\ntime_ms|x\n1000|0.5\n1001|-1.25\n".encode("cp1252"),
    ],
)
def test_tables_read_alike_however_they_were_saved(read, content):
    table = read(content, samples=True)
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


@pytest.mark.parametrize("last", ["Sum", "#3", "# 3", "Mean", "#N/A"])
def test_no_row_is_dropped_for_its_name(read, last):
    content = f"# by hand\nwho,a,b\n#1,5,2\n# a break, then on\n#later\nP2,4,1\n{last},3,\n"
    table = read(content, header_has=["who"])
    assert (table.texts("who"), list(table.numbers("a"))) == (["#1", "P2", last], [5, 4, 3])


@pytest.mark.parametrize(
    ("names", "encoding"),
    [
        (["José"], "cp1252"),
        (["Søren", "Größe", "Muñoz"], "cp1252"),
        (["Иван"], "cp1251"),
        (["Loïc", "Inès"], "cp1252"),
        (["田中", "佐藤"], "cp932"),
        (["Иван", "José"], "utf-16-be"),
    ],
)
def test_names_keep_their_letters(read, names, encoding):
    content = "participant,fine,coarse\n" + "".join(f"{name},5,2\n" for name in names)
    assert read(content.encode(encoding), header_has=["participant"]).texts(0) == names


@pytest.mark.parametrize("names", [["José"], ["José", "Müller", "Zoë"], ["Иван", "Ольга"]])
def test_a_stray_byte_spoils_no_other_cell(read, names):
    content = "participant,fine,comment\n" + "".join(f"{name},5,\n" for name in names)
    table = read(content.encode() + b"P9,4,it\x92s fine\n", header_has=["participant"])
    assert table.texts(0) == [*names, "P9"]


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        *[(name, "ms") for name in ("rttMs", "RTT (mS)", "delay in milli-seconds", "ms_delay")],
        *[(name, "us") for name in ("delay [µs]", "delayMicros", "owd/usecs", "rtt_us_avg")],
        ("x（mm）", "mm"),
        *[(name, "") for name in ("vx [m/s]", "v_x [m s^-1]", "q_RS_w []", "in_hand", "delays")],
    ],
)
def test_a_unit_is_found_however_it_is_spelt(read, name, unit):
    assert read(f"n,{name}\n0,1.5\n").unit(1) == unit


def test_a_long_table_keeps_its_lines_across_batches(read):
    rows = "".join(f"{n};{n},5\n" for n in range(6000))
    table = read(f"t;x\n{rows}# end\n6000;?\n", samples=True)
    assert list(table.numbers("t")) == list(range(6001))
    assert table.matrix(["x"], blank=-1, gaps=["?"])[-2:, 0].tolist() == [5999.5, -1]
    with pytest.raises(InputError, match="line 6003: 'x' is '\\?'"):
        table.numbers("x")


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
        (b"PK\x03\x04\x00\x00", "not a text"),
        ("t,x\n" + "0,1\n" * 500, "larger than"),
    ],
)
def test_bad_tables_are_named(read, content, complaint):
    with pytest.raises(InputError, match=complaint):
        read(content, most_bytes=1000).numbers("x")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.csv: no such file"):
        read_table(tmp_path / "gone.csv")
