"""Excel workbooks, and the other files that aren't text."""

import warnings
from datetime import datetime, time
from pathlib import Path
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import openpyxl

from demur.core.errors import InputError

_WORKBOOKS = (".xlsx", ".xlsm")
_UNREAD = {
    ".xls": "a workbook of Excel 2003 or before",
    ".xlsb": "a binary Excel workbook",
    ".ods": "an OpenDocument spreadsheet",
    ".numbers": "a Numbers spreadsheet",
    ".parquet": "a Parquet file",
    ".arrow": "an Arrow file",
    ".gz": "a compressed file",
    ".zip": "a ZIP archive",
}

# The number and the cells of each row that holds anything.
Table = list[tuple[int, list[str]]]


def is_workbook(path: Path) -> bool:
    """A file that is known to be neither a workbook nor text is refused."""
    if kind := _UNREAD.get(path.suffix.lower()):
        raise InputError(str(path), f"it is {kind}, which is not read: save it as .xlsx, CSV or JSON Lines")
    return path.suffix.lower() in _WORKBOOKS


def read_sheets(path: Path) -> dict[str, Table]:
    """The visible sheets by name. A formula gives the value that was saved with it."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and charts
            workbook = openpyxl.load_workbook(path, data_only=True)
    except OSError as error:
        raise InputError(str(path), f"it can't be read: {error.strerror or error}") from None
    except (BadZipFile, ParseError, KeyError, ValueError):
        raise InputError(str(path), "it is no Excel workbook, or has a password: save it again as .xlsx") from None
    sheets = {}
    for sheet in workbook.worksheets:
        if sheet.sheet_state == "visible":
            rows = ([_as_text(value) for value in row] for row in sheet.iter_rows(values_only=True))
            sheets[sheet.title] = [(number, cells) for number, cells in enumerate(rows, 1) if any(cells)]
    return sheets


def _as_text(value: object) -> str:
    match value:
        case None:
            return ""
        case float():
            return f"{value:.15g}"  # the digits that Excel shows
        case datetime() if value.time() == time():
            return value.date().isoformat()
    return str(value).strip()
