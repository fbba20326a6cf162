"""Nested fields become columns named by their dotted path, whether they are objects, structs or JSON in a string."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forehint.core.errors import InputError
from forehint.readers import arrays
from forehint.readers.names import Wanted, has_word, is_usual, normal, usual_rank
from forehint.readers.table import MAX_DEPTH, Part, Table, chunked, stack

BATCH = 8192
"""Records held as Python objects at a time."""

SAMPLED_BATCHES = 16
"""A sample ends after so many, however few records they hold."""
MAX_FIELDS = 1000
"""Fields under `details` and its like that are read from a batch."""
RARE, DEEPEST = 0.05, 4
"""A field that fewer records have, or that is nested deeper, is read only for its name."""

Batch = tuple[list[dict[Any, Any]], Sequence[int]]
"""Records, and the line of each."""

DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False)
"""Keeps numbers as they are typed, so that a long id loses no digit."""

STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
NOT_BRACKETS = bytes(set(range(256)) - set(b"[{]}"))


def check_depth(text: str, place: str) -> None:
    """Refuse JSON that is nested too deeply to parse safely."""

    def depth(text: str) -> int:
        steps = np.frombuffer(text.encode(errors="replace").translate(STEPS, NOT_BRACKETS), np.int8)
        return int(np.cumsum(steps).max(initial=0))

    if depth(text) > MAX_DEPTH and depth(STRING.sub("", text)) > MAX_DEPTH:
        raise too_deep(place)


def too_deep(place: str) -> InputError:
    """Return the refusal of too much nesting."""
    return InputError(f"{place} is nested more than {MAX_DEPTH} levels deep.")


def _as_object(value: Any) -> dict[str, Any] | None:
    """Return the fields of an object, of an object in a string, or of a list of keys and values as in GA4."""
    if isinstance(value, dict):
        return value
    if isinstance(value, str) and value.startswith(("{", "[{")):
        try:
            return _as_object(DECODER.decode(value))
        except ValueError:
            return None
        except RecursionError:
            raise too_deep("A field") from None
    if not isinstance(value, list):
        return None
    fields = {}
    for item in value:
        if isinstance(item, tuple) and len(item) == 2:  # an entry of an Arrow map
            fields[item[0]] = item[1]
        elif isinstance(item, dict) and isinstance(item.get("key"), str):
            typed = item.get("value")  # GA4 fills one of string_value, int_value, float_value and double_value
            fields[item["key"]] = (
                next((v for v in typed.values() if v is not None), None) if type(typed) is dict else typed
            )
    return fields if fields or not value else None


def _fields(name: str, values: list[Any], wanted: Wanted) -> Iterator[tuple[str, pa.Array | None]]:
    """Yield the column `name` and those nested in it. An unwanted one comes without values."""
    kinds = set(map(type, values))
    is_plain = kinds <= {str, type(None)} and "{" not in "".join(filter(None, values))
    if dict in kinds or (wanted.is_parent(name) and not is_plain):
        objects = [_as_object(value) for value in values]
        if wanted.is_label(name) or normal(name).startswith(wanted.groups):  # a label that looks like JSON stays one
            objects = [
                None if isinstance(value, str) and not wanted.score(f"{name}.{key}" for key in found or ()) else found
                for value, found in zip(values, objects, strict=True)
            ]
        if objects.count(None) < len(objects):
            if name.count(".") > MAX_DEPTH:
                raise too_deep("A field")
            yield from flatten([found or {} for found in objects], wanted, f"{name}.")
            values = [value if found is None else None for value, found in zip(values, objects, strict=True)]
        if not any(value is not None and value != "" for value in values):
            yield from [(name, None)] * (objects.count(None) == len(objects))
            return
    yield name, arrays.text_array(values) if name in wanted else None


def flatten(records: Sequence[dict[Any, Any]], wanted: Wanted, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the name of every field that any record has, with its values as text if it is wanted."""
    for key, count in Counter(chain.from_iterable(records)).items():
        name = f"{prefix}{key}".strip()
        if wanted.by_name(name) or (wanted.others and count > RARE * len(records) and name.count(".") < DEEPEST):
            yield from _fields(name, [record.get(key) for record in records], wanted)
        else:
            yield name, None


