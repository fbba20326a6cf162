"""Works out what a table's columns mean. Every choice is made here, so that shards of one log are read alike."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from forehint.core.errors import InputError
from forehint.readers import arrays, times
from forehint.readers.doubts import doubts
from forehint.readers.errors import AmbiguityError
from forehint.readers.labels import marked
from forehint.readers.names import has_word, listed, normal, spelled
from forehint.readers.numbers import non_numbers
from forehint.readers.options import Options
from forehint.readers.plan import Plan, ids, is_shared
from forehint.readers.roles import ALL, Assignment, find_column
from forehint.readers.table import Table

NEARLY_ALL = 0.95
"""The share of users' rows that must have a case before the log is one of cases, and not of users."""
TRACE_ID = re.compile(r"[0-9a-f]{32}")
"""What W3C Trace Context gives each request."""


class CaseSurvey(NamedTuple):
    """What a column of cases holds, in the whole log."""

    ids: int
    rows: int
    """Those that have an id."""
    change_hands: bool
    """Whether any case has more than one user."""


Survey = Callable[[list[str], list[str]], CaseSurvey]
"""Takes the columns of the session and of the user."""


def _survey(table: Table, session: list[str], user: list[str]) -> CaseSurvey:
    cases = ids(table, session, ())
    return CaseSurvey(len(cases.labels), int((cases.codes >= 0).sum()), is_shared(cases, ids(table, user, ())))


def _share_in_cases(table: Table, session: list[str], user: list[str]) -> float:
    """Return the share of the rows with a user that also have a case."""
    has_case, has_user = ids(table, session, ()).codes >= 0, ids(table, user).codes >= 0
    return float(has_case[has_user].mean()) if has_user.any() else 1.0


def _names_requests(table: Table, name: str, cases: CaseSurvey) -> bool:
    """Return whether a column named like a trace is that of a server's requests, and not that of a process."""
    if "trace" not in normal(name):
        return False
    return 2 * cases.ids > cases.rows or all(map(TRACE_ID.fullmatch, times.sample(table.columns[name])))


def _settle_cases(plan: Plan, table: Table, survey: Survey) -> None:
    """Keep a case whole where it passes between people. Ids that only some events mention are no sessions."""
    roles = plan.roles
    session, user = roles.get("session", []), roles.get("user", [])
    if not user and "trace" not in normal(session[0]):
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


def _settle_user(plan: Plan, table: Table, found: Assignment) -> None:
    """Leave out a column of users that names nobody, and devices where no row needs one. Find what links ids."""
    roles, user = plan.roles, found.profile("user")
    if "user" in roles and not (user and user.distinct) and not ids(table, roles["user"]).labels:
        del roles["user"]
        if "device" in roles:
            roles["user"] = roles["device"]
    if "device" in roles and (
        "user" not in roles or roles["user"] == roles["device"] or _is_full(table, roles["user"])
    ):
        del roles["device"]
    if "user" not in roles:
        return
    plan.hashes_users = found.are_visitors
    pairs = [[spelled(name, table.columns)[:1] for name in pair] for pair in found.convention.get("aliases", [])]
    plan.aliases = [(*old, *new) for old, new in pairs if old and new]  # type: ignore[misc]
    if user and user.distinct == 1 and "device" not in roles:
        plan.one_person = "session" not in roles or user.filled >= 1 / 2


def _is_full(table: Table, names: list[str]) -> bool:
    return bool((ids(table, names).codes >= 0).all())


def _settle_numbers(plan: Plan, table: Table, role: str) -> None:
    """Leave out a cost or an order that was only guessed, if an event's is not a number."""
    for name in plan.roles.get(role, []) if getattr(plan.options, role, None) is None else ():
        wrong = table.take(non_numbers(table.columns[name]))
        values = wrong.labels(name)
        is_event = marked(values, name.__ne__)  # and not a repeated header
        for action in plan.roles.get("action", [])[:1]:
            is_event &= arrays.filled(wrong.columns[action], np.arange(len(wrong)))
        if is_event.any():
            row = int(is_event.argmax())
            value = f"{str(values[row])[:60]!r} ({wrong.where(row)})"
            plan.cautions.append(f"{name!r} is not taken as the {role}, as {value} is not a number.")
            del plan.roles[role]
            return


