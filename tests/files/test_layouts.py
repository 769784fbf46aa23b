"""Which lines are rows, which name the columns, and which block is meant."""

import io
import pickle
import zipfile

import numpy as np
import openpyxl
import pytest

from riesz import InputError
from riesz.files import Hints, read_table, write_table

GRADES = "grade,size,price\nGood,12,310.5\nPoor,7,120.25\nGood,15,402\nFair,9,180\n"
ROWS = "".join(f"{hertz},0.5,-0.25\n" for hertz in range(30, 0, -1))


@pytest.fixture
def notes():
    return []


@pytest.fixture
def read(tmp_path, notes):
    def read(content, columns=(), **hints):
        path = tmp_path / "table"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, Hints(**hints), columns=columns, tell=notes.append)

    return read


def workbook(text):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for line in text.splitlines():
        book.active.append([float(c) if c[:1].isdigit() else c for c in line.split(",")])
    book.save(content)
    return content.getvalue()


@pytest.mark.parametrize("save", [str, lambda text: text.replace(",", " "), workbook])
@pytest.mark.parametrize("label", ["Average", "Mean", "Total", "sum"])
def test_a_last_row_whose_numbers_are_no_summary_is_data(read, notes, save, label):
    table = read(save(f"{GRADES}{label},11,199.5\n"))
    assert table.numbers("price").tolist() == [310.5, 120.25, 402, 180, 199.5]
    assert "Line 6 was read as data" in notes[0]


@pytest.mark.parametrize(
    ("foot", "kept"),
    [
        ("Total,43,1012.75", 0),
        ("Total,,1013", 0),
        ('Total,,"$1,012.75"', 0),
        ("Total,10.75,1012.75", 0),
        ("Total,97,2500", 0),
        ("Total,,", 0),
        ("Average,,", 1),
        ("Average,10.75,253.1875", 0),
        ("Average,11,253.2", 0),
        ("Min,7,120.25\nMax,15,402\nMean,10.75,253.19\nSD,3.5,127", 0),
        ("Average,11,199.5\nTotal,54,1212.25", 1),
        ("Max,11,199.5\nAverage,8,150", 2),
    ],
)
def test_a_summary_is_known_by_its_numbers(read, notes, foot, kept):
    assert len(read(f"{GRADES}{foot}\n")) == 4 + kept
    assert notes


@pytest.mark.parametrize("save", [str, lambda text: text.replace(",", ";"), workbook])
@pytest.mark.parametrize(
    ("rows", "values"),
    [
        ("A,2 B,3.5 Subtotal,5.5 C,4 Sub-total,4 Total,9.5", [2, 3.5, 4]),
        ("Subtotal,5.5 A,2 B,3.5 Subtotal,11 C,4 D,7", [2, 3.5, 4, 7]),
        ("A,2 B,3.5 Subtotal,3 C,4", [2, 3.5, 3, 4]),
        ("A,2 Subtotal,2 Subtotal,7 B,5 Subtotal,1 C,4", [2, 2, 7, 5, 1, 4]),
        ("Subtotal,2 Subtotal,3", [2, 3]),
    ],
)
def test_a_subtotal_is_known_by_its_numbers(read, notes, save, rows, values):
    assert read(save("\n".join(["kind,x", *rows.split()]))).numbers("x").tolist() == values
    assert notes


@pytest.mark.parametrize("seed", range(10))
def test_a_common_label_that_starts_like_a_subtotal_loses_no_row(read, seed):
    rng = np.random.default_rng(seed)
    kinds = rng.choice(["Subtotal resection", "Partial resection"], 60)
    rows = [f"{kind},{rng.integers(2)},{rng.integers(1, 5)},{rng.random()}" for kind in kinds]
    assert len(read("\n".join(["surgery,relapse,stage,dose", *rows]))) == 60


def test_a_date_is_no_total(read):
    assert len(read("eclipse,day\nPartial,2022-10-25\nAnnular,2023-10-14\nTotal,2024-04-08\n")) == 3


def test_a_rating_that_rounds_like_the_mean_is_data(read):
    assert (
        len(read("grade,stars,year\nGood,5,2020\nPoor,1,2020\nFair,4,2020\nAverage,3,2020\n")) == 4
    )


