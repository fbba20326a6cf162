"""Finds the header among title rows, and the sheet or table that holds the log."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from forehint.core.errors import InputError
from forehint.readers.errors import AmbiguityError
from forehint.readers.names import Wanted, has_word, listed, spelled
from forehint.readers.profiles import shape_of
from forehint.readers.sources import Source

HEADER_ROWS = 50
"""Rows among which the header is sought."""
TYPED = ("date", "clock", "integer", "number", "address", "page")
"""Shapes of values that no column's name has."""
NO_HEADER = "There is no header, so the columns are named 1, 2 and so on."
RULE = re.compile(r"[\s|+:]*[-=]{3}[-=\s|+:]*")
"""A line that is drawn under a header."""


def _width(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _is_text(cell: str) -> bool:
    return shape_of([cell]) in ("words", "id", "flag") and not cell.strip().isdigit()


def _is_data(rows: Sequence[Sequence[str]], wanted: Wanted) -> bool:
    """Return whether all rows are alike, so that none is a header: where the others have numbers, so has each."""
    first, columns = rows[0], list(zip(*rows, strict=False))
    if [cell.strip() for cell in first] == list(map(str, range(len(first)))):  # as pandas names columns
        return False
    if typed := [column for column in columns if column[0].strip() and shape_of(list(column[1:])) in TYPED]:
        is_text = (list(map(_is_text, row)) for row in zip(*typed, strict=True))
        return 2 * sum(next(is_text)) <= len(typed) * (wanted.score(first) < 2) and not any(map(all, is_text))
    recurs = any(column[0] and column[0] in column[2:] for column in columns)
    return recurs and len(first) > 1 and not wanted.score(first)


def find_header(rows: Sequence[Sequence[str]], wanted: Wanted) -> tuple[int, list[str], int]:
    """Return the header's row, the names of the columns, and the first row of data.

    The header is the first of the rows with the most wanted names, leaving out rows far narrower than the table.
    Where there is none, the columns are named 1, 2 and so on.
    """
    widths = [_width(row) for row in rows]
    usual = sorted(widths)[len(widths) // 2]
    wide = [number for number, width in enumerate(widths) if 2 * width > usual]
    best = wide[0] if wide else 0
    if wide[1:] and _is_data([rows[number] for number in wide], wanted):
        width = max(len(rows[number]) for number in wide if widths[number] <= 2 * max(usual, widths[best]))
        return best, [str(place + 1) for place in range(width)], best
    for number in wide[1:]:
        # A row of data can hold a word such as "page" by chance, so one inside a block needs two more, and no time.
        starts_block = widths[number] > max(widths[best], widths[number - 1]) or not widths[number - 1]
        is_better = wanted.score(rows[number]) >= wanted.score(rows[best]) + (1 if starts_block else 2)
        if is_better and (starts_block or not any(shape_of([cell]) in ("date", "clock") for cell in rows[number])):
            best = number
    is_ruled = best + 1 < len(rows) and RULE.fullmatch(" ".join(rows[best + 1]))
    return best, column_names(rows[best]), best + 1 + bool(is_ruled)


def column_names(header: Sequence[str]) -> list[str]:
    """Return a header's names. A repeated one gets a number, in a form that is still equally likely for its role."""
    seen: Counter[str] = Counter()
    names = []
    for name in map(str.strip, header):
        seen[name] += 1
        names.append(f"{name} ({seen[name]})" if name and seen[name] > 1 else name)
    return names


def title_note(source: Source, rows: Sequence[Sequence[str]], line: int) -> list[str]:
    """Return a note if any of the rows above the table, which starts on `line`, holds text."""
    return [f"{source.name}: the table starts on line {line}; what is above it was skipped."] * any(map(_width, rows))


def choose_table(source: Source, headers: Mapping[str, Sequence[str]], wanted: Wanted, kind: str) -> str:
    """Return the sheet or table that the user named, or the one whose header has the most telling names."""
    if not headers:
        raise InputError(f"{source.name} has no {kind} with rows.")
    if source.table is not None:
        if not (named := spelled(source.table, headers)):
            raise InputError(f"{source.name} has no {kind} {source.table!r}, only {listed(headers)}.")
        return named[0]
    kinds = ("time", "action", "user", "session")
    scores = {
        name: wanted.score(header) + sum(any(has_word(kind, column) for column in header) for kind in kinds)
        for name, header in headers.items()
    }
    best = [name for name, score in scores.items() if score == max(scores.values())]
    if len(best) > 1:
        raise AmbiguityError(
            f"In {source.name}, the log could be any {kind} of {listed(best)}. Name one with --table.", table=best[0]
        )
    return best[0]
