"""A table gives the same columns however it was saved, or a message that names the doubt."""

import contextlib
import csv
import gzip
import io
from unittest import mock

import numpy as np
import openpyxl
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from riesz import InputError
from riesz.files import Hints, read_table, write_table

PLAIN = "time,signal\n0.5,1200.25\n1.5,-700\n2.5,0.004\n"
TIME, SIGNAL = [0.5, 1.5, 2.5], [1200.25, -700, 0.004]
GERMAN = PLAIN.replace(",", ";").replace(".", ",")
quick = settings(
    max_examples=150,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)


@pytest.fixture
def notes():
    return []


@pytest.fixture
def read(tmp_path, notes):
    def read(content, name="table.csv", **hints):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, Hints(**hints), tell=notes.append)

    return read


SAVED_AS = {
    "commas": PLAIN,
    "semicolons": PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "spaces": PLAIN.replace(",", "   "),
    "uneven tabs": "time\tsignal\n0.5\t\t1200.25\n1.5\t-700\n2.5 \t\t\t0.004\n",
    "decimal commas": GERMAN,
    "decimal commas and spaces": GERMAN.replace(";", " "),
    "quoted decimal commas": 'time,signal\n"0,5","1200,25"\n"1,5",-700\n"2,5","0,004"\n',
    "thousands commas": PLAIN.replace("1200.25", '"1,200.25"'),
    "thousands points": GERMAN.replace("1200", "1.200"),
    "thousands spaces": GERMAN.replace("1200", "1\u00a0200"),
    "byte-order mark": PLAIN.encode("utf-8-sig"),
    "UTF-16": PLAIN.replace(",", "\t").encode("utf-16"),
    "UTF-16 without a mark": PLAIN.encode("utf-16-le"),
    "Latin-1": PLAIN.replace("time", "time (µs)").encode("latin-1"),
    "CRLF": PLAIN.replace("\n", "\r\n"),
    "CR": PLAIN.replace("\n", "\r"),
    "empty rows": PLAIN.replace("\n", "\n\n,\n \n"),
    "trailing separators": PLAIN.replace("\n", ",\n"),
    "trailing separators under the header": PLAIN.replace("\n", ",\n").replace("signal,", "signal"),
    "title": f"Run 7, second try\n\n{PLAIN}",
    "settings": f"Operator,Ada\nGain,40\nDate,2024-01-31\n\n{PLAIN}",
    "units": PLAIN.replace("signal\n", "signal\ns,mV\n"),
    "no units": PLAIN.replace("signal\n", "signal\n-,-\n"),
    "rule": PLAIN.replace("signal\n", "signal\n----,------\n").replace(",", " | "),
    "remarks": PLAIN.replace(",", " ").replace("00\n", "00  # odd one\n").replace("time", "#time"),
    "groups": f"Measured,\n{PLAIN}",
    "commented header": "# made by hand\n# " + PLAIN.replace(",", " "),
    "comments": PLAIN.replace("\n0.5", "\n# step = 0.8\n# 1, 1\n0.5") + "# 3 seconds\n",
    "declared separator": "sep=;\n" + GERMAN,
    "letter case": PLAIN.replace("time,signal", " TIME , Sig nal"),
    "spaces in names": PLAIN.replace(",", " ").replace("time signal", "time (s) signal (m V)"),
    "units after a slash": PLAIN.replace("time,signal", "time/s,signal/mV"),
    "units in words": GERMAN.replace("time;signal", "Time in s;Signal, mV"),
    "a hidden space": PLAIN.replace("time", "time\u200b"),
    "total": PLAIN + "Total,500.254\n",
    "total without a label": PLAIN + ",500.254\n",
    "totals without a label": PLAIN + "4.5,500.254\n",
    "subtotal": PLAIN.replace("2.5,", "Subtotal,500.25\n2.5,"),
    "statistics": PLAIN + "Mean,166.75\nStd dev,961\nn,3\n",
    "remark": PLAIN.replace("2.5,", "lamp changed\n2.5,"),
    "remark set apart": PLAIN.replace("1.5,", "\nlamp changed, again\n\n1.5,"),
    "remark with a time": PLAIN.replace("2.5,", "new lamp at 12:30\n2.5,").replace(",", " "),
    "note in the margin": PLAIN.replace("\n", ",,\n").replace("700,,", "700,,check this"),
    "Markdown": "|time|signal|\n|---|---|\n|0.5|1200.25|\n|1.5|-700|\n|2.5|0.004|\n",
    "footer": PLAIN + "\nEnd of data\n",
    "header repeated": PLAIN.replace("1.5,", "time,signal\n1.5,"),
    "accounting": PLAIN.replace("-700", "(700)"),
    "typeset minus": PLAIN.replace("-", "−"),
    "Fortran": PLAIN.replace("0.004", "4.0D-03"),
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_every_way_of_saving_gives_the_same_columns(read, content):
    table = read(content)
    assert table.numbers("time").tolist() == TIME
    assert table.numbers("signal").tolist() == table.numbers("2").tolist() == SIGNAL


def test_no_header_and_compression(read):
    table = read(gzip.compress(PLAIN.partition("\n")[2].encode()), "table.csv.gz")
    assert table.numbers("1").tolist() == TIME
    with pytest.raises(InputError, match="no header, so give a number from 1 to 2"):
        table.find("time")


def test_a_remark_is_no_header(read):
    assert not read("# Source: Ada\n1,2\n3,4\n").has_header


def test_each_sheet_is_a_block(read, notes):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in (
        ["Report"],
        [],
        [None, "time", "signal"],
        *zip([None] * 3, TIME, SIGNAL, strict=True),
    ):
        book.active.append(row)
    second = book.create_sheet("Second")
    for row in (["a", "b"], [1, 2], [3, "oops"]):
        second.append(row)
    book.save(content)
    assert read(content.getvalue(), "book.xlsx").numbers("signal").tolist() == SIGNAL
    assert "2: 'Second'" in notes[0]
    with pytest.raises(InputError, match="line 3, column 'b': 'oops' is not a number"):
        read(content.getvalue(), "book.xlsx", block=2).numbers("b")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("a,b\n", "no rows"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3 has 3 cells"),
        ("a b\n1 2\n3\n6 7\n", "line 3 has 1 cell"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "line 1 has 2 names"),
        ('a,b\n1,2\n3,"4\n5,6\n', "line 3 opens a quote"),
        ("a,b\n1,2\n3,\n5,6\n", "line 3, column 'b': an empty cell"),
        ("a,b\n1,about 2\n3,4\n5,6\n", "line 2, column 'b': 'about 2'"),
        ("a,b\n1,2\n3,4\n5,oops\n", "line 4, column 'b': 'oops'"),
        ("1,about 2.5\n3,4\n5,6\n", "no header"),
        ("a,b\n1,2\n3,inf\n", "line 3, column 'b': 'inf' is not finite"),
        ("a,b\n1,2 kg\n3,4 g\n", "line 3, column 'b': '4 g' has another unit"),
        ("a,b\n1,12%\n2,7%\n3,0.5\n", "line 4, column 'b': '0.5' has another unit"),
        ("a;b\n1;1,234\n2;5,678\n", "--decimal"),
        ("a;b\n1;1.234\n2;950\n", "--decimal"),
        ("a,b,b\n1,2,3\n", "several columns"),
        ("a,c\n1,2\n", "no column 'b'. Its columns are a, c"),
        ("a,b/a\n1,2\n", "no column 'b'"),
        (gzip.compress(b"a,b\n1,2\n", mtime=0), "end its name in .gz"),
        (b"PK\x03\x04junk", "not a readable workbook"),
    ],
)
def test_a_doubt_is_named(read, content, message):
    with pytest.raises(InputError, match=message):
        (table := read(content)).numbers(table.find("b"))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-32"])
