"""Turns a table into a log under a plan, and records each row that it drops."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from forehint.core.errors import InputError
from forehint.core.labels import MISSING
from forehint.core.log import LABEL_ROLES, Column, Log
from forehint.readers import arrays, web
from forehint.readers.account import Account, Note, tally
from forehint.readers.errors import AmbiguityError
from forehint.readers.formats.shell_syntax import command_name
from forehint.readers.labels import combinations, group_url, join, map_labels, marked, overlay, page_of
from forehint.readers.masking import MASK
from forehint.readers.names import flat, listed, normal
from forehint.readers.ordering import Unordered, arrange
from forehint.readers.plan import Plan, session_ids
from forehint.readers.table import Table
from forehint.readers.times import UNREADABLE, parse_times
from forehint.readers.users import UNKNOWN, Links, named_users, resolved_users

if TYPE_CHECKING:
    from numpy.typing import NDArray

AGENTS = ("claude-code", "codex", "copilot", "opencode", "pi")
"""The authors that atuin takes for coding agents, where a row does not state its author's kind."""

TOTAL = re.compile(r"(?:grand )?totals?:?|sum", re.IGNORECASE)


class Builder:
    """Holds a table's parsed columns while rows are dropped from it."""

    def __init__(self, table: Table, plan: Plan, aliases: dict[str, str] | None) -> None:
        self.plan, self.roles = plan, plan.roles
        used = {
            *flat(self.roles.values()),
            *flat(map(list, plan.aliases)),
            *plan.conditions,
            *(plan.no_session or ())[:1],
        }
        if missing := sorted(used - table.columns.keys()):
            raise InputError(f"{table.parts[0].name} lacks the columns {listed(missing)}.")
        self.table = table = replace(table, columns={n: c for n, c in table.columns.items() if n in used})
        self.keep = np.ones(len(table), bool)
        self.skipped = list(table.skipped)
        self.masked: list[NDArray[np.int64]] = []
        """For each column with masked labels, their rows."""
        self.time = self._times() if "time" in self.roles else None
        roles = [role for role in (*LABEL_ROLES, "event_id", *["page"] * plan.has_pages) if role in self.roles]
        self.labels = dict(zip(roles, arrays.in_parallel(self._role, roles), strict=True))
        self.aliases = Links.of(table, plan).resolve(plan) if aliases is None else aliases
        self.own_action = self.labels.get("action")
        """The actions before page views were named by their pages."""
        if plan.has_pages:
            views = [marked(column, web.is_page_view) for column in (self.labels["action"], *self._kinds())]
            views += [self.labels["action"].codes == MISSING] * plan.blanks_are_views
            self.labels["action"] = overlay(self.labels["action"], self.labels["page"], np.any(views, axis=0))

    def _kinds(self) -> list[Column]:
        return [self.table.labels(name, mask=False) for name in self.roles.get("kind", [])]

    def _times(self) -> NDArray[np.float64]:
        column = self.table.times(self.roles["time"])
        time = parse_times(column, self.plan.time_format, self.table.where)
        unreadable = np.flatnonzero(time == UNREADABLE)
        if len(unreadable) and len(unreadable) > np.isfinite(time).sum():
            row = int(unreadable[0])
            raise AmbiguityError(
                f"{self.table.where(row)}: {str(column[row])[:60]!r} in column {listed(self.roles['time'])} is not a "
                "time. Give its pattern with --time-format, name another column with --time, or pass --time ''.",
                time="",
            )
        return time

    def _column(self, name: str, role: str) -> Column:
        column = self.table.labels(name)
        if role == "page" or (role == "action" and self.plan.requests):
            column = map_labels(column, page_of)
        if role == "page" or self.plan.options.group_urls:
            column = map_labels(column, _grouped_page if role == "page" else group_url)
        if role == "action" and self.plan.command_names:
            column = map_labels(column, command_name)
        if (has_mask := marked(column, lambda label: MASK in label)).any():
            typed = arrays.column_matches(self.table.columns[name], re.escape(MASK))
            self.masked.append(np.flatnonzero(has_mask & ~typed))
        return column

    def _role(self, role: str) -> Column:
        """Return a role's labels. Ids are never masked or grouped, as that would merge them."""
        if role in ("user", "session"):
            return (named_users if role == "user" else session_ids)(self.table, self.plan)
        if role == "event_id":
            return self.table.labels(self.roles[role][0], mask=False)
        columns = [self._column(name, role) for name in self.roles[role]]
        if role == "page":
            return reduce(lambda first, second: overlay(first, second, first.codes == MISSING), columns)
        return join(columns)

    def _drop(self, reason: str, rows: NDArray[np.int64]) -> None:
        rows = rows[self.keep[rows]]
        self.keep[rows] = False
        self.skipped += self.table.skip(reason, rows)

    def _headers(self) -> NDArray[np.int64]:
        """Return the rows that repeat the header, as where files were joined end to end."""
        named = [(self.labels[role], self.roles[role]) for role in self.labels if len(self.roles[role]) == 1]
        named *= not self.table.names[0].isdecimal()  # a file with no header
        header = set(self.table.names)
        if not named or len(named) + (self.time is not None) < 2 or any(header.isdisjoint(c.labels) for c, _ in named):
            return np.zeros(0, np.int64)
        is_name = np.all([marked(c, header.__contains__) for c, _ in named], axis=0)
        rows = np.flatnonzero(is_name if self.time is None else is_name & (self.time == UNREADABLE))
        for row in rows.tolist():
            cells = [column[row] for column, _ in named]
            if cells != [names[0] for _, names in named] and len(set(cells)) == len(cells):
                raise InputError(
                    f"{self.table.where(row)} is a second header, with the columns in another order. "
                    "Pass the parts as separate files."
                )
        return rows[[all(column[row] == names[0] for column, names in named) for row in rows.tolist()]]

    def _totals(self) -> NDArray[np.int64]:
        """Return the last row if it says "Total" and has no other label or time."""
        last = np.array([len(self.keep) - 1 - self.keep[::-1].argmax()] if self.keep.any() else [], np.int64)
        if not len(last) or (self.time is not None and np.isfinite(self.time[last[0]])):
            return last[:0]
        labels = [label for column in self.labels.values() if (label := column[last[0]])]
        has_others = len(self.labels) + (self.time is not None) > 1
        return last if has_others and len(labels) == 1 and TOTAL.fullmatch(labels[0]) else last[:0]

    def _repeats(self, ids: Column) -> NDArray[np.int64]:
        """Return the rows that have the id, action, user and time of an earlier row."""
        repeated = np.append(np.bincount(ids.codes[ids.codes >= 0]) > 1, False)
        rows = np.flatnonzero(self.keep & repeated[ids.codes])
        columns = [column.take(rows) for column in (ids, *map(self.labels.get, ("action", "user"))) if column]
        if self.time is not None:
            columns.append(Column.of(map(repr, self.time[rows].tolist())))
        return np.delete(rows, combinations(columns)[0]) if len(rows) else rows

    def drop_rows(self) -> None:
        """Drop each row that is no event, under the first reason that fits."""
        action = self.labels.get("action")
        if action is None:
            blank = self.table.empty(np.arange(len(self.table)))
        else:
            blank = np.flatnonzero(action.codes == MISSING)
        if action is None or len(self.table.columns) > 1 or len(self.table.names) == 1:
            self._drop("empty row", self.table.empty(blank))
        self._drop("totals row", self._totals())
        self._drop("no action", blank)
        self._drop("repeated header", self._headers())
        if self.time is not None:
            self._drop("unreadable time", np.flatnonzero(self.time == UNREADABLE))
        for name in self.roles.get("deleted", []):
            self._drop("deleted", np.flatnonzero(self.table.labels(name, mask=False).codes != MISSING))
        if "author" in self.roles:
            self._drop("coding agent", self._by_agents())
        if "event_id" in self.labels:
            self._drop("duplicate", self._repeats(self.labels.pop("event_id")))
        if self.plan.requests:
            for name in self.roles.get("agent", []):
                self._drop("crawler", np.flatnonzero(marked(self.table.labels(name, mask=False), web.is_crawler)))
            self._drop("asset", np.flatnonzero(marked(self.labels["action"], web.is_asset)))

    def _by_agents(self) -> NDArray[np.int64]:
        """Return the rows that atuin hides as a coding agent's. A person may have an agent's name, such as `pi`."""
        cells = {name: self.table.labels(name, mask=False).to_list() for name in self.roles["author"]}
        rows = zip(
            *(cells.get(n, [None] * len(self.table)) for n in ("author", "author_kind", "hostname")), strict=True
        )
        return np.flatnonzero(
            [kind == "2" if kind else who in AGENTS and not str(host).endswith(f":{who}") for who, kind, host in rows]
        )

    def filter_rows(self) -> None:
        """Drop the events that the user has not chosen."""
        options = self.plan.options
        for name, values in self.plan.conditions.items():
            column = self.table.labels(name, mask=False)
            is_chosen = marked(column, set(values).__contains__) | ((column.codes == MISSING) & ("" in values))
            self._drop("filtered by --where", np.flatnonzero(~is_chosen))
        if self.time is not None:
            since, until = options.period
            if options.since is not None:
                self._drop("filtered by --since", np.flatnonzero(~(self.time >= since)))
            if options.until is not None:
                self._drop("filtered by --until", np.flatnonzero(~(self.time < until)))
        for actions in (self.labels.get("action"), self.own_action) if options.excluded else ():
            if actions is not None:
                self._drop("filtered by --exclude", np.flatnonzero(marked(actions, set(options.excluded).__contains__)))

    def account(self, named: Column | None) -> Account:
        """Return what became of the rows and columns. `named` holds the users that rows name themselves."""
        table, counts, anonymous = self.table, Counter[Note](), 0
        if named is not None and (self.aliases or named.codes.min(initial=0) < 0):
            nameless = self.keep & (named.codes == MISSING)
            anonymous, unknown = (
                int(nameless.sum()),
                int((nameless & marked(self.labels["user"], UNKNOWN.__eq__)).sum()),
            )
            stand_in = listed(self.roles["device"]) if "device" in self.roles else "the log's only user"
            counts[Note("For", "event", f" with no user, {stand_in} stands in.")] = anonymous - unknown
            counts[Note("Kept", "event", f" with no user, as private to the one user {UNKNOWN!r}.")] = unknown
            renamed = int((self.keep & marked(named, self.aliases.__contains__)).sum())
            counts[Note("For", "event", ", the user is another id of the same person.")] = renamed
        masked = sum(int(self.keep[rows].sum()) for rows in self.masked)
        counts[Note("Masked a password or token in", "label", f", as {MASK}.")] = masked
        return Account(
            files=list(dict.fromkeys(part.name for part in table.parts)),
            format=table.parts[0].format,
            events=int(self.keep.sum()),
            drops=tally(self.skipped),
            roles=self.roles,
            unused=[name for name in table.names if name not in table.columns],
            choices=[*table.notes, *self.plan.notes],
            counts=+counts,
            plan=self.plan,
            without_user=anonymous,
            masked=masked,
            cautions=[*table.cautions, *self.plan.cautions],
        )

    def events(self) -> Unordered:
        """Return the rows that are kept, in file order."""
        rows = None if self.keep.all() else np.flatnonzero(self.keep)
        numeric = [name for role in ("cost", "measures", "order") for name in self.roles.get(role, [])]
        table = self.table if rows is None or not numeric else self.table.take(rows)
        numbers = {name: table.numbers(name, self.plan.options.decimal) for name in numeric}

        def kept(column: Column) -> Column:
            return column if rows is None else column.take(rows)

        if (named := self.labels.get("user")) is not None:
            self.labels["user"] = resolved_users(named, self.table, self.plan, self.aliases)
        labels: dict[str, Any] = {role: kept(column) for role, column in self.labels.items()}
        if (page := labels.pop("page", None)) is not None and self.plan.pages_are_states:
            labels["next_state"] = page
        for group in ("details", "context", "args"):
            labels[group] = {_short(name, group): kept(self._column(name, group)) for name in self.roles.get(group, [])}
        log = Log(
            **labels,
            time=self.time if rows is None or self.time is None else self.time[rows],
            cost=numbers[self.roles["cost"][0]] if "cost" in self.roles else None,
            measures={_short(name, "measures"): numbers[name] for name in self.roles.get("measures", [])},
            row=self.table.rows if rows is None else self.table.places[rows],
            pages=self.plan.navigation,
            account=self.account(named),
        )
        return Unordered(log, [numbers[name] for name in self.roles.get("order", [])])


def _grouped_page(page: str) -> str:
    return group_url(f"/{page}")[1:] if page.startswith("#") else group_url(page)


def _short(name: str, group: str) -> str:
    """Return `folder` for the column `details.folder`."""
    return name.partition(".")[2] if normal(name).startswith(f"{group}.") else name


def extract_events(table: Table, plan: Plan, aliases: dict[str, str] | None = None) -> Unordered:
    """Return the events of a table in file order. They no longer need the table's text."""
    builder = Builder(table, plan, aliases)
    builder.drop_rows()
    builder.filter_rows()
    return builder.events()


def build_log(table: Table, plan: Plan, aliases: dict[str, str] | None = None) -> Log:
    """Read a table under a plan.

    Args:
        table: Rows from `load_table`.
        plan: The result of `make_plan`, for this table or another shard of the same log.
        aliases: The one name of each person who has several ids. By default the table's own rows link them.

    Returns:
        The events in time order, with the account of the table's rows.

    Examples:
        >>> from forehint.readers import Options, load_table, make_plan
        >>> table = load_table({"action": ["open", "reply"]}, Options())
        >>> build_log(table, make_plan(table, Options()))
        <Log of 2 events: action>
    """
    return arrange(extract_events(table, plan, aliases))
