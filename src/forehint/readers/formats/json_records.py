"""JSON Lines, and JSON documents that hold an array of events."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from forehint.core.errors import InputError
from forehint.readers.formats.nested import BATCH, DECODER, check_depth, from_records, too_deep
from forehint.readers.names import Wanted, conventions, flat, listed, normal, spelled
from forehint.readers.sources import Source
from forehint.readers.table import MAX_DEPTH, Part, Skipped, Table

BLOCK = 1 << 20
"""Characters parsed at a time."""
BETWEEN = re.compile(r"[\s,]*")
DOCUMENT = re.compile(r'\s*(?:\[\s*(?:[{\]]|$)|\{[^\n]*(?<![}\s])(?<!\},)\s*\n\s*["{}]|\{[^\n]*\s*$)')
"""An array, an object that goes on past its first line, or an object alone."""
ARRAY_KEY = "array_key"
"""The column that says which of several arrays an event was in."""

Batches = Iterator[tuple[list[Any], Sequence[int]]]


class Records:
    """Finds the objects of one file, and keeps the lines that hold none."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.skipped: dict[str, list[int]] = {}

    def _objects(self, values: list[Any], lines: Sequence[int]) -> tuple[list[Any], Sequence[int]]:
        if set(map(type, values)) == {dict}:
            return values, lines
        kept = []
        for value, line in zip(values, lines, strict=True):
            if not isinstance(value, dict):
                self.skipped.setdefault(value if isinstance(value, Reason) else "not a JSON object", []).append(line)
            else:
                kept.append((value, line))
        return [value for value, _ in kept], [line for _, line in kept]

    def _line(self, text: str) -> Any:
        try:
            return DECODER.decode(text.strip().lstrip("\ufeff").removesuffix(",")) if text.strip() else EMPTY
        except ValueError:
            return BROKEN if text.lstrip().startswith("{") else None

    def lines(self) -> Batches:
        """Yield the objects of JSON Lines. A broken line is skipped, but at the end it means a cut-off file."""
        first, broken_end = 1, None
        with self.source.open_text() as stream:
            while texts := stream.readlines(BLOCK):
                for text in texts if max(map(len, texts)) > 2 * MAX_DEPTH else ():
                    if text.count("{") + text.count("[") > MAX_DEPTH:
                        check_depth(text, self.source.name)
                try:
                    values = DECODER.decode(f"[{','.join(texts)}]")
                except json.JSONDecodeError:
                    values = []
                if len(values) != len(texts):
                    values = [self._line(text) for text in texts]
                for line, value in enumerate(values[::-1], 1):
                    if value is not EMPTY:
                        broken_end = first + len(values) - line if value is BROKEN else None
                        break
                yield self._objects(values, range(first, first + len(texts)))
                first += len(texts)
        if broken_end:
            raise InputError(
                f"{self.source.name} is cut off or broken: its last record, on line {broken_end}, is not valid JSON."
            )

    def _values(self, text: str) -> Iterator[tuple[Any, int]]:
        """Yield each value of a document with its line, stepping into an array at the top."""
        at, counted, line, in_array = 0, 0, 1, False
        while (at := BETWEEN.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            if text[at] == "[]"[in_array]:
                at, in_array = at + 1, not in_array
                continue
            line, counted = line + text.count("\n", counted, at), at
            value, at = DECODER.raw_decode(text, at)
            yield value, line
        if in_array:
            raise json.JSONDecodeError("The array never closes", text, at)

    def document(self, text: str) -> Batches:
        """Yield the objects of an array, or of several documents one after another."""
        values = self._values(text)
        while batch := list(islice(values, BATCH)):
            yield self._objects([value for value, _ in batch], [line for _, line in batch])

    def unwrapped(self, events: list[Any]) -> Batches:
        """Yield the objects of an array that is already parsed."""
        yield self._objects(events, range(1, len(events) + 1))


class Reason(str):
    """Why a line holds no record."""


EMPTY, BROKEN = Reason("empty row"), Reason("broken JSON")


def _keys_for(roles: tuple[str, ...], record: dict[str, Any]) -> set[str]:
    """Return the keys of a record that are usual names for some roles."""
    usual = {normal(name) for role in roles for name in flat(conventions()["usual"][role])}
    return {key for key in record if normal(key) in usual}


def _event_arrays(inner: dict[str, list[Any]], wanted: Wanted) -> list[str]:
    """Return the keys of the array that looks most like events, and of all that have the same kind of object."""
    best = max((events[0] for events in inner.values()), key=wanted.score)
    telling = _keys_for(("action",), best)
    return [key for key, (first, *_) in inner.items() if telling & first.keys() or first.keys() == best.keys()]


def _unwrap(text: str, source: Source, wanted: Wanted) -> tuple[list[Any], list[str]]:
    """Return the events of a document such as `{"results": [...]}`, if it is one, and the arrays that are left."""
    if not text.lstrip().startswith("{"):
        return [], []
    outer, end = DECODER.raw_decode(text, text.index("{"))
    inner = {key: value for key, value in outer.items() if isinstance(value, list) and dict in map(type, value[:1])}
    if not inner or text[end:].strip():
        return [], []
    chosen = spelled(source.table or "", inner) or _event_arrays(inner, wanted)
    owner = {key: outer[key] for key in _keys_for(("user", "session"), outer) - inner.keys()}
    own_fields = outer.keys() - inner.keys() if _keys_for(("action",), outer) else set()  # if it is an event itself
    if max(wanted.score(inner[key][0]) for key in chosen) <= wanted.score(own_fields):
        return [], []
    events = []
    for key in chosen:
        shared = owner | ({ARRAY_KEY: key} if len(chosen) > 1 else {})
        events += [shared | event if shared and isinstance(event, dict) else event for event in inner[key]]
    return events, sorted(inner.keys() - chosen)


def read(source: Source, wanted: Wanted) -> Table:
    """Read JSON. Every record is searched for fields, so one that first appears late is found."""
    records, part = Records(source), Part(source.name, "json")
    with source.open_text() as stream:
        text = stream.read(BLOCK)
        if not text.strip():
            raise InputError(f"{source.name} is empty.")
        if "\0" in text[:2]:
            raise UnicodeError
        is_document = DOCUMENT.match(text)
        text = text + stream.read() if is_document else ""
    try:
        check_depth(text, source.name)
        events, left = _unwrap(text, source, wanted)
        if not is_document:
            batches = records.lines()
        elif events:
            batches, part = records.unwrapped(events), part._replace(unit="record")
        else:
            batches = records.document(text)
        table = from_records(batches, wanted, part)
    except json.JSONDecodeError as error:
        raise InputError(f"{source.name}, line {error.lineno}: the JSON is cut off or broken ({error.msg}).") from error
    except RecursionError:
        raise too_deep(source.name) from None
    table.skipped = [Skipped(str(reason), part, lines) for reason, lines in records.skipped.items()]
    if not len(table) and (faults := [skipped for skipped in table.skipped if skipped.reason != EMPTY]):
        reason, _, lines = faults[0]
        raise InputError(f"{source.name} has no records. The first fault is on {part.unit} {lines[0]}: {reason}.")
    if left:
        table.cautions.append(f"Skipped the arrays {listed(left)} of {source.name}. Choose one with --table.")
    return table