@pytest.mark.parametrize("name", ["t (£)", "×1", "Œuf ÄÖÜ", "µ"])
def test_a_lone_sign_among_numbers_keeps_its_alphabet(read, name, encoding):
    assert read(f"{name},b\n1.5,2\n".encode(encoding)).names == [name, "b"]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$950", "1200", "-$3"], [950, 1200, -3]),
        (["12%", "0", "7.5 %"], [12, 0, 7.5]),
        (["9:30", "12:05 AM", "1:00:30 pm"], [34_200, 300, 46_830]),
        (["58:10", "1:02:45", "59:59.5"], [3490, 3765, 3599.5]),
    ],
)
def test_units_and_clock_times(read, notes, cells, values):
    table = read("a,b\n" + "".join(f"{cell},1\n" for cell in cells))
    assert table.numbers("a").tolist() == values
    assert len(notes) == 1


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_table_too_large_for_memory_is_refused(read, monkeypatch, pack):
    monkeypatch.setattr("riesz.runtime.memory.available", lambda: 2**26)
    with pytest.raises(InputError, match="GB of memory"):
        read(pack(b"1,2\n" * 2**21), "table.csv" + ".gz" * (pack is gzip.compress))


def test_hints_settle_doubts(read):
    assert read("a;b\n1;1,234\n2;5,678\n", decimal=",").numbers("b").tolist() == [1.234, 5.678]
    assert read("a;b\n1;1,234\n2;5,678\n", decimal=".").numbers("b").tolist() == [1234, 5678]
    assert read("2020,2021\n1,2\n3,4\n", header=1).numbers("2021").tolist() == [2, 4]
    assert read("город,b\nОмск,1\n".encode("cp1251"), encoding="cp1251").names == ["город", "b"]


