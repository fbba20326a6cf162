"""The access logs of web servers: the common and combined formats of Apache and nginx, and the W3C format of IIS.

Zeek's logs name their fields as IIS does. Caddy writes JSON Lines, which need no reader of their own.
"""

from __future__ import annotations

import re
from dataclasses import replace
from urllib.parse import quote

from apachelogs import COMMON
from apachelogs.directives import format2regex

from forehint.core.errors import InputError
from forehint.readers.formats.lines import Lines
from forehint.readers.names import Wanted
from forehint.readers.sources import Source
from forehint.readers.table import Part, Table, stack, text_table

# The library's own parser is ten times slower than its patterns, as it builds an object and a date for each line.
ENTRY = re.compile(format2regex(COMMON)[1] + "(?: |$)")
HEADERS = re.compile(format2regex('"%{Referer}i" "%{User-Agent}i"')[1] + "(?: |$)")
START = re.compile(r'(?:(\S+) (?=[\d.]{7,15} |[0-9a-f]*:[0-9a-f:.]+ ))?\S+ [^"]{3,200} \[[^\]]{20,40}\] "')
"""What stands before the request, perhaps led by a virtual host. It keeps the library's pattern from other text."""
FORWARDED = re.compile(r'"([\d.]{7,15}|[0-9a-f]*:[0-9a-f:.]+)[,"]')
"""The visitor's own address, which nginx's default format adds behind a proxy."""
NAMES = ("address", "remote_user", "time", "method", "path", "status", "referrer", "user_agent", "host")
W3C_NAMES = {
    **{"c-ip": "address", "cs-username": "remote_user", "cs-method": "method", "cs-uri-stem": "path"},
    **{"cs-uri": "path", "sc-status": "status", "cs(referer)": "referrer", "cs(user-agent)": "user_agent"},
    "uid": "connection",  # in Zeek's logs, where it is no user
}


def _entry(line: str) -> tuple[str | None, ...] | None:
    """Return the values of `NAMES`, or None for a line in another format."""
    # With percent signs for escapes, no text can match the library's pattern in two ways, which would take very long.
    line = line.replace("\\x", "%").lstrip("\0")
    line = line if line.isascii() else re.sub(r"[^\0-~]+", lambda found: quote(found[0]), line)
    if not (start := START.match(line)) or not (entry := ENTRY.match(line, start.end(1) + 1)):
        return None
    address, _, user, time, request, status, _ = entry.groups()
    referrer = agent = None
    if headers := HEADERS.match(line, entry.end()):
        referrer, agent = headers.groups()
        address = forwarded[1] if (forwarded := FORWARDED.match(line, headers.end())) else address
    method, path, *_ = f"{request} ".split(" ")
    return address, user, time[1:-1], method, path if "/" in path else None, status, referrer, agent, start[1]


def read(source: Source, wanted: Wanted) -> Table:
    """Read a row for each request. In the W3C format, each line `#Fields:` names the columns of those below it."""
    lines = Lines(source, part := Part(source.name, "access"), "replace")
    tables, fields = [], list[str]()
    for block, numbers in lines:
        groups: list[tuple[list[str], dict[int, tuple[str | None, ...]]]] = [(fields, {})]
        broken = []
        for number, line in zip(numbers.tolist(), block.to_pylist(), strict=True):
            if line.startswith(("#Fields:", "#fields\t")):
                fields = [W3C_NAMES.get(name.lower(), name) for name in line.split()[1:]]
                groups.append((fields, {}))
            elif not line.startswith("#"):
                row = tuple(line.split("\t" if "\t" in line else None)) if fields else _entry(line)
                if row and len(row) == len(fields or NAMES):
                    groups[-1][1][number] = row
                else:
                    broken.append(number)
        lines.skip("not a request", broken)
        for names, rows in (group for group in groups if group[1]):
            columns = zip(names or NAMES, zip(*rows.values(), strict=True), strict=True)
            tables.append(text_table(dict(columns), list(rows), part).coded())
    if not tables:
        raise InputError(f"{source.name} has no request in the common, combined or W3C format.")
    table = stack(tables)
    return replace(
        table, parts=[part], skipped=lines.skipped, roles={"action": ["path"]} if "path" in table.names else {}
    )
