"""The ways in: from files or a frame to a table, and to a log."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, islice
from typing import Any, Never

import numpy as np
import pyarrow as pa

from forehint.core.errors import InputError
from forehint.core.log import GROUPS, Log
from forehint.core.values import IDLE_SECONDS, Time
from forehint.readers.account import Account
from forehint.readers.build import extract_events
from forehint.readers.errors import ReadingWarning
from forehint.readers.formats import reader_of
from forehint.readers.formats.frames import in_memory, is_frame, read_frame
from forehint.readers.names import MOST_COLUMNS, Wanted, flat, has_any, listed, only, spelled
from forehint.readers.options import EVERY_COLUMN, KEYWORDS, ROLES, Columns, Options, Values, Where
from forehint.readers.ordering import arrange
from forehint.readers.planning import make_plan
from forehint.readers.profiles import SAMPLE_ROWS
from forehint.readers.roles import Assignment, find_convention, likeliest
from forehint.readers.sources import find_sources
from forehint.readers.table import Table, stack

SAMPLED_FILES = 20
"""Files whose first rows are looked at."""


def alignments(tables: Sequence[Table]) -> list[dict[str, str]]:
    """Return, for each table, the names that earlier tables have for its columns, as `User ID` for `user`."""
    known: dict[str, None] = {}
    aligned = []
    for table in tables:
        own, earlier = list(table.columns), list(known)
        pairs = [([name], spelled(name, earlier)) for name in own]
        if earlier and not known.keys() >= set(own):
            convention = find_convention(table.names)
            pairs += [(likeliest(role, own, convention), likeliest(role, earlier, convention)) for role in ROLES]
        renamed: dict[str, str] = {}
        for new, old in pairs:
            if len(new) == len(old) == 1 and new[0] not in known and old[0] not in [*own, *renamed.values()]:
                renamed.setdefault(new[0], old[0])
        aligned.append(renamed)
        known |= dict.fromkeys(renamed.get(name, name) for name in own)
    return aligned


def stack_aligned(tables: Sequence[Table]) -> Table:
    """Return the rows of several tables, under the column names of the first that has each."""
    starts = accumulate((table.rows_read for table in tables), initial=0)
    return stack(list(map(Table.after, map(Table.rename, tables, alignments(tables)), starts)))


def _shortlist(head: Table, options: Options, wanted: Wanted) -> Wanted:
    """Return `wanted` with the columns that the first rows of a source show to be worth loading."""
    absent: dict[str, Any] = {  # a field that the user named may first appear further on
        role: None
        for role in (*ROLES, *GROUPS)
        if not any(all(spelled(name, head.columns) for name in names) for names in options.named(role) or [])
    }
    absent |= {"details": EVERY_COLUMN} if options.takes_every_column else {}
    found = Assignment(head, replace(options, **absent))
    chosen = {role: [*found.roles.get(role, []), *found.rivals.get(role, [])] for role in found.roles | found.rivals}
    times = [part for name in chosen.pop("time", []) for part in (name, *name.split(","))]
    numbers = flat(chosen.pop(role, []) for role in ("order", "cost", "measures"))
    # In the first rows of a sorted file, even the user or the action may not vary.
    named = [name for name in head.names[:MOST_COLUMNS] if has_any(name, "action", "user", "session", "case")]
    first = islice(found.sample.profiles.values(), 2)
    named += [column.name for column in first if column.distinct == 1 and column.shape != "words"]
    labels = [*flat(chosen.values()), *found.also_useful, *named]
    labels += [] if found.roles.get("action") or found.roles.get("measures") else found.last_resorts()
    return wanted.plus(labels + times * ("%" in (options.time_format or "")), numbers, times)


def wanted_from(reads: Iterable[Callable[[Wanted], Table]], options: Options) -> Wanted:
    """Return the columns that could get a role: by their names, or by their values in the first rows of a source."""
    wanted, heads = options.wanted(), []
    for read in islice(reads, SAMPLED_FILES):
        heads.append(read(replace(wanted, others=True, rows=SAMPLE_ROWS)))
        if sum(map(len, heads)) >= SAMPLE_ROWS:
            break
    if not heads or all(name in wanted for head in heads for name in head.names):
        return wanted
    return _shortlist(stack_aligned(heads), options, wanted)


def load_table(source: Any, options: Options, wanted: Wanted | None = None) -> Table:
    """Load the rows of files or frames, with the columns that could get a role.

    Args:
        source: Anything that `read_log` takes.
        options: What the user has said.
        wanted: The columns to load. By default, a look at the first rows shows which are worth it.

    Returns:
        One table, in the order of the files and of their rows.

    Examples:
        >>> list(load_table({"event": ["open"], "note": ["first"]}, Options()).columns)
        ['event']
    """
    places = source if isinstance(source, list | tuple) and not is_frame(source) else [source]
    reads: list[Callable[[Wanted], Table]]
    if places and all(map(is_frame, places)):
        reads = [partial(read_frame, in_memory(frame)) for frame in places]
    else:
        reads = [reader_of(file, options.format) for file in find_sources(places, options.encoding, options.table)]
    wanted = wanted or wanted_from(reads, options)
    return stack_aligned([read(wanted) for read in reads])


def read_log(
    source: Any,
    *,
    action: Columns = None,
    state: Columns = None,
    next_state: Columns = None,
    user: Columns = None,
    session: Columns = None,
    time: Columns = None,
    goal: Columns = None,
    cost: Columns = None,
    details: Columns = None,
    context: Columns = None,
    args: Columns = None,
    measures: Columns = None,
    time_format: str | None = None,
    decimal: str | None = None,
    group_urls: bool = False,
    whole_lines: bool = False,
    format: str | None = None,
    encoding: str = "utf-8",
    table: str | None = None,
    where: Where = None,
    since: Time | str | None = None,
    until: Time | str | None = None,
    exclude: Values | None = None,
    idle: float = IDLE_SECONDS / 60,
    **unknown: Never,
) -> Log:
    """Read an event log from files or a data frame.

    A role takes the name of a column, or several names, whose values are joined. A role that is not named is sought
    among the other columns, and `""` leaves it out. Only an action, or measures, is required.

    Args:
        source: A path, folder or pattern, a list of those, `-` for standard input, an open file, a pandas, Polars or
            Arrow frame, a dict of columns, or a list of dicts.
        action: What was done.
        state: What was visible before the action.
        next_state: What was visible after it.
        user: Who did it.
        session: The visit or case.
        time: When. Two columns are a date and a time of day.
        goal: What the person meant to reach.
        cost: The effort of the action.
        details: Facts recorded with the action, which inform later predictions only. `"*"` takes every column that
            has no other role, apart from ids, times, counters and text that does not repeat.
        context: Facts that were visible before the action.
        args: The action's arguments.
        measures: Continuous variables.
        time_format: `day-first`, `month-first`, a unit such as `ms`, or a pattern for `strptime`, where the times
            leave it open.
        decimal: The decimal mark, where numbers such as 1,234 leave it open.
        group_urls: Drop the query of each URL, and fold the ids in its path.
        whole_lines: In shell history, take the whole line as the action.
        format: The files' format, such as `csv` or `bash`, if neither their names nor their content tell it.
        encoding: The encoding of text files.
        table: The sheet of a workbook, the table of a database, or the object type of an OCEL log.
        where: Keep only the rows that have these values, as in `{"country": ["PT", "ES"]}` or `"country=PT"`.
        since: Keep only the events at or after this time.
        until: Keep only those before this time.
        exclude: An action to leave out, or several.
        idle: The minutes without an event that end a session, for events that have none.

    Returns:
        The events in time order. The log's `account` says which columns were taken and why any row was dropped, and
        its `rows` say where each event stands in the source.

    Warns:
        ReadingWarning: For each of the account's `cautions`, such as a role that was guessed.

    Examples:
        >>> log = read_log([{"Event": "open", "ts": 1700000060}, {"Event": "login", "ts": 1700000000}])
        >>> log.actions.to_list(), log.rows.tolist()
        (['login', 'open'], [1, 0])
    """
    options = Options.of({name: value for name, value in locals().items() if name in KEYWORDS} | unknown)
    rows = load_table(source, options)
    events = extract_events(rows, make_plan(rows, options))
    del rows  # its text is larger than the log, and sorting needs the room
    pa.default_memory_pool().release_unused()
    announce(events.log.account, events.log.column("action").labels)
    return arrange(events)


def announce(account: Account, actions: Sequence[str] = ()) -> None:
    """Warn the caller of `read_log` of each caution about a whole log, some of whose `actions` may be given."""
    if account.plan.options.excluded and "filtered by --exclude" not in account.reasons:
        some = f" Some actions are {listed(actions[:8])}." if actions else ""
        account.cautions.append(f"--exclude left out nothing.{some}")
    for caution in account.cautions:
        warnings.warn(caution, ReadingWarning, stacklevel=3)


def read_table(source: Any, columns: Sequence[str], **options: Any) -> Table:
    """Read some columns of any source that `read_log` takes. Those that exist get the names given here.

    Args:
        source: Anything that `read_log` takes.
        columns: The names to seek, in any spelling.
        **options: `format`, `encoding` and `table`, as for `read_log`.

    Returns:
        The rows that are not empty. A malformed one is an error.

    Examples:
        >>> read_table({"Next State": ["b"]}, ["next_state"]).labels("next_state").to_list()
        ['b']
    """
    table = load_table(source, Options.of(options), Wanted().plus(columns))
    for reason, part, lines, _ in table.skipped:
        if reason != "empty row":
            raise InputError(f"{part.name}, {part.unit} {lines[0]}: {reason}.")
    found = {only(spelled(name, table.columns), name, "Remove all but one."): name for name in columns}
    table = table.rename({old: new for old, new in found.items() if old is not None})
    rows = np.arange(len(table))
    return table.take(np.delete(rows, empty)) if len(empty := table.empty(rows)) else table
