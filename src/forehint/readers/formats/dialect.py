"""Finds the separator and the header of a delimited file."""

from __future__ import annotations

import csv
import io
import re
from dataclasses import dataclass
from itertools import islice

import numpy as np

from forehint.core.errors import InputError
from forehint.readers.formats.header import HEADER_ROWS, find_header
from forehint.readers.names import Wanted
from forehint.readers.profiles import shape_of
from forehint.readers.sources import Source

SEPARATORS = (",", "\t", ";", "|", "\x01", " ")
GAPS = (r" *\t[ \t]*| {2,}", r"[ \t]+", "::")
"""What else can stand between columns: the tabs or spaces that align them, and the mark that MovieLens uses."""
NUMERIC_TIME = re.compile(r"(?:19|20)\d{6}(?:\d{4,6})?|[189]\d{8,18}(?:\.\d+)?")
HEAD = 1 << 16
"""Characters in which the header is sought."""


@dataclass(frozen=True)
class Dialect:
    """How a file is laid out."""

    separator: str
    names: list[str]
    above: list[list[str]]
    """The rows above the table."""
    start: int
    """The table's first line."""
    header_end: int
    """The last line before its data."""
    padded: bool
    """Whether a space stands between a separator and a quote, where Arrow would keep the quote as text."""
    gap: str
    """A pattern for the text that stands for the separator, if any."""

    @property
    def has_header(self) -> bool:
        """Whether the file names its columns."""
        return self.start <= self.header_end


def without_gaps(text: str, gap: str) -> str:
    """Return aligned text with one tab between its columns. Quoted text stays as it is."""
    trimmed = re.sub(r"(?m)^[ \t]+|(?<![ \t])[ \t]+(?=\r?$)", "", text)
    return re.sub(rf'("[^"\n]*")|{gap}', lambda found: found[1] or "\t", trimmed)


def _candidate(head: str, separator: str, gap: str, wanted: Wanted) -> tuple[tuple[float, ...], Dialect]:
    """Return the layout that a separator gives, and how well it fits."""
    text = without_gaps(head, gap) if gap else head
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=separator != " ")
    blank_lines = len(text) - len(text.lstrip("\n"))
    rows, ends = zip(*((row, reader.line_num) for row in islice(reader, blank_lines + HEADER_ROWS)), strict=True)
    at, names, data = find_header(rows[: -1 if len(head) == HEAD and rows[1:] else None], wanted)
    widths = np.array([len(row) for row in rows[data:] if row] or [len(names)])
    by_spaces = separator == " " or gap == GAPS[1]
    width = len(names) if at < data else np.bincount(widths).argmax()  # with no header, last fields may be optional
    is_regular = bool((abs(widths - width) <= (not by_spaces and not gap)).mean() >= 1 / 2 and width > 1)
    # Words are separated by spaces too, so those make a table only under known names or beside times.
    columns = list(zip(*filter(None, rows[data:]), strict=False))
    is_timed = is_regular and any(map(_is_time, columns))
    is_header = at < data and not ((by_spaces or gap) and (not is_regular or any(_is_time((n,)) for n in names)))
    score = wanted.score(names) if is_header else 0
    fits = is_regular and (is_timed or not (by_spaces or (gap == GAPS[0] and at == data)))
    exact = round(float((widths == width).mean()), 1) if fits else 0
    padded = separator != " " and bool(re.search(rf'(?m)^(?:"[^"]*"|[^"\n])*?[{separator}] +"', head[:4096]))
    # Commas and gaps also occur inside the fields of a server's log, where they do not set its time and address apart.
    typed = is_timed + (is_timed and any(shape_of(list(cells)) == "address" for cells in columns))
    is_plain = fits and not by_spaces and gap != GAPS[0]
    typed = 2 if is_header and is_plain and exact > 0.8 else typed
    fit = (score, fits, typed, is_plain, exact, not gap, len(names) * (not by_spaces))
    if separator == "\t" and not gap and exact < 1 / 2:  # tabs that align columns also make empty ones
        fit = (score, False, *fit[2:])
    return fit, Dialect(separator, names, list(rows[:at]), (0, *ends)[at] + 1, (0, *ends)[data], padded, gap)


def _is_time(cells: tuple[str, ...]) -> bool:
    is_short = max(map(len, cells)) < 60
    return (is_short and shape_of(list(cells)) in ("date", "clock")) or all(map(NUMERIC_TIME.fullmatch, cells))


def _best(source: Source, wanted: Wanted) -> tuple[tuple[float, ...], Dialect]:
    with source.open_text() as text:
        head = text.read(HEAD)
    if not head.strip():
        raise InputError(
            f"{source.name} is empty." if len(head) < HEAD else f"{source.name} starts with {HEAD:,} blanks."
        )
    if head.count("\0") > len(head) / 4:
        raise UnicodeError
    layouts = [(separator, "") for separator in SEPARATORS if separator in head or separator == ","]
    layouts += [("\t", gap) for gap in GAPS if re.search(gap.replace("]+", "]{2}"), head)]
    fit, dialect = max((_candidate(head, *layout, wanted) for layout in layouts), key=lambda found: found[0])
    if len(head) == HEAD and dialect.header_end > head.count("\n"):
        raise InputError(f"{source.name} has no header that ends within {HEAD:,} characters.")
    return fit, dialect


def find_dialect(source: Source, wanted: Wanted) -> Dialect:
    """Return the separator and header that give the most wanted names, and then the most regular rows."""
    return _best(source, wanted)[1]


def is_table(source: Source, wanted: Wanted) -> bool:
    """Return whether a text file is a table, and not a session on each line."""
    with source.open_text() as text:
        if "\n" not in text.read(HEAD).strip("\n") and text.read(1):  # no header is so long, or so far down
            return False
    (score, fits, *_), dialect = _best(source, wanted)
    if dialect.separator == " " or dialect.gap == GAPS[1]:
        return bool(fits) or (score == len(dialect.names) and not dialect.above)
    return (len(dialect.names) > 1 and bool(fits or not dialect.gap)) or (score > 0 and not dialect.above)
