"""What the columns of a table look like, in a sample of its rows."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import numpy as np

from forehint.core.lazy import cached_property
from forehint.readers import arrays, times
from forehint.readers.numbers import NO_NUMBER
from forehint.readers.table import Table

if TYPE_CHECKING:
    import pyarrow as pa
    from numpy.typing import NDArray

SAMPLE_ROWS = 20_000
STRETCHES = 8
"""A sample is made of so many stretches of consecutive rows, since what follows what is evidence too."""
VALUES_SEEN = 100
"""Values from which a column's shape is told."""
LONGEST = 200
"""Characters of a value that are looked at."""

MONTH = f"(?i:{'|'.join(sorted({name[:3] for month in times.MONTHS for name in month.split()}))})"
SHAPES = {
    "flag": r"(?i:true|false|yes|no|on|off|[ynft01])",
    "clock": rf"\d?{times.CLOCK}(?:[.,]\d+)?\s?(?i:[ap]\.?m\.?)? ?(?:Z|[A-Z]{{2,4}})?(?:[+-]\d\d?:?\d*)?|\d\d?h\d\d",
    "list": r"""\[["'{\]].*""",
    "address": r"\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?|(?:[0-9a-fA-F]{0,4}:){2,7}[0-9a-fA-F.]{0,15}",
    "date": (
        rf"(?:{times.CLOCK}(?: ?[AaPp][Mm])?,? )?"
        r"(?:\d{4}[-/.年년] ?\d\d?[-/.月월] ?\d\d?|\d\d?[-/.] ?\d\d?[-/.] ?\d\d(?:\d\d)?|\d{8}[T _-]\d\d:?\d{2,4})"
        r"(?!\d|\.\d+\.).*"
        rf"|(?:\w+,? )?(?:\d\d?\w{{0,2}}[ ./-]+(?:de )?{MONTH}|{MONTH}\w*\.? +\d).*\d\d.*"
    ),
    "integer": r"-?\d+(?:\.0)?",
    "number": r"[$€£]? ?[+-]?[\d.,]*\d(?:[eE][+-]?\d+)?(?: ?[%€]| [a-zµ]{1,4}|[mµn]?s)?",
    "page": r"(?:[A-Z]{3,10} )?(?:https?://|/)\S*(?: HTTP/[\d.]+)?",
    "id": r"\S+@\S+|\{?[0-9a-fA-F-]{8,}\}?|[^\W\d]{0,12}[ #:-]?\d[\w.:/-]*|(?=.*\d)[\w=+/.:-]{12,}",
}
"""What values can look like. A column has the first shape that most of its values have, and otherwise is `words`."""
_SHAPES = {shape: re.compile(pattern, re.DOTALL).fullmatch for shape, pattern in SHAPES.items()}
_HOST = re.compile(r"[\w-]+(?:\.[\w-]+){2,}").fullmatch
_WRAPPED = re.compile(r'^["\[](\w[^"\]]*)["\]]?$')
MOSTLY = 0.8
ENOUGH = 10
"""With fewer rows, or pairs of rows, than this, content shows nothing."""

NOBODY = frozenset(("NA", "N/A", "n/a", "<NA>", "NULL", "null", "None", "NaN", "nan", "undefined", "-", "?", r"\N"))
"""What exports write in place of an id that they do not have."""


def shape_of(texts: list[str]) -> str:
    """Return which of `SHAPES` some values have, `words` if none, or `empty`.

    >>> shape_of(["INC0042", "INC0043"]), shape_of(["12", "NA", "7"]), shape_of(["Open file"])
    ('id', 'integer', 'words')
    """
    texts = [
        _WRAPPED.sub(r"\1", text.strip()[:LONGEST])
        for text in texts
        if not NO_NUMBER.fullmatch(text.strip()) and text != "?"
    ]
    for shape, fits in _SHAPES.items() if texts else ():
        if sum(map(bool, map(fits, texts))) >= (len(texts) if shape == "flag" else MOSTLY * len(texts)):
            return shape
    return "words" if texts else "empty"