@pytest.mark.parametrize("content", [",0,1\n0,1.5,2\n1,2.5,4\n", '"a" "b"\n"1" 1.5 2\n"2" 2.5 4\n'])
def test_row_numbers_from_pandas_and_r_are_no_variable(read, content):
    table = read(content)
    assert [table.numbers(name).tolist() for name in table.variables] == [[1.5, 2.5], [2, 4]]


def test_one_column_with_decimal_commas(read):
    assert read("x\n1,5\n2,25\n").numbers("x").tolist() == [1.5, 2.25]


def test_rows_without_numbers_are_kept(read):
    table = read("city,kind,size\nBern,old,\nGenf,new,3\nChur,,\nSion,old,4\nZug,new,\n")
    assert table.text("city").tolist() == ["Bern", "Genf", "Chur", "Sion", "Zug"]
    assert table.lines.tolist() == [2, 3, 4, 5, 6]


def test_short_rows_are_unfinished_runs(read):
    flow = read("x,y,flow\n1,2,3\n4,5\n6,7\n8,9\n").numbers("flow", blanks_ok=True)
    np.testing.assert_array_equal(flow, [3, np.nan, np.nan, np.nan])


def test_what_is_left_out_is_said(read, notes):
    read(f"Title\n{PLAIN}Total,500.254\n")
    assert notes == ["Not read as data: lines 1, 6 (last: 'Total,500.254')."]


def test_a_row_that_looks_like_a_comment_is_mentioned(read, notes):
    assert read("#\tb\n1\t2\n# 3\t4\n5\t6\n").numbers("b").tolist() == [2, 6]
    assert "line 3" in notes[0]


def test_one_sum_may_be_chance_and_doublings_are_no_total(read, notes):
    assert len(read(f"{PLAIN}3.5,500.254\n")) == 4
    assert len(read("".join(f"{2**k},{3 * 2**k}\n" for k in range(14)))) == 14
    assert notes == ["Line 5 was read as data, but looks like a total. If so, remove it."]


@pytest.mark.parametrize("odd", ["second batch,again", "Ely,tbd,tbd"])
def test_words_do_not_cut_an_unsorted_table_short(read, notes, odd):
    table = read(f"a,b,c\nEly,5,1\nYork,2,7\n{odd}\nEly,9,3\nBath,1,4\n")
    assert table.numbers("b").tolist() == [5, 2, 9, 1]
    assert "line 4" in notes[0]


