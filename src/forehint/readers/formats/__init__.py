"""One module per file format. Each has `read(source, wanted) -> Table`, and is imported when it is needed."""

from __future__ import annotations

import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import PurePath

import pyarrow as pa

from forehint.core.errors import InputError
from forehint.readers.errors import AmbiguityError
from forehint.readers.names import Wanted, flat, listed
from forehint.readers.sources import SUFFIXES, ZIP, Source, Span
from forehint.readers.table import Table

READERS = {
    "csv": "delimited",
    "json": "json_records",
    "parquet": "parquet",
    "xlsx": "workbook",
    "sqlite": "sqlite",
    "xes": "xes",
    "ocel": "ocel",
    "access": "access",
    "delta": "delta",
    "bash": "shell:read_bash",
    "zsh": "shell:read_zsh",
    "fish": "shell:read_fish",
    "sessions": "sessions",
}
DIVISIBLE = ("csv", "parquet")
SAMPLED = ("csv", "json", "parquet", "sqlite", "delta")
"""Formats whose first rows can be read without the others."""

HEAD = 4096
SIGNATURES = {
    "parquet": rb"PAR1",
    "ocel": (
        rb'(?s)(?:\xef\xbb\xbf)?\s*(?:\{\s*"(?:ocel:|objectTypes"|eventTypes")'
        rb'|\{.*"relationships":\s*\[\s*\{\s*"objectId"'
        rb'|<.{0,500}<(?:object-types>|global scope="log">.*<(?:events|objects)>))'
    ),
    "sqlite": rb"SQLite format 3\0",
    "xlsx": re.escape(ZIP),
    "xes": rb"(?:\xef\xbb\xbf)?\s*<(?:\?xml|log|!)",
    "json": rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{\s*["}]',
    "zsh": rb"(?:\xef\xbb\xbf)?: *\d+:\d+;",
    "fish": rb"- cmd: ",
    "bash": rb"(?:\xef\xbb\xbf)?#\d{9,}\s*\n",
    "access": (
        rb"(?:\xef\xbb\xbf)?\s*#(?:(?:Software|Version|Fields): |separator \\x09)"
        rb'|(?:.*\n){0,3}\S+ [^"\n]{3,200} \[\d\d/\w{3}/\d{4}:[^\]]+\] "'
    ),
}
OVERRULING = {"csv": ("json", "access"), "json": ("ocel",)}
"""For an extension's format, the others that a file's start can show it to have."""
TABLE_LINES = rb"[^\n]{0,40}\d\d:\d\d:\d\d|(?:\S+ \S+\r?\n){30}"
"""A first line with a time, or nothing but pairs."""
SHELL_LINE = rb"(?m)^[ \d]*(?:cd|ls|git|sudo) | --?[a-z]"


def find_format(source: Source, wanted: Wanted) -> str:
    """Return a file's format: by its extension and its first bytes, else by the names that shells use."""
    named = SUFFIXES.get(source.suffix)
    head = b"" if named == "delta" else source.read(HEAD)
    shown = (name for name in (OVERRULING.get(named, ()) if named else SIGNATURES) if re.match(SIGNATURES[name], head))
    if found := next(shown, named):
        return "ocel" if found == "sqlite" and import_module(f"{__name__}.sqlite").is_ocel(source) else found
    stem = PurePath(source.name).name.lower()
    if re.search(r"zsh.?hist|zhistory|histfile", stem):
        return "zsh"
    if re.search(r"(?:ba|\b)sh.?history|^\.?history$", stem):
        return "bash"
    from forehint.readers.formats.dialect import is_table

    return "sessions" if source.suffix == ".txt" and not is_table(source, wanted) else "csv"


def read_source(source: Source, wanted: Wanted, name: str | None = None) -> Table:
    """Return the wanted columns of one file, in the format `name` or the one that it seems to have."""
    with _explaining(source):
        found = name or find_format(source, wanted)
        module, _, function = READERS[found].partition(":")
        table: Table = getattr(import_module(f"{__name__}.{module}"), function or "read")(source, wanted)
    if found == "sessions" and not name and re.search(SHELL_LINE, source.read(HEAD)):
        table.cautions.append(f"Each word of {source.name} is an action. If it is shell history, pass --format bash.")
    elif found == "sessions" and not name and re.match(TABLE_LINES, source.read(HEAD)):
        table.cautions.append(f"Each word of {source.name} is an action. If it is a table, save it as CSV.")
    if source.passed_over:
        table.cautions.append(f"Skipped {listed(source.passed_over)}. To read a file that is skipped, name it.")
    return table.numbered()


def reader_of(source: Source, name: str | None) -> Callable[[Wanted], Table]:
    """Return `read_source` for one file. If a look at its first rows takes a whole read, that one is kept."""
    whole: list[Table] = []

    def read(wanted: Wanted) -> Table:
        table = whole.pop() if whole else read_source(source, wanted, name)
        if wanted.is_sample and table.parts[0].format not in SAMPLED:
            whole.append(table)
        own = flat(table.roles.values())
        return replace(table, columns={n: column for n, column in table.columns.items() if n in wanted or n in own})

    return read


def find_spans(source: Source, wanted: Wanted, name: str | None = None) -> list[Span]:
    """Return the parts in which a file can be read; none if its format must be read whole."""
    with _explaining(source):
        name = name or find_format(source, wanted)
        return list(import_module(f"{__name__}.{READERS[name]}").spans(source, wanted)) if name in DIVISIBLE else []


@contextmanager
def _explaining(source: Source) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise AmbiguityError(
            f"{source.name} is not {source.encoding} text. Save it as UTF-8, or name its encoding: "
            "--encoding cp1252 and --encoding utf-16 are usual on Windows.",
            encoding="utf-16" if b"\0" in source.read(4) else "cp1252",
        ) from error
    except (OSError, EOFError, pa.ArrowException, zipfile.BadZipFile, zlib.error) as error:
        if isinstance(error, OSError) and error.errno:
            raise InputError(f"Cannot read {source.name}: {error.strerror}") from error
        raise InputError(f"{source.name} is cut off or damaged: {error}") from error
