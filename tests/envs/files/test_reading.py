import gzip
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
import xlwt
from odf import opendocument, table, text

from rubi_envs import InputError
from rubi_envs.files.documents import read_document
from rubi_envs.files.reading import read_table
from tests.support import write

FIELDS = {"name": ["name"], "value": ["value"]}


def rows(path):
    found = read_table(path, FIELDS)
    return list(zip(found.rows.tolist(), found.texts("name"), found.texts("value"), strict=True))


@pytest.mark.parametrize("chunk", [7, 2**22])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_rows_are_numbered_as_an_editor_does(tmp_path, monkeypatch, chunk, end):
    monkeypatch.setattr("rubi_envs.files.text.CHUNK_BYTES", chunk)
    lines = ["", 'A "title, with, commas', "", "name;value;note", "", "", "a;1,5", ";;", "b;2", "", ""]
    assert rows(write(tmp_path / "t.csv", end.join(lines))) == [(7, "a", "1,5"), (9, "b", "2")]
    lines[6] = f'a;1,5;"two{end}lines; of text"'
    assert rows(write(tmp_path / "t.csv", end.join(lines))) == [(7, "a", "1,5"), (10, "b", "2")]


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        *((it, "Zürich") for it in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "mac-roman")),
        *(("cp1252", it) for it in ("Zürich", "São Paulo", "Brasília", "Tromsø")),
        ("cp1251", "Москва"),
        ("gbk", "北京首都"),
    ],
)
@pytest.mark.parametrize("plain_rows", [0, 3000])
def test_encodings(tmp_path, monkeypatch, encoding, name, plain_rows):
    monkeypatch.setattr("rubi_envs.files.text.CHUNK_BYTES", 2**12)
    path = tmp_path / "t.txt"
    path.write_bytes(("name\tvalue\r\n" + "x\t0\r\n" * plain_rows + f"{name}\t1\r\n").encode(encoding))
    assert rows(path)[-1] == (plain_rows + 2, name, "1")
    path.write_bytes(f'{{"format": 1.0, "name": "{name}"}}'.encode(encoding))
    assert read_document(path, "thing", 1)["name"] == name


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('a,1,x\n\nb,2,"x\nc,3,x"\nd,4,x\n', "row 4: a quotation mark opens a cell that takes in the rows down to 5"),
        ('"a,1,x\nb,2,x\nc",3,x\n', "row 2: a quotation mark opens"),
        ('a,1,x\nb,2,"x\nc,3,x\n', "row 3: a quotation mark is not closed"),
        ('a,1,x\nb,"2"x,x\n', "row 3: a quotation mark is not closed"),
        ("a,1,x\n" * 100 + "b,2,x,y\n", "row 102: there are more cells"),
    ],
)
def test_broken_rows_are_named(tmp_path, body, message):
    with pytest.raises(InputError, match=message):
        rows(write(tmp_path / "t.csv", "name,value,note\n" + body))


def test_late_rows_may_end_in_spare_separators(tmp_path):
    assert rows(write(tmp_path / "t.csv", "name,value\n" + "a,1\n" * 100 + "b,2,,\n"))[-1] == (102, "b", "2")


def test_the_content_tells_the_kind_of_file(tmp_path):
    assert rows(write(tmp_path / "t.xls", "name\tvalue\na\t1\n")) == [(2, "a", "1")]
    (tmp_path / "t.csv").write_bytes(gzip.compress(b"name,value\na,1\n"))
    assert rows(tmp_path / "t.csv") == [(2, "a", "1")]


def test_xlsx(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "t.xlsx"
    book.active.append(["Read me"])
    sheet = book.create_sheet("Monday")
    values = [12, 1.5, time(9, 4, 59, 999000), timedelta(hours=26), datetime(2024, 9, 6, 9, 5), datetime(2024, 9, 6)]
    for row in [[], [None, "name", "value"], *([None, "a", it] for it in values)]:
        sheet.append(row)
    sheet.merge_cells("B3:B5")
    book.save(path)
    texts = ["12", "1.5", "9:05:00", "26:00:00", "2024-09-06T09:05:00", "2024-09-06T00:00:00"]
    assert rows(path) == [(row, "a", it) for row, it in enumerate(texts, 3)]
    book.copy_worksheet(sheet).title = "Tuesday"
    book.save(path)
    with pytest.raises(InputError, match="sheets Monday, Tuesday could each be"):
        rows(path)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match=r"t\.xlsx: cannot be read"):
        rows(path)


def test_xls_and_ods(tmp_path):
    old = xlwt.Workbook()
    sheet = old.add_sheet("day")
    for place, cell in enumerate(["name", "value", "a"]):
        sheet.write(*divmod(place, 2), cell)
    sheet.write(1, 1, date(2024, 9, 6), xlwt.easyxf(num_format_str="D/M/YY"))
    old.save(tmp_path / "t.xls")
    document, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="day")
    for cells in (["name", "value"], ["a", "2024-09-06"]):
        sheet.addElement(row := table.TableRow())
        for it in cells:
            row.addElement(cell := table.TableCell(valuetype="string"))
            cell.addElement(text.P(text=it))
    document.spreadsheet.addElement(sheet)
    document.save(tmp_path / "t.ods")
    assert rows(tmp_path / "t.xls") == rows(tmp_path / "t.ods") == [(2, "a", "2024-09-06")]


@pytest.mark.parametrize("title", ["", '"A title\non two lines",\n', '"A title that is not closed\n\n'])
def test_titles_and_headings_may_be_wrapped(tmp_path, title):
    path = write(tmp_path / "t.csv", title + 'name,"value\n(min)"\na,1\n')
    assert rows(path) == [(title.count("\n") + 3, "a", "1")]