def _settle_time(plan: Plan, table: Table, found: Assignment) -> None:
    if not (names := plan.roles.get("time")):
        if plan.options.since is not None or plan.options.until is not None:
            raise InputError("--since and --until need a log with times. Name their column with --time.")
        return
    clock, column, owner = found.profile("time"), table.times(names), found.profile("session", "user")
    plan.time_format = plan.options.time_format or times.find_time_format(column, names[0])
    if len(names) == 1 and clock and clock.shape == "clock" and plan.time_format != times.ELAPSED:
        plan.undated = True
        plan.notes.append(f"{listed(names)} has no dates. If a column has them, pass --time DATE,TIME.")
    elif found.timeline.runs_backwards(owner):
        plan.newest_first = True
        plan.notes.append("The rows run from the newest to the oldest, so those with equal times are read backwards.")
    if plan.time_format == "standard" and not plan.options.time_format and (order := times.busy_order(column)):
        plan.time_format = order
        plan.cautions.append(f"Dates are read {order}, which puts them days and not months apart: see --time-format.")


def _settle_action(plan: Plan, table: Table, found: Assignment) -> None:
    """Join the lifecycle to the action's name where it varies, and say whether the actions are pages."""
    roles, action = plan.roles, found.profile("action")
    lifecycle = roles.pop("lifecycle", None)
    stages = {stage.casefold() for stage in table.labels(lifecycle[0]).labels} if lifecycle else set()
    if lifecycle and len(stages) > 1 and plan.options.action is None and "action" in roles:
        roles["action"] = roles["action"] + lifecycle
    plan.has_pages, plan.blanks_are_views = "page" in roles, found.blanks_are_views
    if (
        not plan.has_pages
        and action
        and not plan.command_names
        and (action.shape == "page" or has_word("page", action.name))
    ):
        roles["page"] = roles["action"]
    plan.navigation = found.has_views if plan.has_pages else "page" in roles
    if table.parts[0].format == "sessions" and action and (session := found.profile("session")):
        # Such a file has no column names. Links lead into a site at many pages, but a process has one beginning.
        starts = action.codes[np.diff(session.codes, prepend=-2) != 0]
        plan.navigation |= bool(2 * np.bincount(starts + 1).max(initial=0) < len(starts))


def _refuse_without_action(table: Table, found: Assignment) -> None:
    """Refuse a table with no action, and one in which neither a name, a time nor an id shows that it is a log."""
    roles = {role for role, names in found.roles.items() if names}
    guess = found.roles["action"][:1] if "action" in roles else []
    if "measures" in roles or (guess and (roles & {"time", "user", "session"} or found.is_named("action"))):
        return
    if not table.names:
        raise InputError(f"{table.parts[0].name} has no records.")
    raise AmbiguityError(
        f"{table.parts[0].name} has no column that looks like an action, among {listed(table.names)}. "
        "Name one with --action, or name continuous variables with --measures.",
        action=[*guess, *found.last_resorts(), *table.names][0],
    )


def make_plan(table: Table, options: Options, survey: Survey | None = None) -> Plan:
    """Decide how to read a table, or say what the user must decide.

    Args:
        table: Rows from `load_table`.
        options: What the user has said.
        survey: If the table is only a sample, this answers for the whole log what no sample can show.

    Returns:
        The plan, with which `build_log` reads this table or any other shard of the same log.

    Examples:
        >>> from forehint.readers import load_table
        >>> make_plan(load_table({"visitorid": [7], "event": ["view"]}, Options()), Options()).roles
        {'action': ['event'], 'user': ['visitorid']}
    """
    found = Assignment(table, options)
    _refuse_without_action(table, found)
    roles, convention = {role: names for role, names in found.roles.items() if names}, found.convention
    is_shell = convention.get("commands") or all(part.format in ("bash", "zsh", "fish") for part in table.parts)
    plan = Plan(
        roles,
        options,
        convention["title"],
        command_names=bool(is_shell) and roles.get("action") == ["command"] and not options.whole_lines,
        requests=found.are_requests,
        conditions={find_column(name, "where", table): values for name, values in options.conditions.items()},
    )
    name, value = convention.get("no_session", ("", ""))
    plan.no_session = next(((column, value) for column in spelled(name, table.columns)), None) if name else None
    _settle_action(plan, table, found)
    if found.are_cases:
        _settle_cases(plan, table, survey or partial(_survey, table))
    _settle_user(plan, table, found)
    _settle_numbers(plan, table, "cost")
    _settle_numbers(plan, table, "order")
    _settle_time(plan, table, found)
    plan.cautions += doubts(plan, table, found)
    plan.roles = {role: roles[role] for role in ALL if role in roles}
    return plan
