"""Cell-level results of `read_table` for delimited text, ARFF, Parquet and compressed files."""

import bz2
import gzip
import io
import lzma
import tracemalloc
import zipfile

import pandas as pd
import pyarrow as pa
import pytest

from seqkit.errors import InputError
from seqkit.readers import files, tables

ROWS = [["1", "2024-01-01", "1.5", "100"], ["2", "2024-01-02", "2.5", "200"], ["3", "2024-01-03", "3.5", "310"]]


@pytest.fixture
def read_file(tmp_path):
    def read_file(content, name="table.txt", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tables.read_table(tmp_path / name, [], **options)

    return read_file


def join_rows(rows, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


@pytest.mark.parametrize("separator", [",", "\t", ";", " "])
@pytest.mark.parametrize("quote", ['"', ""])
def test_r_row_names(read_file, separator, quote):
    header = [quote + name + quote for name in ("date", "a", "b")]
    rows = [[quote + cell + quote for cell in row[:2]] + row[2:] for row in ROWS]
    assert read_file(join_rows([header, *rows], separator)).to_numpy().tolist() == [["", "date", "a", "b"], *ROWS]


@pytest.mark.parametrize(("separator", "names"), [(",", ["text", "label"]), (" ", ["text", "label"]), (",", ["text"])])
def test_r_row_names_without_numbers(read_file, separator, names):
    rows = [[f"doc{index}", f"Good, part {index % 3}", "pos"][: len(names) + 1] for index in range(6)]
    content = join_rows([[f'"{cell}"' for cell in row] for row in (names, *rows)], separator)
    assert read_file(content).to_numpy().tolist() == [["", *names], *rows]


def test_quoted_dates_under_a_short_header_are_no_row_names(read_file):
    content = '"date","close"\n"2020-01-01",99.5,1500\n"2020-01-02",98.5,1600\n"2020-01-03",97.5,1700\n'
    assert ["", "date", "close"] not in read_file(content).to_numpy().tolist()


def test_r_row_names_in_chunks(tmp_path):
    (tmp_path / "a.csv").write_text('"text","label"\n"1","Good, really","pos"\n"2","Dull","neg"\n')
    first, second = tables.read_chunks(tmp_path / "a.csv", 2, (), None)
    assert (first.iloc[0].tolist(), second.iloc[0].tolist()) == (["", "text", "label"], ["2", "Dull", "neg"])


@pytest.mark.parametrize(
    "content",
    [
        "a,b\n1,5,\n2,6,\n3,7,\n",
        "date,b\n2024-01-01,5,ok\n2024-01-02,6,ok\n2024-01-03,7,ok\n",
        "a,b\n7,5,1\n7,6,1\n8,7,1\n",
        "id,text\n1,Good, really\n2,Dull, sadly\n3,Fine, yes\n",
        "4,5\n1,2,3\n2,3,4\n3,4,5\n",
        "Symbol,ABC\nday,open,close\n1,2,3\n2,3,4\n",
    ],
    ids=["trailing separator", "dates", "repeated names", "prose", "short data row", "title"],
)
def test_short_first_line_is_not_shifted(read_file, content):
    assert read_file(content).iloc[0, 0] == content.split(",")[0]


@pytest.mark.parametrize("options", [{}, {"separator": ","}])
@pytest.mark.parametrize("end", [";\n", ";;;\r\n", ",;\n", "; \n"])
@pytest.mark.parametrize("large", [0, tables.LARGE])
def test_row_terminator(read_file, monkeypatch, options, end, large):
    monkeypatch.setattr(tables, "LARGE", large)
    assert read_file(join_rows(ROWS, end=end), **options).to_numpy().tolist() == ROWS


def test_two_terminated_rows_on_one_line(read_file):
    content = join_rows(ROWS * 3, end=";\n") + join_rows(ROWS[:2], end=";") + "\n\n" + join_rows(ROWS[2:])
    assert read_file(content).to_numpy().tolist() == ROWS * 4


@pytest.mark.parametrize(
    "rows", [[["1,5", "2,5"], ["3,5", "4,5"]], [["1,5"], ["2,5"]], [["text", "label"], *[["Good, really", ""]] * 5]]
)
def test_trailing_semicolon_separator(read_file, rows):
    assert read_file(join_rows(rows, ";", end=";\n")).to_numpy().tolist() == rows


@pytest.mark.parametrize(("header_separator", "separator"), [("\t   ", ","), ("   ", ","), (",", "\t"), (",", " ")])
def test_header_with_another_separator(read_file, header_separator, separator):
    header = ["n", "date", "a", "b"]
    content = "My title\n" + join_rows([header], header_separator) + join_rows(ROWS * 3, separator)
    assert read_file(content).to_numpy().tolist()[-10:] == [header, *ROWS * 3]


def test_title_is_not_a_header(read_file):
    assert read_file("My four word title\n" + join_rows(ROWS)).to_numpy().tolist() == ROWS
    assert read_file("Sales\n1,5.5\n2,6.5\n3,7.5\n").iloc[0].tolist() == ["1", "5.5"]


ARFF = """% A comment
@RELATION doors
@ATTRIBUTE day DATE "yyyy-MM-dd"
@ATTRIBUTE 'left front' NUMERIC
@ATTRIBUTE unit INTEGER
@ATTRIBUTE state {1.1,1.10}

@DATA
2024-01-01,0.5,7,1.1
% Another comment
2024-01-02,?,7,1.10
2024-01-03,2,8,?
"""


def test_arff(read_file):
    expected = pd.DataFrame(
        {
            "day": pd.date_range("2024-01-01", periods=3, unit="s"),
            "left front": [0.5, None, 2],
            "unit": [7, 7, 8],
            "state": ["1.1", "1.10", None],
        }
    )
    pd.testing.assert_frame_equal(read_file(ARFF, "a.arff"), expected)
    pd.testing.assert_frame_equal(read_file(gzip.compress(ARFF.encode("utf-8-sig")), "a.ARFF.gz"), expected)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ARFF.split("@DATA")[0], "no @data"),
        (ARFF + "2024-01-04,2", "fewer values"),
        (ARFF + "2024-01-04,2,8,open", "open value not in"),
        (ARFF.replace("INTEGER", "STRING"), "String attributes"),
    ],
    ids=["no data", "truncated", "undeclared value", "string"],
)
def test_invalid_arff(read_file, content, message):
    with pytest.raises(InputError, match=message):
        read_file(content, "a.arff")


