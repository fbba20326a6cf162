"""The history files of bash, zsh and fish: a row for each command, with the columns `command` and perhaps `time`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from forehint.readers import arrays
from forehint.readers.formats.shell_syntax import command_lines
from forehint.readers.names import Wanted
from forehint.readers.sources import Source
from forehint.readers.table import Part, Table, chunked

BASH_TIME = re.compile(r"#\d{9,11}\s*")
NUMBERED = re.compile(r" *\d+[* ] ")
"""Starts each line that the command `history` prints."""
ZSH_TIME = re.compile(r": *(\d+):-?\d+;")
ZSH_ESCAPE = re.compile(rb"\x83(.)", re.DOTALL)
"""zsh writes some bytes as 0x83, then the byte XOR 0x20."""


class Entry(NamedTuple):
    """A command of one or more lines."""

    line: int
    time: str | None
    lines: list[str]


def _lines(data: bytes, source: Source) -> Iterator[tuple[int, str]]:
    # A history holds whatever was pasted into the terminal, so one bad byte must not refuse it.
    text = data.decode(source.encoding, errors="replace").replace("\r\n", "\n").replace("\ufeff", "")
    return enumerate(text.removesuffix("\n").split("\n") if text else [], 1)


def _table(entries: list[Entry], source: Source, shell: str) -> Table:
    cells: dict[str, list[str | None]] = {"command": ["\n".join(entry.lines) for entry in entries]}
    if any(entry.time for entry in entries):
        cells["time"] = [entry.time for entry in entries]
    columns = {name: chunked([arrays.text_array(values)]) for name, values in cells.items()}
    lines = np.array([entry.line for entry in entries], np.int32)
    return Table(list(columns), columns, lines, [Part(source.name, shell)])


def read_bash(source: Source, wanted: Wanted) -> Table:
    """Read bash's history. After a timestamp, a command goes on for as long as it is incomplete.

    The lines that follow it are commands too, which a shell that keeps no times has added.
    """
    lines = [line for _, line in _lines(source.read(), source)]
    if all(map(NUMBERED.match, lines)):
        lines = [NUMBERED.sub("", line, 1) for line in lines]
    stamps = [at for at, line in enumerate(lines) if BASH_TIME.fullmatch(line)]
    entries: list[Entry] = []
    for stamp, end in pairwise([-1, *stamps, len(lines)]):
        untimed = stamp + 1
        if stamp >= 0:
            untimed += command_lines(lines[untimed:end])
            entries.append(Entry(stamp + 1, lines[stamp][1:].rstrip(), lines[stamp + 1 : untimed]))
        for at in range(untimed, end):
            if at and lines[at - 1].endswith("\\"):
                entries[-1].lines.append(lines[at])
            else:
                entries.append(Entry(at + 1, None, [lines[at]]))
    return _table(entries, source, "bash")


def read_zsh(source: Source, wanted: Wanted) -> Table:
    """Read zsh's history, plain or extended. A backslash ends each line of a command but its last."""
    entries: list[Entry] = []
    for number, line in _lines(ZSH_ESCAPE.sub(lambda found: bytes([found[1][0] ^ 0x20]), source.read()), source):
        if entries and (lines := entries[-1].lines)[-1].endswith("\\"):
            lines[-1:] = [lines[-1][:-1], line]
        elif stamp := ZSH_TIME.match(line):
            entries.append(Entry(number, stamp[1], [line[stamp.end() :]]))
        else:
            entries.append(Entry(number, None, [line]))
    return _table(entries, source, "zsh")


def read_fish(source: Source, wanted: Wanted) -> Table:
    """Read fish's history, in which a command is one line with its backslashes and line breaks escaped."""
    entries: list[Entry] = []
    for number, line in _lines(source.read(), source):
        if line.startswith("- cmd: "):
            command = re.sub(r"\\([n\\])", lambda found: found[1].replace("n", "\n"), line.removeprefix("- cmd: "))
            entries.append(Entry(number, None, [command]))
        elif entries and line.startswith("  when: "):
            entries[-1] = entries[-1]._replace(time=line.removeprefix("  when: "))
    return _table(entries, source, "fish")