def sample_rows(length: int, most: int = SAMPLE_ROWS) -> NDArray[np.int64]:
    """Return about `most` of so many rows, in stretches from the first row to the last."""
    if length <= most:
        return np.arange(length)
    stretch = -(-most // STRETCHES)
    return np.unique(np.linspace(0, length - stretch, STRETCHES).astype(np.int64)[:, None] + np.arange(stretch))


class Profile:
    """One column of a sample. Each fact is worked out when it is first asked for."""

    def __init__(self, name: str, column: pa.ChunkedArray) -> None:
        self.name, self.column = name, column

    @cached_property
    def _coded(self) -> tuple[NDArray[np.int32], list[str]]:
        codes, distinct = arrays.encode(map(arrays.as_text, self.column.chunks))
        labels = distinct.to_pylist()
        is_value = np.array([*(label.strip() not in NOBODY and not label.isspace() for label in labels), False])
        return np.where(is_value[codes], codes, -1), labels

    @property
    def codes(self) -> NDArray[np.int32]:
        """A number for each row's value, and -1 where it has none."""
        return self._coded[0]

    @property
    def labels(self) -> list[str]:
        """The value that each code stands for."""
        return self._coded[1]

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """The number of rows with each value."""
        counts = np.bincount(self.codes[self.codes >= 0])
        return counts[counts > 0]

    @cached_property
    def values(self) -> list[str]:
        """Some of the values, from all over the sample."""
        codes = self.codes[self.codes >= 0]
        return [self.labels[code] for code in codes[:: len(codes) // VALUES_SEEN + 1]]

    @cached_property
    def shape(self) -> str:
        """What the values look like."""
        return shape_of(self.values)

    @cached_property
    def has_addresses(self) -> bool:
        """Whether the values are IP addresses, some of which a server may have replaced by host names."""
        if self.shape not in ("id", "words"):
            return self.shape == "address"
        addresses, hosts = (sum(map(bool, map(fits, self.values))) for fits in (_SHAPES["address"], _HOST))
        return 10 * addresses > len(self.values) or (addresses > 0 and hosts > MOSTLY * len(self.values))

    @cached_property
    def prefix(self) -> str:
        """The letters with which all ids start, such as `user` in `user_0042`. They can stand in for a name."""
        prefixes = {re.sub(r"[\d_\W].*", "", value) for value in self.values} if self.shape == "id" else set()
        return prefixes.pop() if len(prefixes) == 1 else ""

    @property
    def distinct(self) -> int:
        """The number of different values."""
        return len(self.counts)

    @property
    def filled(self) -> float:
        """The share of rows that have a value."""
        return float(self.counts.sum() / max(len(self.codes), 1))

    @property
    def repeats(self) -> float:
        """The share of values that an earlier row had too."""
        return float(1 - self.distinct / self.counts.sum()) if self.distinct else 0.0

    @property
    def entropy(self) -> float:
        """The entropy of the values, in bits."""
        shares = self.counts / max(self.counts.sum(), 1)
        return float(-(shares * np.log2(shares)).sum())

    @property
    def is_grouped(self) -> bool:
        """Whether the file has the rows of each value together, as where it is sorted by this column."""
        runs = int(np.count_nonzero(np.diff(self.codes[self.codes >= 0]))) + 1
        return self.repeats > 0.5 and runs <= 1.02 * self.distinct

    def groups_like(self, other: Profile) -> bool:
        """Return whether another column groups the rows in the same way, as a person's name and id do."""
        return self.repeats > 0 and np.array_equal(self.codes, other.codes)

    @cached_property
    def numbers(self) -> NDArray[np.float64]:
        """The values as numbers, NaN where they are none."""
        numbers = [float(label) if re.fullmatch(r"\s*-?\d+\.?\d*\s*", label) else np.nan for label in self.labels]
        return np.array([*numbers, np.nan])[self.codes]


class TableSample:
    """Some rows of a table, with a profile of each column that holds anything."""

    def __init__(self, table: Table) -> None:
        self.table = table.take(sample_rows(len(table)))
        self.coverage = len(self) / (int(self.table.places[-1]) + 1) if len(self) else 1.0
        """The share of the source's rows that are here."""
        self.profiles = {
            name: Profile(name, column)
            for name, column in self.table.columns.items()
            if has_values(table.columns[name])
        }
        self._seconds: dict[tuple[str, ...], NDArray[np.float64]] = {}

    def __len__(self) -> int:
        return len(self.table)

    def seconds(self, names: tuple[str, ...], time_format: str | None) -> NDArray[np.float64]:
        """Return a column, or a date and a time of day, as times. What is no time is NaN."""
        if names not in self._seconds:
            self._seconds[names] = times.guess_times(self.table.times(names), names[0], time_format)
        return self._seconds[names]


def has_values(column: pa.ChunkedArray) -> bool:
    """Return whether any cell holds more than white space. A look at the first few mostly settles it."""
    parts = (part for chunk in column.chunks for part in (arrays.as_text(chunk[:100]), chunk))
    return any(arrays.has_value(part).any() for part in parts)