def _table(fields: Iterable[tuple[str, pa.Array | None]], lines: Any, wanted: Wanted, part: Part) -> Table:
    found: dict[str, pa.Array | None] = {}
    loaded = 0
    for name, array in fields:
        if array is not None and normal(name).startswith(wanted.groups) and (loaded := loaded + 1) > MAX_FIELDS:
            raise InputError(f"{part.name} has more than {MAX_FIELDS:,} details, arguments and measures.")
        # {"a.b": 1} and {"a": {"b": 2}} are the same field.
        found[name] = array if found.get(name) is None else pc.coalesce(*_blank_as_null(found[name], array))
    columns = {name: chunked([array]) for name, array in found.items() if array is not None}
    return Table(list(found), columns, np.asarray(lines, np.int32), [part])


def _blank_as_null(*texts: pa.Array | None) -> list[pa.Array]:
    return [arrays.as_text(arrays.dictionary_array(*arrays.encode([text]))) for text in texts if text is not None]


def find_event_list(keys: Collection[str], lists: Mapping[str, Collection[str]]) -> str | None:
    """Return which of a record's lists, given with the keys of their items, holds its events; None if it is one."""
    if any(usual_rank("action", key) in range(3) and key not in lists for key in keys):
        return None
    # Beside a type and a time of the record's own, a list of plain values only refers to other events.
    is_typed = "type" in map(normal, keys) and any(is_usual(key, "time") for key in keys)
    for key, inner in lists.items():
        is_named = has_word("action", key) and (inner or not is_typed)
        if is_named or any(has_word("action", name) or has_word("time", name) for name in inner):
            return key
    return None


def with_listed_events(batches: Iterable[Batch], wanted: Wanted) -> Iterator[Batch]:
    """Yield the batches with a record for each event, where records such as sessions hold lists of events."""
    key = None
    for number, (records, lines) in enumerate(batches):
        if not number:
            first = [(str(name), value) for record in records[:100] for name, value in record.items()]
            lists = {
                n: list(map(str, v[0])) if isinstance(v[0], dict) else [] for n, v in first if type(v) is list and v
            }
            key = find_event_list({name for name, _ in first}, lists)
        if key is None:
            yield records, lines
            continue
        events, own_lines, by_path = [], [], wanted.by_name(key)
        for record, line in zip(records, lines, strict=True):
            shared, items = {name: value for name, value in record.items() if name != key}, record.get(key)
            for item in items if isinstance(items, list) and items else [items]:
                fields = item if isinstance(item, dict) else {key: item}
                events.append(shared | fields | ({key: item} if by_path else {}))
                own_lines.append(line)
        yield events, own_lines


def from_records(batches: Iterable[Batch], wanted: Wanted, part: Part) -> Table:
    """Return the table of batches of records, each with its line numbers."""
    tables: list[Table] = []
    for records, lines in batches:
        tables.append(_table(flatten(records, wanted), lines, wanted, part))
        if wanted.is_sample and (sum(map(len, tables)) >= wanted.rows or len(tables) >= SAMPLED_BATCHES):
            break
    return replace(stack(tables or [_table([], [], wanted, part)]), parts=[part])


def _may_nest(column: pa.ChunkedArray) -> bool:
    if pa.types.is_primitive(column.type):  # numbers and times, which are slow to spell out
        return False
    if pa.types.is_nested(column.type):
        return True
    return any(arrays.matches(chunk, r'^\[?\{\s*"').any() for chunk in column.chunks)


def unnest(table: Table, wanted: Wanted) -> Table:
    """Return a table in which each column that holds objects is replaced by their fields."""
    names: list[str] = []
    columns: dict[str, pa.ChunkedArray] = {}
    for name in table.names:
        column = table.columns.get(name)
        if column is not None and pa.types.is_struct(column.type):
            inner = {f"{name}.{f.name}": child for f, child in zip(column.type, column.flatten(), strict=True)}
            loaded = {path: child for path, child in inner.items() if wanted.needs(path)}
            found = unnest(replace(table, names=list(inner), columns=loaded), wanted)
        elif column is not None and wanted.is_parent(name) and _may_nest(column):
            batches = (
                ([{name: value} for value in column[at : at + BATCH].to_pylist()], table.lines[at : at + BATCH])
                for at in range(0, len(column), BATCH)
            )
            found = from_records(batches, replace(wanted, rows=Wanted.rows), table.parts[0])  # type: ignore[arg-type]
        else:
            found = replace(
                table, names=[name], columns={name: column} if column is not None and name in wanted else {}
            )
        names += found.names
        columns |= found.columns
    return replace(table, names=list(dict.fromkeys(names)), columns=columns)