def test_an_abscissa_that_starts_again_starts_a_block(read):
    content = "Sample A\n1,9\n2,7\n3,6\nSample B\n1,5\n2,4\n3,2\n"
    assert read(content, block=2).numbers("2").tolist() == [5, 4, 2]


def test_years_name_columns_unless_the_rows_hold_years_too(read):
    assert read("land,2019,2020\nA,1.5,2\nB,3,4\n").numbers("2020").tolist() == [2, 4]
    assert not read("A,2019,2020\nB,1999,2004\n").has_header


@pytest.mark.parametrize("separator", ", ")
@pytest.mark.parametrize(
    "odd",
    [
        *("A,1,2", "", "a remark", "# 1,2,3", "Subtotal,1,2", "n,x,y", "A,1", "A,1,2,3", "A,,"),
        *('"A\nB",1,2', "A,?,2", "A,true,2", "A, 1, 2", "A,12345678901234567890,2"),
    ],
)
def test_a_long_table_reads_as_a_short_one(read, notes, monkeypatch, odd, separator):
    rows = [f"B,{i},{i}.5" for i in range(300)]
    content = "\n".join(["Title", "n,x,y", *rows, odd, *rows, ""]).replace(",", separator)

    def outcome():
        notes.clear()
        try:
            table = read(content)
        except InputError as error:
            return str(error)
        return table.lines.tolist(), table.verbatim().to_csv(), list(notes)

    closely = outcome()
    monkeypatch.setattr("riesz.files.tables.EXCERPT", 400)
    monkeypatch.setattr("riesz.files.bodies._PIECE", 1000)
    if odd == "A,1,2":
        monkeypatch.delattr("riesz.files.tables._read_closely")
    assert outcome() == closely


def test_a_spoilt_cell_far_down_is_found(read):
    rows = [f"{i},{i}.5" for i in range(20_000)]
    rows[12_345] = "1,n.d"
    with pytest.raises(InputError, match="line 12347, column 'b'"):
        read("a,b\n" + "\n".join(rows)).numbers("b")


@pytest.mark.parametrize(
    "cells",
    [
        ("2024-01-31", "2024-02-03"),
        ("31/01/2024", "03/02/2024"),
        ("1/31/2024", "2/3/2024"),
        ("31.01.24", "03.02.24"),
        ("31 Jan 2024", "3 Feb 2024"),
        ("31JAN2024", "03FEB2024"),
        ("31st January 2024", "3rd February 2024"),
        ("Wed Jan 31 00:00:00 2024", "Sat Feb 3 00:00:00 2024"),
        ("31/01/2024 00:00", "3.2.24"),
        ("2024/01/31", "2024-02-03 00:00"),
        ("2024-01-31T01:00+01:00", "2024-02-03T00:00Z"),
    ],
)
def test_dates(read, cells):
    table = read("day,y\n{},1\n{},2\n".format(*cells))
    assert table.kind("day") == "dates"
    assert table.dates("day").astype(str).tolist() == ["2024-01-31", "2024-02-03"]


def test_day_or_month_is_not_guessed(read):
    content = "day,y\n01/02/2024,1\n03/04/2024,2\n"
    with pytest.raises(InputError, match="--dates"):
        read(content).dates("day")
    assert read(content, dates="day-first").dates("day").dt.month.tolist() == [2, 4]
    table = read("start,end,y\n13/01/2024,01/02/2024,1\n")
    assert [table.dates(name)[0].month for name in ("start", "end")] == [1, 2]


@pytest.mark.parametrize(
    ("name", "column", "rows", "first"),
    [
        ("nmr/CPMG_bunter.txt", "Real", 23148, -48037),
        ("nmr/IR_bunter.txt", "imaginary", 32, 10115),
        ("nmr/IR_sandstone.csv", "2", 32, -122.4),
        ("dls/alv_90deg.ASC", "2", 199, 0.900409),
        ("impedance/Circuit3_EIS_1.z", "Z''", 53, 10.377),
    ],
)
def test_instrument_files(shared_data, notes, name, column, rows, first):
    values = read_table(shared_data / name, tell=notes.append).numbers(column)
    assert (len(values), values[0]) == (rows, first)


