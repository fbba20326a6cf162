"""Works out what a table's columns mean. Every choice is made here, so that shares of one log are read alike."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from forehint.core.errors import InputError
from forehint.readers import arrays, times
from forehint.readers.labels import join
from forehint.readers.names import flat, listed, normal
from forehint.readers.numbers import non_numbers
from forehint.readers.options import Options
from forehint.readers.roles import assign_roles, find_convention, has_values
from forehint.readers.table import Table
from forehint.readers.time_columns import find_date, is_time_of_day, time_column

if TYPE_CHECKING:
    from forehint.core.log import Column

CASE = re.compile(r"case|trace|ticket|incident|order|claim|invoice|issue|instance|application")
"""In the name of a session column: its sessions are pieces of work, which may pass between people."""

NEARLY_ALL = 0.95
"""The share of users' rows that must have a case before the log is one of cases, and not of users."""
TRACE_ID = re.compile(r"[0-9a-f]{32}")
"""What W3C Trace Context gives each request."""


class Cases(NamedTuple):
    """What a column of cases holds, in the whole log."""

    ids: int
    rows: int
    """Those that have an id."""
    change_hands: bool
    """Whether any case has more than one user."""


Survey = Callable[[list[str], list[str]], Cases]
"""Takes the columns of the session and of the user."""


@dataclass
class Plan:
    """The columns of each role, and how to read them."""

    roles: dict[str, list[str]]
    options: Options
    export: str = ""
    """The kind of export that was recognised."""
    time_format: str = "standard"
    undated: bool = False
    """Whether times are only times of day."""
    command_names: bool = False
    no_session: str | None = None
    notes: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    """Notes that every command should show."""


def is_shared(session: Column, user: Column) -> bool:
    """Return whether any session label is used by more than one user. Events with no user count as one more."""
    known = session.codes >= 0
    sessions, users = session.codes[known], user.codes[known]
    owner = np.zeros(len(session.labels), np.int32)
    owner[sessions] = users
    return bool((owner[sessions] != users).any())


def _settle_time(plan: Plan, table: Table) -> None:
    if not (names := plan.roles.get("time")):
        return
    if len(names) == 1 and is_time_of_day(table.columns[names[0]]):
        taken = flat(plan.roles.values())
        names[:0] = find_date(table, names[0], [name for name in table.columns if name not in taken])
        if len(names) == 1:
            plan.undated = True
            plan.notes.append(f"{listed(names)} has no dates. If a column has them, pass --time DATE,TIME.")
    plan.time_format = plan.options.time_format or times.find_time_format(time_column(table, names), names[0])


def _settle_cost(plan: Plan, table: Table) -> None:
    """Leave out a cost that was only guessed, if an event's is not a number."""
    if plan.options.cost is not None or "cost" not in plan.roles:
        return
    (name,) = plan.roles["cost"]
    wrong = table.take(non_numbers(table.columns[name]))
    values = wrong.labels(name)
    is_event = np.append([label != name for label in values.labels], False).astype(bool)[values.codes]  # no header
    for action in plan.roles.get("action", [])[:1]:
        is_event &= arrays.filled(wrong.columns[action], np.arange(len(wrong)))
    if is_event.any():
        row = int(is_event.argmax())
        value = str(values[row])[:60]
        plan.cautions.append(f"{name!r} is not taken as the cost, as {value!r} ({wrong.where(row)}) is not a number.")
        del plan.roles["cost"]


def ids(table: Table, names: list[str]) -> Column:
    """Return the users or sessions that some columns name together."""
    return join([table.labels(name, mask=False) for name in names])


def _survey(table: Table, session: list[str], user: list[str]) -> Cases:
    cases = ids(table, session)
    return Cases(len(cases.labels), int((cases.codes >= 0).sum()), is_shared(cases, ids(table, user)))


def _share_in_cases(table: Table, session: list[str], user: list[str]) -> float:
    """Return the share of the rows with a user that also have a case."""
    has_case, has_user = (ids(table, names).codes >= 0 for names in (session, user))
    return float(has_case[has_user].mean()) if has_user.any() else 1.0


def _names_requests(table: Table, name: str, cases: Cases) -> bool:
    """Return whether a column named like a trace is that of a server's requests, and not that of a process."""
    if "trace" not in normal(name):
        return False
    return 2 * cases.ids > cases.rows or all(map(TRACE_ID.fullmatch, times.sample(table.columns[name])))


def _settle_cases(plan: Plan, table: Table, survey: Survey) -> None:
    """Keep a case whole where it passes between people. Ids that only some events mention are no sessions."""
    roles = plan.roles
    session, user = roles.get("session", []), roles.get("user", [])
    if not any(CASE.search(normal(name)) for name in session) or not (user or "trace" in normal(session[0])):
        return
    cases = survey(session, user or session)
    in_cases = _share_in_cases(table, session, user) if user else 1.0
    if plan.options.session is None and (in_cases < 1 / 2 or _names_requests(table, session[0], cases)):
        why = "most rows have none" if in_cases < 1 / 2 else "it seems to name single requests"
        plan.notes.append(f"{listed(roles.pop('session'))} is not taken as the session, as {why}. See --session.")
    elif cases.change_hands and plan.options.user is None and in_cases >= NEARLY_ALL:
        plan.notes.append(f"Cases pass between people, so {listed(user)} is a detail and each case is whole.")
        roles.setdefault("details", []).extend(roles.pop("user"))
    elif cases.change_hands:
        plan.notes.append("Cases pass between people, and users split them. Use --details to keep them whole.")


def _settle_user(plan: Plan, table: Table) -> None:
    """Leave out a column of users that names nobody, and devices where there are no users to stand in for."""
    if not any(has_values(table.columns[name]) for name in plan.roles.get("user", [])):
        plan.roles.pop("user", None)
        if (device := plan.roles.pop("device", None)) and plan.options.user is not None:
            plan.roles["user"] = device


def _settle_action(plan: Plan, table: Table) -> None:
    """Join the lifecycle to the action's name where it varies."""
    lifecycle = plan.roles.pop("lifecycle", None)
    stages = {stage.casefold() for stage in table.labels(lifecycle[0]).labels} if lifecycle else set()
    if lifecycle and len(stages) > 1 and plan.options.action is None and "action" in plan.roles:
        plan.roles["action"] += lifecycle


def make_plan(table: Table, options: Options, survey: Survey | None = None) -> Plan:
    """Decide how to read a table, or say what the user must decide.

    If the table is only a sample, `survey` answers for the whole log what no sample can show.
    """
    convention = find_convention(table.names)
    roles = assign_roles(table, options, convention)
    if "action" not in roles and "measures" not in roles:
        if not table.names:
            raise InputError(f"{table.parts[0].name} has no records.")
        raise InputError(
            f"{table.parts[0].name} has no column that looks like an action, among {listed(table.names)}. "
            "Name one with --action, or name continuous variables with --measures."
        )
    if options.state is not None or options.next_state is not None or roles.keys() & {"state", "next_state"}:
        roles.pop("page", None)
    is_shell = convention.get("commands") or all(part.format in ("bash", "zsh", "fish") for part in table.parts)
    plan = Plan(
        roles,
        options,
        convention["title"],
        command_names=bool(is_shell) and roles.get("action") == ["command"] and not options.whole_lines,
        no_session=convention.get("no_session"),
    )
    _settle_action(plan, table)
    _settle_cases(plan, table, survey or partial(_survey, table))
    _settle_user(plan, table)
    _settle_cost(plan, table)
    _settle_time(plan, table)
    return plan
