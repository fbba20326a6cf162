"""JSON Lines, and JSON documents that hold an array of events."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from forehint.core.errors import InputError
from forehint.readers.formats.lines import Lines
from forehint.readers.formats.nested import (
    BATCH,
    DECODER,
    Batch,
    check_depth,
    from_records,
    too_deep,
    with_listed_events,
)
from forehint.readers.names import Wanted, is_usual, listed, spelled
from forehint.readers.sources import MAX_ROW, MAX_WHOLE, Source
from forehint.readers.table import MAX_DEPTH, Part, Table

BLOCK = 1 << 20
"""Characters of a document that are read at a time."""
BETWEEN = re.compile(r"[\s,]*")
DOCUMENT = re.compile(r'\s*+(?:\[\s*(?:[{\]]|$)|\{[^\n]*(?<![}\s])(?<!\},)\s*\n\s*["{}]|\{[^\n]*+\s*$)')
"""An array, an object that goes on past its first line, or an object alone."""
ARRAY_KEY = "array_key"
"""The column that says which of several arrays an event was in."""
BROKEN = object()
"""Stands for a line that starts like an object, and is not valid."""


def _check_depth(text: str, source: Source) -> None:
    if len(text) > 2 * MAX_DEPTH and text.count("{") + text.count("[") > MAX_DEPTH:
        check_depth(text, source.name)


def _objects(values: list[Any], numbers: Sequence[int], lines: Lines) -> Batch:
    """Return those of some values that are objects, and record the others as skipped."""
    if set(map(type, values)) == {dict}:
        return values, numbers
    numbered = list(zip(values, numbers, strict=True))
    lines.skip("broken JSON", [number for value, number in numbered if value is BROKEN])
    lines.skip("not a JSON object", [n for value, n in numbered if value is not BROKEN and type(value) is not dict])
    return [value for value in values if type(value) is dict], [n for value, n in numbered if type(value) is dict]


def _line(text: str) -> Any:
    try:
        return DECODER.decode(text.strip().lstrip("\ufeff").removesuffix(","))
    except ValueError:
        return BROKEN if text.lstrip().startswith("{") else None


def _json_lines(lines: Lines) -> Iterator[Batch]:
    """Yield the objects of JSON Lines. A broken line is skipped, but at the end it means a cut-off file."""
    broken_end = None
    for block, numbers in lines:
        texts = block.to_pylist()
        for text in texts if max(map(len, texts)) > 2 * MAX_DEPTH else ():
            _check_depth(text, lines.source)
        try:
            values = DECODER.decode(f"[{','.join(texts)}]")
        except json.JSONDecodeError:
            values = []
        if len(values) != len(texts):
            values = list(map(_line, texts))
        broken_end = numbers[-1] if values[-1] is BROKEN else None
        yield _objects(values, numbers.tolist(), lines)
    if broken_end:
        raise InputError(
            f"{lines.source.name} is cut off or broken: its last record, on line {broken_end}, is not valid JSON."
        )


def _values(source: Source) -> Iterator[tuple[Any, int, bool]]:
    """Yield each value of a document with its line, and whether it is in an array at the top, which is streamed."""
    text, at, counted, line, in_array = "", 0, 0, 1, False
    with source.open_text() as stream:
        while True:
            at, fault = BETWEEN.match(text, at).end(), None  # type: ignore[union-attr]
            line, counted = line + text.count("\n", counted, at), at
            if text[at : at + 1] == "[]"[in_array]:
                at, in_array = at + 1, not in_array
                continue
            try:
                value, at = DECODER.raw_decode(text, at)
            except json.JSONDecodeError as error:
                fault = f"line {line + text.count(chr(10), at, error.pos)}: the JSON is cut off or broken ({error.msg})"
            if fault is None:
                _check_depth(text[counted:at], source)
                yield value, line, in_array
                continue
            text, at, counted = text[at:], 0, 0
            most = MAX_ROW if in_array or source.suffix in (".jsonl", ".ndjson") else MAX_WHOLE
            if len(text) > most:
                raise InputError(
                    f"{source.name}, line {line}: a JSON value is broken or has more than {most >> 20} MB."
                )
            if not (more := stream.read(min(max(BLOCK, 7 * len(text)), most + 1 - len(text)))):
                if text or in_array:
                    raise InputError(f"{source.name}, {fault}.")
                return
            text += more


def _keys_for(roles: tuple[str, ...], record: dict[str, Any]) -> set[str]:
    """Return the keys of a record that are usual names for some roles."""
    return {key for key in record if is_usual(key, *roles)}


def _arrays(outer: dict[str, Any], depth: int = 3) -> dict[str, list[Any]]:
    """Return the arrays of objects in an object or, if it has none, in the objects that it holds."""
    inner = {key: value for key, value in outer.items() if isinstance(value, list) and dict in map(type, value[:1])}
    for value in outer.values() if not inner and depth else ():
        inner |= _arrays(value, depth - 1) if isinstance(value, dict) else {}
    return inner


def _event_arrays(inner: dict[str, list[Any]], wanted: Wanted) -> list[str]:
    """Return the keys of the array that looks most like events, and of all that have the same kind of object."""
    best = max(inner.values(), key=lambda events: (wanted.score(events[0]), len(events)))[0]
    telling = _keys_for(("action",), best)
    return [key for key, (first, *_) in inner.items() if telling & first.keys() or first.keys() == best.keys()]


def _unwrap(outer: dict[str, Any], source: Source, wanted: Wanted) -> tuple[list[Any], list[str]]:
    """Return the events of a document such as `{"results": [...]}`, if it is one, and the arrays that are left."""
    if not (inner := _arrays(outer)):
        return [], []
    chosen = spelled(source.table or "", inner) or _event_arrays(inner, wanted)
    owner = {key: outer[key] for key in _keys_for(("user", "session"), outer) - inner.keys()}
    is_event = _keys_for(("action",), outer) - inner.keys()
    if is_event and max(wanted.score(inner[key][0]) for key in chosen) <= wanted.score(outer.keys() - inner.keys()):
        return [], []
    events = []
    for key in chosen:
        shared = owner | ({ARRAY_KEY: key} if len(chosen) > 1 else {})
        events += [shared | event if shared and isinstance(event, dict) else event for event in inner[key]]
    return events, sorted(inner.keys() - chosen)


def _document(lines: Lines, wanted: Wanted) -> tuple[Iterator[Batch], list[str]]:
    """Return the objects of an array, of an object that wraps one, or of several documents; and the arrays left."""
    values, left = _values(lines.source), list[str]()
    first = list(islice(values, 2))
    numbered = chain(first, values)
    if len(first) == 1 and isinstance(first[0][0], dict) and not first[0][2]:
        events, left = _unwrap(first[0][0], lines.source, wanted)
        if events:
            lines.part = lines.part._replace(unit="record")
            numbered = chain((event, number, True) for number, event in enumerate(events, 1))
    batches = iter(lambda: list(islice(numbered, BATCH)), [])
    return (_objects([v for v, _, _ in batch], [n for _, n, _ in batch], lines) for batch in batches), left


def read(source: Source, wanted: Wanted) -> Table:
    """Read JSON. Every record is searched for fields, so one that first appears late is found."""
    lines = Lines(source, Part(source.name, "json"))
    with source.open_text() as stream:
        start = stream.read(BLOCK)
    if "\0" in start[:2]:
        raise UnicodeError
    try:
        is_document = DOCUMENT.match(start if len(start) < BLOCK or "\n" not in start.lstrip() else f"{start}…")
        batches, left = _document(lines, wanted) if is_document else (_json_lines(lines), [])
        table = from_records(with_listed_events(batches, wanted), wanted, lines.part)
    except RecursionError:
        raise too_deep(source.name) from None
    if not len(table) and (faults := [skipped for skipped in lines.skipped if skipped.reason != "empty row"]):
        reason, part, numbers, _ = min(faults, key=lambda skipped: skipped.starts[0])
        raise InputError(f"{source.name} has no records. The first fault is on {part.unit} {numbers[0]}: {reason}.")
    if not len(table) and not start.strip():
        raise InputError(f"{source.name} is empty.")
    cautions = [f"Skipped the arrays {listed(left)} of {source.name}. Choose one with --table."] * bool(left)
    return replace(table, skipped=lines.skipped, cautions=cautions)
