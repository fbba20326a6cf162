"""Narrows down the columns that could have a role, before their evidence is weighed. None stands for no column."""

from __future__ import annotations

from typing import TYPE_CHECKING

from forehint.readers.names import has_any, has_word, is_usual, normal, usual_rank
from forehint.readers.profiles import ENOUGH, Profile
from forehint.readers.scoring import JOINT
from forehint.readers.web import is_page_view

if TYPE_CHECKING:
    from forehint.readers.timeline import Timeline

PLAIN_TIERS = {"action": 3, "user": 5, "session": 1, "time": 2}
"""So many of the first tiers of a role's usual names need no other evidence."""
NAMING = {
    "action": ("action", "page", "thing"),
    "user": ("user", "staff", "device", "address"),
    "session": ("session", "case", "work", "play"),
}
"""The kinds of word that name each role."""


def shows_views(column: Profile) -> bool:
    """Return whether some of a column's values say that a page was viewed."""
    return any(map(is_page_view, column.labels))


def plainly_named(role: str, columns: list[Profile]) -> list[Profile]:
    """Return the columns with the most usual name for a role, unless that is a rare one or the values contradict it."""
    ranks = {c: rank for c in columns if (rank := usual_rank(role, c.name)) is not None}
    best = [column for column in ranks if ranks[column] == min(ranks.values())]
    if not best or len(best[0].codes) < 2 * ENOUGH:
        return best
    best = [column for column in best if ranks[column] < PLAIN_TIERS[role]]
    if role == "action":
        return [c for c in best if c.distinct + (c.filled < 1) > 1 or shows_views(c)]
    return [c for c in best if c.filled > 0.5 and (c.repeats < 0.5 if role == "time" else c.repeats > 0.1)]


def _may_be_action(column: Profile) -> bool:
    """Return whether a column holds labels of what was done, and not amounts, counters, people or goals."""
    name = column.name
    if is_usual(name, "goal") or normal(name).startswith(("details.", "measures.")):
        return False
    is_person = is_usual(name, "user") or has_any(name, "user", "device", "address")
    is_amount = column.shape == "number" or (column.shape == "integer" and has_any(name, "quantity", "order"))
    return is_usual(name, "action") or has_any(name, *NAMING["action"]) or not (is_person or is_amount)


def possible_actions(free: list[Profile], unclaimed: list[Profile], timeline: Timeline) -> list[Profile]:
    """Return the free columns that could be the action, even those that another role would claim by name.

    Tracks need no action, so beside measures it must be named as one, or be a label that often changes.
    """
    labels = list(filter(_may_be_action, free))
    if not any(is_usual(c.name, "measures") or c.name.startswith("measures.") for c in free):
        return labels
    return [
        column
        for column in labels
        if is_usual(column.name, "action")
        or has_word("action", column.name)
        or (
            column in unclaimed
            and column.shape == "words"
            and column.distinct >= 5
            and timeline.changes(column, None) > 0.2
        )
    ]


def candidates(role: str, free: list[Profile], *, needs_usual_name: bool) -> list[Profile | None]:
    """Return which of some columns could be the user, the session or the action."""
    if own := [column for column in free if normal(column.name) == role]:
        return [*own]
    usual = [column for column in free if is_usual(column.name, role)]
    if plain := plainly_named(role, usual):
        return [*plain]
    if needs_usual_name:
        return [*usual] or [None]
    labels = [c for c in free if c in usual or c.shape not in ("date", "clock", "list", "empty")]
    is_sure = any(role != "session" or column.repeats > 0.5 for column in usual)
    reserved = (*JOINT, "state") if usual else JOINT
    return [*(column for column in labels if normal(column.name) not in reserved), *[None] * (not is_sure)]
