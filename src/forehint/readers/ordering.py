"""Puts events in time order, and into sessions where the log gives none."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from forehint.core.labels import MISSING, Labels
from forehint.core.log import Column, Log
from forehint.readers.account import Note
from forehint.readers.arrays import in_parallel
from forehint.readers.midnight import add_days

if TYPE_CHECKING:
    from numpy.typing import NDArray

VISIT = "visit "
"""Starts the label of such a session."""


class Unordered(NamedTuple):
    """Events in file order."""

    log: Log
    tie_breakers: list[NDArray[np.float64]]
    """Numbers that order events with the same time, the weightiest first."""


def _is_sorted(values: NDArray[np.float64]) -> bool:
    return not (values[1:] < values[:-1]).any()


def stable_order(values: NDArray[np.float64]) -> NDArray[np.int64]:
    """Return `np.argsort(values, kind="stable")` for finite values, several times faster.

    NumPy sorts plain integers with vector instructions, so each row's number is packed under its rounded value.
    Values that rounding made equal are then nearly in order, which is the best case of the stable sort.
    """
    row_bits = len(values).bit_length()
    low, high = (values.min(), values.max()) if len(values) else (0, 0)
    rough = (values - low) * (2.0 ** (62 - row_bits) / max(high - low, 1))
    keys = rough.astype(np.int64)
    keys <<= row_bits
    keys |= np.arange(len(values), dtype=np.min_scalar_type(-len(values) - 1))
    keys.sort()
    keys &= (1 << row_bits) - 1
    values.take(keys, out=rough, mode="clip")  # any mode but the default writes in place
    return keys if _is_sorted(rough) else keys[np.argsort(rough, kind="stable")]


def fill_times(time: NDArray[np.float64], owners: Sequence[Column] = ()) -> NDArray[np.float64]:
    """Give an event with no time that of its owner's previous event in the file, or else of the next one."""
    if not (unknown := np.isnan(time)).any() or unknown.all():
        return np.nan_to_num(time) if len(time) and unknown[0] else time
    keys = [owner.codes for owner in owners]
    rows = np.lexsort(keys) if keys else np.arange(len(time))
    known, places = ~unknown[rows], np.arange(len(rows))
    before = rows[np.maximum.accumulate(np.where(known, places, known.argmax()))]
    after = rows[np.minimum.accumulate(np.where(known, places, places[known][-1])[::-1])[::-1]]
    same_owner = np.all([key[before] == key[rows] for key in keys], axis=0)
    filled = np.empty_like(time)
    filled[rows] = time[np.where(same_owner, before, after)]
    return filled


def time_order(
    time: NDArray[np.float64], tie_breakers: Sequence[NDArray[np.float64]], newest_first: bool = False
) -> NDArray[np.int64] | None:
    """Return the order of events, or None if they are in it. Ties that remain keep file order, or its reverse."""
    if newest_first:
        order = time_order(time[::-1], [numbers[::-1] for numbers in tie_breakers])
        return len(time) - 1 - (np.arange(len(time)) if order is None else order)
    if tie_breakers:
        return np.lexsort([*reversed(tie_breakers), time])
    return None if _is_sorted(time) else stable_order(time)


def idle_sessions(time: NDArray[np.float64], user: Column | None, session: Column | None, pause: float) -> Column:
    """Return sessions in which each event that had none is in one that ends at a `pause`, in seconds.

    Times must be in order. Sessions are numbered within each user, so no label depends on who else is in the log.
    """
    rows = np.arange(len(time)) if session is None else np.flatnonzero(session.codes == MISSING)
    new_user = np.arange(len(rows)) == 0
    if user is not None:
        rows = rows[stable_order(user.codes[rows].astype(np.float64))]
        new_user[1:] = np.diff(user.codes[rows]) != 0
    started = np.cumsum(new_user | (np.diff(time[rows], prepend=-np.inf) >= pause), dtype=np.int32)
    numbers = started - np.maximum.accumulate(np.where(new_user, started, 0))
    labels = Labels(session.labels if session else [])
    new_codes = np.array([labels.add(f"{VISIT}{n + 1}") for n in range(numbers.max(initial=-1) + 1)], np.int32)
    codes = np.empty(len(time), np.int32) if session is None else session.codes.copy()
    codes[rows] = new_codes[numbers]
    return Column(codes, labels.names)


def _reorder(log: Log, order: NDArray[np.int64] | None) -> Log:
    """Return the events in a new order, in writable arrays. Unlike `Log.take`, this leaves the labels alone."""

    def move(column: Any) -> Any:
        if isinstance(column, Column):
            return Column(move(column.codes), column.labels)
        if order is None or column is order:
            return np.require(column, requirements="W")
        return column.take(order)  # faster than indexing

    if log.row is None:  # the rows are 0, 1, 2…, so the order is what they become
        log = log.replace(row=order)
    return log.map_columns(move, in_parallel)


def _with_sessions(log: Log, time: NDArray[np.float64]) -> Log:
    without = len(log) if log.session is None else int((log.session.codes == MISSING).sum())
    if not without:
        return log
    minutes = log.account.plan.options.idle
    rule = f", {minutes:g} idle minutes end a session."
    if log.session is None:
        log.account.choices.append(f"With no session column{rule}")
    else:
        log.account.counts[Note("For", "event", f" with no session{rule}")] = without
    return log.replace(session=idle_sessions(time, log.user, log.session, 60 * minutes))


def arrange(events: Unordered) -> Log:
    """Return the events in time order, each in a session, and with the state that their pages imply."""
    log, account = events.log, events.log.account
    if log.time is not None and account.plan.undated:
        log = log.replace(time=add_days(log.time, log.column("user"), log.column("session"), account.plan))
    if log.time is None:
        owner = log.column("user" if log.session is None else "session").codes
        log = _reorder(log, time_order(owner.astype(np.float64), events.tie_breakers) if events.tie_breakers else None)
    else:
        if unknown := int(np.isnan(log.time).sum()):
            account.counts[Note("Kept", "event", " with no time, each beside its neighbour in the file.")] = unknown
        time = fill_times(log.time, [column for column in (log.session, log.user) if column is not None])
        order = time_order(time, events.tie_breakers, account.plan.newest_first)
        log = _reorder(log, order)
        if order is not None:
            time = time[order] if unknown or log.time is None else log.time
        log = _with_sessions(log, time)
    if account.plan.pages_are_states:
        # An analytics event carries the page that it led to. Taken as its state, that would give page views away.
        page = log.column("next_state")
        log = log.replace(state=Column(log.sessions.previous(page.codes), page.labels))
        account.choices.append("The state is the page of the session's previous event, with URLs grouped.")
    return log