@quick
@given(
    st.integers(2, 4).flatmap(
        lambda width: st.lists(
            st.lists(st.floats(-1e30, 1e30), min_size=width, max_size=width), min_size=2, max_size=6
        )
    ),
    st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,", "|."]),
    st.sampled_from(["", "A title\n", "Gain = 4\nMode: fast, 2 scans\n\n[Data]\n"]),
    st.booleans(),
    st.sampled_from(["utf-8", "utf-16", "latin-1"]),
)
def test_numbers_come_back_exactly_or_the_doubt_is_named(read, rows, marks, top, named, encoding):
    separator, decimal = marks
    lines = [separator.join(repr(v).replace(".", decimal) for v in row) for row in rows]
    header = [separator.join(f"é{i}" for i in range(len(rows[0])))] * named
    table = read((top + "\n".join(header + lines)).encode(encoding))
    try:
        columns = [table.numbers(name) for name in table.names]
    except InputError as error:
        columns = str(error)
    assert (
        "--decimal" in columns
        if isinstance(columns, str)
        else np.transpose(columns).tolist() == rows
    )


@quick
@given(
    st.lists(st.text('abé ,;"\n1.-', max_size=6), min_size=3, max_size=6), st.sampled_from(",;\t")
)
@example(labels=["", "1\n", ";"], separator=",")
def test_no_row_is_lost_whatever_its_text(read, labels, separator):
    content = io.StringIO()
    rows = [(label, i + 0.5, i) for i, label in enumerate(labels)]
    csv.writer(content, delimiter=separator).writerows([("label", "x", "y"), *rows])
    table = read(content.getvalue())
    assert table.numbers("y").tolist() == list(range(len(labels)))
    assert table.text("label").tolist() == [label.strip() for label in labels]


@quick
@given(
    st.binary(max_size=40) | st.text('01.,; \t"\n#a-/', max_size=60), st.none() | st.integers(0, 3)
)
def test_any_content_is_read_or_refused_clearly(read, content, header):
    try:
        table = read(content, header=header)
        assert len(table.verbatim()) == len(table)
        for name in table.names:
            readers = {"numbers": table.numbers, "dates": table.dates, "text": table.text}
            assert len(readers[table.kind(name)](name)) == len(table)
    except InputError:
        pass


@settings(quick, max_examples=60)
@given(st.sampled_from(["xlsx", "csv.gz", "csv.xz"]), st.floats(0, 0.999), st.integers(0, 255))
def test_a_damaged_packed_table_is_refused_or_whole(read, tmp_path, suffix, place, flip):
    if not (whole := tmp_path / f"whole.{suffix}").exists():
        write_table({"time": TIME, "signal": SIGNAL}, whole)
    data = bytearray(whole.read_bytes())
    at = int(place * len(data))
    data[at] ^= flip
    with contextlib.suppress(InputError):
        table = read(bytes(data if flip else data[:at]), f"table.{suffix}")
        assert table.numbers("signal").tolist() == SIGNAL


CELLS = st.sampled_from(["1", "-2.5", "1e3", "", "NA", "?", "x", "$4", "1 2", "#", "0:30", '"a,b"'])


@quick
@given(st.lists(CELLS, min_size=1, max_size=4), st.sampled_from(",;\t "), st.integers(60, 90))
@example(odd=["1", "1", "#"], separator=" ", place=60)
def test_the_quick_way_through_a_long_table_changes_nothing(read, notes, odd, separator, place):
    rows = [["a", "b", "c"], *([str(i), f"{i}.5", "7"] for i in range(150))]
    rows.insert(place, odd)
    content = "\n".join(map(separator.join, rows))

    def outcome():
        notes.clear()
        try:
            table = read(content, separator=separator)
            return table.lines.tolist(), [table.text(n).tolist() for n in table.names], notes[:]
        except InputError as error:
            return str(error)

    closely = outcome()
    with (
        mock.patch("riesz.files.tables.EXCERPT", 150),
        mock.patch("riesz.files.bodies._PIECE", 500),
    ):
        assert outcome() == closely
