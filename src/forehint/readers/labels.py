"""From cells to labels: tidying, joining columns and grouping URLs."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from forehint.core.labels import Labels, recode
from forehint.core.log import Column
from forehint.readers import arrays, masking
from forehint.readers.masking import tidy

if TYPE_CHECKING:
    import pyarrow as pa
    from numpy.typing import NDArray

UNTIDY = r"^[^!-~]|[^!-~]$|[^\x00-\x7f]"
"""Labels that `tidy` might change."""

URL = re.compile(r"((?:[a-zA-Z][a-zA-Z0-9+.-]{0,30}://[^/?#\s]*)|(?=/))([^?#\s]*)(?:\?[^#]*)?(?:#(!?/[^?\s]*)?.*)?")
"""The origin, the path, and a fragment that is a route of a single-page application."""

REQUEST_LINE = re.compile(r"[A-Z]{3,10} (\S+)(?: HTTP/[\d.]+)?")

ID = re.compile(
    r"\d+|[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|(?=.*\d)(?:[0-9a-fA-F]{8,}|[a-zA-Z0-9]{16,})"
)
"""A number, a UUID, a hexadecimal id, or a long run of letters and digits."""


def relabel(column: Column, labels: Sequence[str]) -> Column:
    """Return a column with a new label for each old one. Equal labels merge, and an empty one is missing."""
    if labels == column.labels:
        return column
    merged = Column.of(label or None for label in labels)
    return Column(recode(column.codes, merged.codes), merged.labels)


def map_labels(column: Column, change: Callable[[str], str]) -> Column:
    """Return a column with `change` applied to each distinct label."""
    return relabel(column, [change(label) for label in column.labels])


def clean_labels(codes: NDArray[np.int32], distinct: pa.Array, *, mask: bool) -> Column:
    """Return coded text as a column of tidy labels. Only labels that might change pass through Python."""
    column = Column(codes, distinct.to_pylist())
    labels = column.labels.copy()
    for code in np.flatnonzero(arrays.matches(distinct, f"{UNTIDY}|{masking.SUSPECT}" if mask else UNTIDY)).tolist():
        labels[code] = masking.mask_secrets(tidy(labels[code])) if mask else tidy(labels[code])
    column = relabel(column, labels)
    used = np.zeros(len(column.labels) + 1, bool)
    used[column.codes] = True
    return column if used[:-1].all() else column.take(slice(None))


def combinations(columns: Sequence[Column]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Number the distinct rows of some columns. Return the first row with each number, and each row's number."""
    numbers = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        coded = arrays.from_numpy(numbers * (len(column.labels) + 1) + column.codes).dictionary_encode()
        numbers = arrays.to_numpy(coded.indices, 0).astype(np.int64)
    return np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1)), numbers


def join(columns: Sequence[Column]) -> Column:
    """Return one label for several columns, such as `Excel+copyCell`. A plus sign inside a part is escaped."""
    if len(columns) == 1:
        return columns[0]
    first, numbers = combinations(columns)
    labels = []
    for row in zip(*(column.take(first).to_list() for column in columns), strict=True):
        parts = [(part or "").replace("+", r"\+") for part in row]
        while parts and not parts[-1]:
            parts.pop()
        labels.append("+".join(parts) or None)
    joined = Column.of(labels)
    return Column(joined.codes[numbers], joined.labels)


def group_url(label: str) -> str:
    """Return a URL or path without its query, and with `:id` for each id. Any other label stays as it is.

    >>> group_url("https://shop.example/orders/1042/items/?sort=price")
    'https://shop.example/orders/:id/items'
    """
    if not (url := URL.fullmatch(label)):
        return label
    return url[1] + "/".join(":id" if ID.fullmatch(step) else step for step in _path(url).split("/"))


def _path(url: re.Match[str]) -> str:
    route = (url[3] or "").rstrip("/")
    return f"{url[2] or '/'}#{route}" if route.strip("!") else url[2].rstrip("/") or "/"


def page_of(label: str) -> str:
    """Return the page of a URL or of a request line: its path and route, without the site, query or final slash.

    >>> page_of("GET /docs/?q=1 HTTP/1.1"), page_of("https://app.example/#/inbox")
    ('/docs', '#/inbox')
    """
    request = REQUEST_LINE.fullmatch(label)
    url = URL.fullmatch(request[1] if request else label)
    return re.sub("^/#", "#", _path(url)) if url else label


def marked(column: Column, test: Callable[[str], object]) -> NDArray[np.bool_]:
    """Return which rows have a label that passes a test."""
    passes = np.array([*map(bool, map(test, column.labels)), False])
    return passes[column.codes] if passes.any() else np.zeros(len(column), bool)


def overlay(column: Column, other: Column, rows: NDArray[np.bool_]) -> Column:
    """Return a column with the labels of another in the chosen rows, where that one has any."""
    if not (rows := rows & (other.codes >= 0)).any():
        return column
    labels = Labels(column.labels)
    return Column(np.where(rows, labels.encode(other), column.codes), labels.names).take(slice(None))
