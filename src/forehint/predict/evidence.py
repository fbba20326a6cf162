"""Puts what supports a guess into sentences."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple


class Evidence(NamedTuple):
    """Past situations like the present, and how often they led to the action."""

    sentence: str
    after: tuple[str, ...]
    """The last actions that they share with the present, oldest first."""
    times: int
    out_of: int | None
    """None where the model keeps only the nearest matches."""
    weight: float
    """This evidence's share of all that is listed or could be."""


def _after(shown: Sequence[str], steps: int, counted: bool) -> str:
    """Say which `steps` came before, of which a session remembers only those `shown`."""
    path = " → ".join(shown)
    if steps == len(shown):
        return path and f"after {path}"
    if not counted:
        return f"after {steps} steps that ended {path}".rstrip()
    return f"from the start of a session after {path}" if path else "from the start of a session"


def _how_often(times: float, out_of: float | None) -> str:
    if out_of:
        return f"{times:,.0f} of {out_of:,.0f} times"
    return "once" if times == 1 else f"{times} times"


def in_words(action: str, support: Sequence[Sequence[Any]], recent: Sequence[str], *, has_user: bool) -> list[Evidence]:
    """Return the evidence in a kernel's rows of support, weightiest first. `recent` lists actions, the latest first."""
    total = sum(row[0] for row in support)
    evidence = []
    for weight, situation, steps, times, out_of, own in sorted(support, key=lambda row: -row[0]):
        if not times:
            continue
        after = tuple(reversed(recent[:steps]))
        where = f"{_after(after, steps, out_of is not None)} {situation}".strip() or "overall"
        who = "this user" if own and has_user else "people"
        sentence = f"{where[0].upper()}{where[1:]}, {who} chose {action} {_how_often(times, out_of)}."
        evidence.append(Evidence(sentence, after, int(times), None if out_of is None else int(out_of), weight / total))
    return evidence