def test_nested_columns_are_skipped(tmp_path):
    frame = pd.DataFrame({"tags": [None, ["a"], []], "text": list("xyz"), "user": [{"id": 1}] * 3})
    frame.to_parquet(path := tmp_path / "a.parquet")
    for source in (frame, path, pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype)):
        assert tables.read_table(source, notes := []).to_dict("list") == {"text": list("xyz")}
        assert "'tags', 'user'" in notes[0]
    assert [list(chunk) for chunk in tables.read_chunks(path, 1, (), None)] == [["text"]] * 3
    with pytest.raises(InputError, match="'tags' hold lists"):
        tables.read_table(frame[["tags"]], [])


def compress_zip(content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", content)
    return buffer.getvalue()


COMPRESSORS = {
    "a.csv.gz": gzip.compress,
    "a.csv.bz2": bz2.compress,
    "a.csv.xz": lambda content: lzma.compress(content, preset=0),
    "a.zip": compress_zip,
    "a.parquet": lambda content: pd.DataFrame({"a": [content]}).to_parquet(),
}


@pytest.mark.parametrize("name", COMPRESSORS)
def test_oversized_file_is_refused_in_constant_memory(read_file, monkeypatch, name):
    monkeypatch.setattr(files, "MOST_BYTES", limit := 2**23)
    monkeypatch.setattr(files, "START", limit // 16)
    content = COMPRESSORS[name](b"0" * (limit + 1))
    tracemalloc.start()
    with pytest.raises(InputError, match="limit of 2 GB"):
        read_file(content, name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < limit / 2
