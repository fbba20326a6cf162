"""What a table's columns mean, and the users and sessions that they name."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from forehint.core.labels import MISSING
from forehint.core.log import Column
from forehint.readers.labels import join, map_labels, marked
from forehint.readers.options import Options
from forehint.readers.profiles import NOBODY
from forehint.readers.table import Table


@dataclass
class Plan:
    """The columns of each role, and how to read them.

    Examples:
        >>> from forehint import read_log
        >>> plan = read_log({"action": ["open"], "time": ["13/02/2024"]}).account.plan
        >>> plan.roles["time"], plan.time_format
        (['time'], 'day-first')
    """

    roles: dict[str, list[str]]
    options: Options
    export: str = ""
    """The kind of export that was recognised."""
    time_format: str = "standard"
    undated: bool = False
    """Whether times are only times of day."""
    newest_first: bool = False
    command_names: bool = False
    """Whether the action is the name of the command in a shell line."""
    has_pages: bool = False
    """Whether a column beside the action says on which page each event left the person."""
    blanks_are_views: bool = False
    """Whether a row that has a page and no action is a view of that page."""
    navigation: bool = False
    """Whether actions are views of pages."""
    requests: bool = False
    """Whether rows are requests to a web server, among them those for assets and those of crawlers."""
    hashes_users: bool = False
    one_person: bool = False
    """Whether rows with no user are the named user's, provided that the whole log names only one."""
    aliases: list[tuple[str, str]] = field(default_factory=list)
    """Pairs of columns whose ids are one person's."""
    no_session: tuple[str, str] | None = None
    """A column, and the value by which it says that a row is outside any session."""
    conditions: dict[str, list[str]] = field(default_factory=dict)
    """The values that a row must have in some columns."""
    notes: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    """Notes that every command should show."""

    @property
    def pages_are_states(self) -> bool:
        """Whether the pages give the states, which they do unless a column or an option says otherwise."""
        is_given = self.options.state is not None or self.options.next_state is not None
        return self.has_pages and not is_given and not self.roles.keys() & {"state", "next_state"}


def is_shared(session: Column, user: Column) -> bool:
    """Return whether any session label is used by more than one user. Events with no user count as one more."""
    known = session.codes >= 0
    sessions, users = session.codes[known], user.codes[known]
    owner = np.zeros(len(session.labels), np.int32)
    owner[sessions] = users
    return bool((owner[sessions] != users).any())


def ids(table: Table, names: list[str], nobody: Collection[str] = NOBODY) -> Column:
    """Return the users or sessions that some columns name together. A word for nobody is no id."""

    def read(name: str) -> Column:
        column = table.labels(name, mask=False)
        if set(nobody).isdisjoint(column.labels):
            return column
        return map_labels(column, lambda label: "" if label in nobody else label)

    return join([read(name) for name in names])


def session_ids(table: Table, plan: Plan) -> Column:
    """Return each row's session. Where there are no users to tell rows apart, `NA` is a case like any other."""
    sessions = ids(table, plan.roles["session"], NOBODY if "user" in plan.roles else ())
    if plan.no_session is None:
        return sessions
    name, value = plan.no_session
    outside = marked(table.labels(name, mask=False), value.__eq__)
    return Column(np.where(outside, np.int32(MISSING), sessions.codes), sessions.labels).take(slice(None))
