"""Excel and OpenDocument workbooks."""

import csv
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported, SheetVisibleEnum

from rubi_envs.core.errors import InputError, some
from rubi_envs.files.headings import ROWS_ABOVE_HEADER, Fields, find_header

HALF_A_SECOND = timedelta(seconds=0.5)


def sheet_to_csv(path: Path, workbook: Path, fields: Fields, target: Path) -> None:
    """Write the visible sheet with the most headings of `fields` to `target`, a line for each row.

    Args:
        path: The user's file, for messages.
        workbook: That file, unpacked.
        fields: The wanted columns.
        target: The CSV file to write.
    """
    try:
        with workbook.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        visible = [it.name for it in book.sheets_metadata if it.visible == SheetVisibleEnum.Visible]
        sheets = {name: _rows(book, name) for name in visible}
    except CalamineError as error:
        raise InputError(f"{path}: cannot be read as a workbook: {error}") from None
    known = {
        name: find_header(([str(cell) for cell in row] for row in rows[:ROWS_ABOVE_HEADER]), fields)[0]
        for name, rows in sheets.items()
    }
    best = [name for name in sheets if known[name] == max(known.values())]
    if len(best) > 1 and known[best[0]]:
        raise InputError(f"{path}: the sheets {some(best)} could each be the table; save the right one on its own")
    columns = [_texts(cells) for cells in zip(*sheets[best[0]], strict=True)] if best else []
    with target.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows(zip(*columns, strict=True))


def _rows(book: CalamineWorkbook, name: str) -> list[list[Any]]:
    """A cell that is merged down over several rows counts for each of them."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    for (top, column), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1]:
            row[column : column + 1] = rows[top][column : column + 1]
    return rows


def _texts(cells: tuple[Any, ...]) -> list[str]:
    # A workbook stores a date as its midnight, so among moments that is what it means.
    moments = any(type(cell) is datetime for cell in cells)
    return [_text(datetime.combine(cell, time()) if moments and type(cell) is date else cell) for cell in cells]


def _text(cell: Any) -> str:
    """Times are stored as fractions of a day, so 9:05 may come as 9:04:59.999."""
    if isinstance(cell, datetime):
        return (cell + HALF_A_SECOND).isoformat(timespec="seconds")
    if isinstance(cell, time):
        cell = datetime.combine(date.min, cell) - datetime.min
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return " ".join(str(cell).splitlines())