@pytest.mark.parametrize("seed", range(20))
def test_true_summaries_go_and_ordinary_rows_stay(read, seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(6, 40), rng.integers(1, 5)
    *rows, ordinary = rng.normal(rng.choice([0, 500, -500]), 50, shape).round(2)
    lines = [",".join(["Good", *map(str, row)]) for row in rows]
    for label, summary in (("Total", np.sum(rows, 0)), ("Average", np.mean(rows, 0))):
        for last, kept in ((summary.round(2), 0), (ordinary, 1)):
            content = ["g" + ",v" * shape[1], *lines, ",".join([label, *map(str, last)])]
            assert len(read("\n".join(content))) == len(rows) + kept


def test_a_grade_that_recurs_is_data_though_it_has_the_means(read, notes):
    rows = ["Average,5,20", *["Good,6,30", "Poor,4,10"] * 30, "Average,5,20"]
    assert (len(read("\n".join(["grade,a,b", *rows]))), notes) == (62, [])


@pytest.mark.parametrize(("last", "rows"), [("Average,3,1", 20_001), ("Mean,9999.5,7", 20_000)])
def test_the_last_row_of_a_long_table_is_judged_by_all_the_rest(read, last, rows):
    assert len(read("\n".join(["g,a,b", *(f"Good,{i},7" for i in range(20_000)), last]))) == rows


@pytest.mark.parametrize("save", [str, lambda text: text.replace(",", ";"), workbook])
@pytest.mark.parametrize("top", ["", "item,a,b\n", "# made by Ada\n# Gain,4,5\n# item,a,b\n"])
@pytest.mark.parametrize(
    "labels",
    [
        ["# 1", "# 2", "# 3", "# 4"],
        ["% off", "full", "// old", "! new"],
        ["plain", "#", "% 5", "plain"],
    ],
)
def test_a_first_cell_may_start_like_a_comment(read, notes, save, top, labels):
    table = read(save(top + "".join(f"{label},{i}.5,{9 - i}\n" for i, label in enumerate(labels))))
    assert table.text("1").tolist() == labels
    assert table.numbers("2").tolist() == [0.5, 1.5, 2.5, 3.5]
    assert table.has_header == bool(top)
    assert "If that is a comment" in notes[-1]


def test_a_row_that_starts_like_a_comment_may_span_lines(read):
    table = read('item,note,y\nx,a,1\n# 1,"two\nlines",2\nz,b,3\n# a 5,"" pipe, or 6" wide\n')
    assert table.text("note").tolist() == ["a", "two\nlines", "b"]


def test_comments_among_rows_of_text_stay_comments(read):
    content = GRADES.replace("Poor", "# checked twice\n# by Ada, Bo, and Cy\n# padded,,\nPoor")
    assert read(content).text("grade").tolist() == ["Good", "Poor", "Good", "Fair"]


@pytest.mark.parametrize("names", [["% off", "price"], ["# 1", "# 2"], ["#", "price"]])
def test_a_first_name_may_start_like_a_comment(read, names):
    assert read(",".join(names) + "\n10,5.5\n20,4.5\n").names == names


@pytest.mark.parametrize(
    "line",
    [
        "\"  Freq (Hz)    Z'(a)    Z''(b)\"",
        "\"Freq (Hz) Z'(a) Z''(b)\"",
        "\"Freq (Hz), Z'(a), Z''(b)\"",
        "  Freq (Hz)    Z'(a)    Z''(b),,",
        "Freq (Hz)\tZ'(a)\tZ''(b)",
    ],
)
def test_names_that_stand_in_one_cell(read, line):
    table = read(f'"Sweep: Version 1.1"\n""\n0,2,0,1,0.1,30\n30\n{line}\n{ROWS}')
    assert table.names == ["Freq (Hz)", "Z'(a)", "Z''(b)"]
    assert table.numbers("freq").tolist() == list(range(30, 0, -1))


@pytest.mark.parametrize("title", ["My second cell", '"Cell number 7"', "Date:  today  noon"])
def test_a_title_with_a_word_for_each_column_names_none(read, title):
    assert not read(f"{title}\n{ROWS}").has_header


def test_the_block_that_has_the_columns_is_taken(read, notes):
    rest = "".join(f"\t{i}\t{i / 4}\t-0.34\n" for i in range(60))
    sweep = "".join(f"\t{i}\t{10**-i}\t{i + 5}\t-2\n" for i in range(3))
    content = f"REST\tTABLE\n\tPt\tT\tVf\n{rest}SWEEP\tTABLE\n\tPt\tFreq\tZreal\tZimag\n{sweep}"
    for columns, rows in [([], 60), (["pt"], 60), (["Pt", "zreal"], 3), (["2", "4"], 3)]:
        assert len(read(content, columns)) == rows
    assert "Took block 2 of 2" in notes[-1]
    assert len(read(content, ["Freq"], block=1)) == 60
    with pytest.raises(InputError, match="Did you mean 'Zreal'"):
        read(content, ["Freq", "Zrael"]).find("Zrael")


@pytest.mark.parametrize(
    "content",
    [
        *(np.random.default_rng(seed).bytes(600) for seed in range(5)),
        np.linspace(0, 1, 500).tobytes(),
        np.arange(500, dtype="<i2").tobytes(),
        b"Points: 9000\n" * 6000 + np.random.default_rng(0).random(9000).tobytes(),
        pickle.dumps({"x": np.linspace(0, 1, 9)}),
        b"\xd0\xcf\x11\xe0",
        b"%PDF-1.7\n1 0 obj\n",
    ],
    ids=range(11),
)
def test_a_binary_file_is_named(read, content):
    with pytest.raises(InputError, match="is not a text file"):
        read(content)


def test_a_stray_control_character_leaves_a_file_text(read):
    assert read("\x02\na,b\nbell\x07,1\nx,2\n").numbers("b").tolist() == [1, 2]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {
                b"schemas.openxmlformats.org/%b/2006" % part: b"purl.oclc.org/ooxml/%b" % part
                for part in (b"spreadsheetml", b"officeDocument")
            },
            "Strict Open XML workbook. Save it as",
        ),
        ({b'state="visible"': b'state="hidden"'}, "no visible sheet"),
    ],
)
def test_a_workbook_without_readable_sheets_is_named(read, tmp_path, changes, message):
    write_table({"x": [1, 2]}, tmp_path / "usual.xlsx")
    content = io.BytesIO()
    with zipfile.ZipFile(tmp_path / "usual.xlsx") as usual, zipfile.ZipFile(content, "w") as odd:
        for name in usual.namelist():
            part = usual.read(name)
            for old, new in changes.items():
                part = part.replace(old, new)
            odd.writestr(name, part)
    with pytest.raises(InputError, match=message):
        read(content.getvalue())
