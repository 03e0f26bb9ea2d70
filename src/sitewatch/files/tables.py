"""CSV files as spreadsheets save them."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from sitewatch.core.errors import InputError

MAX_BYTES = 1_000_000_000
EXCEL_UTF8 = "\ufeff"
_FORMULA = ("=", "+", "-", "@", "\t", "\r", "\n")
_HEADER_WITHIN = 20
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]?\d(?:[.,]\d+)?)")


@dataclass(frozen=True)
class Row:
    place: str
    cells: dict[str, str]

    def fault(self, column: str, expected: str) -> InputError:
        return InputError(f"{self.place}: {column} is '{self.cells.get(column, '')}', not {expected}")

    def text(self, column: str) -> str:
        if not self.cells.get(column):
            raise InputError(f"{self.place}: {column} is empty")
        return self.cells[column]

    def number(self, column: str) -> float:
        try:
            value = float(self.text(column).replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.fault(column, "a number")
        return value

    def amount(self, column: str) -> float:
        """Reads a number that may well be over a thousand."""
        if re.fullmatch(r"[1-9]\d{0,2},\d{3}", self.text(column)):
            raise self.fault(column, "clear: write it without a thousands separator, or with a decimal point")
        return self.number(column)

    def count(self, column: str) -> int:
        if not (whole := re.fullmatch(r"(\d+|[1-9]\d{0,2}(?:[,.\s']\d{3})+)([.,]0{1,2})?", self.text(column))):
            raise self.fault(column, "a whole number from 0")
        return int(re.sub(r"\D", "", whole[1]))

    def flag(self, column: str) -> bool:
        word = self.text(column).lower()
        if word in ("true", "yes", "false", "no"):
            return word in ("true", "yes")
        if self.number(column) not in (0, 1):
            raise self.fault(column, "0 or 1")
        return self.number(column) == 1

    def seconds(self, column: str) -> float:
        """Reads seconds from `75.5`, `1:15.5` or `0:01:15.5`."""
        if clock := _CLOCK.fullmatch(self.text(column)):
            return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
        if self.amount(column) < 0:
            raise self.fault(column, "a time from 0")
        return self.number(column)


def read_table(path: Path, columns: Sequence[str]) -> Iterator[Row]:
    """Gives the rows under the first line that names all of `columns`, in any order and letter case."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: a table may hold at most {MAX_BYTES // 10**9} GB")
        content = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as 'CSV UTF-8'") from None
    for delimiter in ",;\t":
        lines = csv.reader(io.StringIO(content), delimiter=delimiter, skipinitialspace=True)
        try:
            for cells in lines:
                header = [cell.strip().lower() for cell in cells]
                if set(columns) <= set(header):
                    if twice := [column for column in columns if header.count(column) > 1]:
                        raise InputError(f"{path}: two columns are called {twice[0]}")
                    text_lines = content.split("\n")
                    start = lines.line_num
                    for body in lines:
                        if lines.line_num > start + 1:
                            _require_closed_quotes(
                                text_lines[start : lines.line_num], delimiter, f"{path}, line {start + 1}"
                            )
                        start = lines.line_num
                        if row := _row(f"{path}, line {lines.line_num}", header, [cell.strip() for cell in body]):
                            yield row
                    return
                if lines.line_num > _HEADER_WITHIN:
                    break
        except csv.Error as error:
            raise InputError(f"{path}, line {lines.line_num}: {error}") from None
    raise InputError(f"{path}: no line names the columns {', '.join(columns)}")


def _require_closed_quotes(lines: Sequence[str], delimiter: str, place: str) -> None:
    """A row that runs over several lines may be a stray quote, which has swallowed the rows after it."""
    try:
        list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        raise InputError(f"{place}: a quote is opened and never closed") from None


def _row(place: str, header: list[str], cells: list[str]) -> Row | None:
    if not any(cells) or [cell.lower() for cell in cells] == header:
        return None
    if any(cells[len(header) :]):
        raise InputError(f"{place}: more cells than the header has columns; a comma in a value needs quotes")
    plain = (cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA) else cell for cell in cells)
    return Row(place, dict(zip(header, plain, strict=False)))


def csv_line(cells: Iterable[object]) -> str:
    """Formats one row. Text that a spreadsheet would run as a formula gets the apostrophe that keeps it text."""
    line = io.StringIO()
    safe = (f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA) else cell for cell in cells)
    csv.writer(line).writerow(safe)
    return line.getvalue().removesuffix("\r\n") + "\n"
