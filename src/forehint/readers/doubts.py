"""The cautions about a plan: what was guessed, what else would do, what is lacking, and what looks wrong."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from forehint.core.labels import distinct
from forehint.readers.names import MOST_COLUMNS, flat, has_any, listed, normal, usual_rank
from forehint.readers.options import ROLES, Options, option
from forehint.readers.profiles import ENOUGH
from forehint.readers.time_columns import LEAST_DATE, NUMBERS, is_day
from forehint.readers.times import ELAPSED, middle

if TYPE_CHECKING:
    from forehint.readers.plan import Plan
    from forehint.readers.roles import Assignment
    from forehint.readers.table import Table

MANY = 100
"""Rows from which it is odd that values hardly repeat, or never change."""
RARELY = 0.02
_KINDS = {"time": ("time",), "user": ("user",), "session": ("session", "case")}
"""The kinds of word by which a column may hold a role that was not found."""


def _choices(plan: Plan, found: Assignment) -> Iterator[str]:
    roles, used = plan.roles, flat(plan.roles.values())
    if guessed := [role for role in ("action", "user", "session") if role in roles and not found.is_named(role)]:
        chosen = " and ".join(f"the {role} {listed(roles[role])}" for role in guessed)
        yield f"Chose {chosen} by the values alone. If that is wrong, see {option(guessed[0])}."
    user, is_known = roles.get("user", [""])[0], found.are_requests or found.convention["marks"]
    is_device = has_any(user, "device", "address") and not is_known and plan.options.user is None
    for role in dict.fromkeys(found.unsure + ["user"] * is_device):
        if role in roles and role not in guessed:
            yield f"{listed(roles[role])} may not be the {role}. If it is not, pass {option(role)} ''."
    for role in ROLES:
        if role in roles and (rivals := [name for name in found.rivals.get(role, []) if name not in used]):
            yield f"The {role.replace('_', ' ')} could also be {listed(rivals)}: see {option(role)}."


def _lacks(plan: Plan, table: Table, found: Assignment) -> Iterator[str]:
    roles, used = plan.roles, flat(plan.roles.values())
    filled = [n for n in table.names[:MOST_COLUMNS] if n in found.sample.profiles or n not in table.columns]
    for role, kinds in _KINDS.items():
        if role not in roles and getattr(plan.options, role) is None and not (role == "user" and found.are_cases):
            names = found.rivals.get(role, []) + [name for name in filled if has_any(name, *kinds)]
            if names := [name for name in dict.fromkeys(names) if name not in used]:
                used += names[:3]
                yield f"Found no {role}. If {listed(names[:3])} holds it, name it with {option(role)}."


def _odd_time(plan: Plan, found: Assignment) -> Iterator[str]:
    names, time, evidence = plan.roles["time"], found.profile("time"), found.timeline
    if time is None or len(names) > 1 or plan.options.time_format or evidence.seconds is None:
        return
    is_chosen, owner = plan.options.time is None, found.profile("session", "user")
    steps = evidence.gaps(owner)
    if time.shape in NUMBERS and plan.time_format == "standard":
        is_slow = len(steps) >= ENOUGH and middle(steps) >= 1000
        is_guess = is_chosen and normal(time.name) not in ("time", "timestamp", "ts")
        if (is_guess or is_slow) and ((time.numbers != 0) & (time.numbers < LEAST_DATE)).mean() > 0.05:
            yield f"{time.name!r} holds no dates, and is read as seconds. For another unit, see --time-format."
    runs_back = False
    if (plan.undated or plan.time_format == ELAPSED) and len(steps) >= ENOUGH:
        before, after = evidence.steps(owner, in_file=True)
        runs_back = (evidence.seconds[after] < evidence.seconds[before]).mean() > 1 / 3
    if is_chosen and (runs_back or found.clock_restarts):
        how = "often runs backwards" if runs_back else "starts again within a session"
        yield f"{time.name!r} {how}, and rows are sorted by it. To keep the file's order, pass --time ''."
    elif is_chosen and time.distinct == 1 and len(found.sample) >= 2 * ENOUGH and not is_day(evidence.seconds):
        yield f"{time.name!r} has a single value. To take another column, see --time."


def _odd_labels(plan: Plan, table: Table, found: Assignment) -> Iterator[str]:
    action, user, session = (
        found.profile(role) if role in plan.roles else None for role in ("action", "user", "session")
    )
    is_whole, is_long = found.sample.coverage == 1, len(found.sample) >= MANY
    if action and plan.options.action is None:
        is_guess = usual_rank("action", action.name) != 0
        has_others = len(found.sample) >= 2 * ENOUGH and len(table.names) >= len(flat(plan.roles.values())) + ENOUGH
        is_free_text = plan.command_names or plan.requests or plan.options.group_urls
        if action.distinct == 1 and is_whole and not plan.has_pages and (has_others or (is_guess and is_long)):
            yield f"{action.name!r} has a single value. To take another column, see --action."
        elif action.repeats < RARELY and is_guess and len(found.sample) >= MANY / 2 and not is_free_text:
            yield f"The values of {action.name!r} hardly repeat, so little can be learned: see --action."
    if user and len(found.sample) >= 2 * ENOUGH and is_whole and plan.options.user is None and user.repeats < 0.1:
        yield f"With {user.name!r} as the user, nearly all have one event: see --user."
    elif user and session and is_long and is_whole and not found.are_cases and plan.options.session is None:
        pairs = distinct(user.codes.astype(np.int64) << 32 | session.codes + 1)
        if len(pairs) > (1 - RARELY) * len(found.sample):
            yield f"With {session.name!r} as the session, nearly all have one event: see --session."


def doubts(plan: Plan, table: Table, found: Assignment) -> list[str]:
    """Return a sentence for each thing about the roles that the log's owner should check."""
    roles = plan.roles
    cautions = [*(_odd_time(plan, found) if "time" in roles else ()), *_choices(plan, found)]
    cautions += [*_lacks(plan, table, found), *_odd_labels(plan, table, found)]
    if plan.options.idle != Options.idle and ("time" not in roles or "session" in roles):
        why = "events that have no session. To replace the sessions, pass --session ''" if "time" in roles else "times"
        cautions.append(f"--idle applies only to {why}.")
    return cautions
