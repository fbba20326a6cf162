# cython: infer_types=True, initializedcheck=False
# mypy: disable-error-code="valid-type, has-type, attr-defined"
"""Contexts and the actions that followed them, packed in one array and found by hash."""

import cython
import numpy as np
from cython.cimports.forehint.core._table import IntTable
from cython.cimports.forehint.predict._contexts import SIZES, TURN, Actor, Context, Successor, Tally
from cython.cimports.forehint.predict._people import OPEN, after_turn, has_turn, joined, without
from cython.cimports.forehint.predict._vocabulary import EVERYBODY
from cython.cimports.libc.math import ilogb, sqrtf
from cython.cimports.libc.string import memcpy, memset

from forehint.predict import tables

DECAY = cython.declare(cython.float, 0.8)  # IPAM's constant (Davison and Hirsh 1998)
FRESH = cython.declare(cython.float, 0.2)
FAINT = cython.declare(cython.float, 1e-20)  # keeps decayed shares clear of slow subnormal numbers
LATELY_WORTH = cython.declare(cython.float, 0.3)  # of a recent share against an all-time one, when room is short
PATIENCE = cython.declare(cython.float, 20)  # visits before a vote begins to settle
MAX_TOTAL = cython.declare(cython.float, 2**23)  # single precision counts exactly up to twice this
NO_GAP = cython.declare(cython.uint, 0xFFFFFFFF)
WASTE = 2.4  # the pool is packed when making room finds it this many times as large as its contexts
CELL_WORDS = 5
CELL_BYTES = cython.declare(cython.int, 52)  # with the gaps that moved contexts leave, and a copy to grow or save
INDEX_BYTES = cython.declare(cython.int, 120)  # with the larger slots while it grows


@cython.cfunc
@cython.nogil
@cython.inline
@cython.exceptval(check=False)
def cells(size: cython.int) -> cython.int:
    """Return the cells that a context takes: one for itself, and a power of two for its successors."""
    below: cython.int = max(size, 1) - 1
    below |= below >> 1  # without a branch, as walks through the pool could not foresee it
    below |= below >> 2
    below |= below >> 4
    return (below | below >> 8) + 2


@cython.cfunc
@cython.nogil
@cython.inline
@cython.exceptval(check=False)
def key_of(context: cython.pointer[Context]) -> cython.ulonglong:
    return cython.cast(cython.ulonglong, context.key_high) << 32 | context.key_low


@cython.cfunc
@cython.nogil
@cython.inline
@cython.exceptval(check=False)
def may_count(
    context: cython.pointer[Context], actor: cython.pointer[Actor], action: cython.int, width: cython.int
) -> cython.bint:
    """Say whether a user's event counts in a shared context.

    An example that is not yet open counts `turn` times, and once more for each further person. An open one counts
    `turn` times in a row for one user, and again once somebody else has done it. A user with a single turn displaces no
    example.
    """
    successor = cython.cast(cython.pointer[Successor], context + 1)
    for _ in range(context.size):
        if successor.action == action:
            if successor.people < 0:
                return has_turn(successor.people, actor.tag, actor.turn)
            newcomer: cython.bint = joined(successor.people, actor.person, actor.min_users) != successor.people
            return newcomer or successor.count < actor.turn
        successor += 1
    return context.size < width or actor.turn > 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def make_shared(context: cython.pointer[Context]) -> cython.void:
    """Hand one user's context over to everybody, with no more of that user in it than could be added now."""
    successors = cython.cast(cython.pointer[Successor], context + 1)
    context.owner, context.total = EVERYBODY, 0
    for i in range(context.size):
        if successors[i].count > TURN:
            successors[i].count, successors[i].vote = TURN, 0
        context.total += successors[i].count


class Contexts:
    """A context starts at a cell of `pool`, which `index` gives. One that outgrows its cells moves.

    Gaps are used again. `spare` starts a list of the gaps of each size, linked by `key_low`.
    """

    def __init__(self) -> None:
        self.epoch = 0
        self._clear(64)

    def _clear(self, room: int) -> None:
        self.pool = np.zeros((room, CELL_WORDS), np.int32)
        self.index = IntTable()
        self.used = self.live = 0
        for size in range(SIZES):
            self.spare[size] = NO_GAP

    def at(self, start: cython.Py_ssize_t) -> cython.pointer[Context]:
        """Return the context that starts at a cell. The pointer holds until a context is added or grows."""
        return cython.cast(cython.pointer[Context], cython.address(self.pool[start, 0]))

    def place(
        self, key: cython.ulonglong, owner: cython.int, source: cython.Py_ssize_t, size: cython.int
    ) -> cython.Py_ssize_t:
        """Make a context with room for `size` successors: a copy of the one at `source`, or empty for -1."""
        spare: cython.pointer[cython.Py_ssize_t] = self.spare + ilogb(cells(size) - 1)
        start: cython.Py_ssize_t = spare[0]
        if start != NO_GAP:
            spare[0] = self.at(start).key_low
            memset(self.at(start), 0, cython.sizeof(Context))
        else:
            start = self.used
            if start + cells(size) > self.pool.shape[0]:
                with cython.gil:
                    self.pool = tables.with_reserve(self.pool, start + cells(size))
            self.used += cells(size)
        self.live += cells(size)
        context: cython.pointer[Context] = self.at(start)
        if source >= 0:
            memcpy(context, self.at(source), (1 + self.at(source).size) * cython.sizeof(Successor))
        context.owner, context.key_low, context.key_high = owner, cython.cast(cython.uint, key), key >> 32
        self.index.put(key, start)
        return start

    def vacate(self, start: cython.Py_ssize_t) -> cython.int:
        """Turn the context at `start` into a gap. Its key must be taken from the index, or lead elsewhere."""
        context: cython.pointer[Context] = self.at(start)
        spare: cython.pointer[cython.Py_ssize_t] = self.spare + ilogb(cells(context.size) - 1)
        context.owner, context.key_low, spare[0] = -1, spare[0], start
        self.live -= cells(context.size)
        return 0

    def admit(
        self, key: cython.ulonglong, start: cython.Py_ssize_t, action: cython.int, width: cython.int
    ) -> cython.pointer[Successor]:
        """Add a successor to the context at `start`. Past `width`, it replaces the weakest."""
        context: cython.pointer[Context] = self.at(start)
        successors = cython.cast(cython.pointer[Successor], context + 1)
        chosen: cython.int = context.size
        if context.size >= width:
            least: cython.float = 1e30
            for i in range(context.size):
                worth: cython.float = successors[i].count + LATELY_WORTH * context.total * successors[i].lately
                if worth < least:
                    least, chosen = worth, i
            chosen = min(chosen, context.size - 1)
        else:
            if context.size > 0 and context.size & (context.size - 1) == 0:
                moved: cython.Py_ssize_t = self.place(key, context.owner, start, context.size + 1)
                self.vacate(start)
                context = self.at(moved)
                successors = cython.cast(cython.pointer[Successor], context + 1)
            context.size += 1
        successors[chosen] = Successor(action, 0, 0, 0, 0)
        return successors + chosen

    def count(
        self,
        key: cython.ulonglong,
        start: cython.Py_ssize_t,
        user: cython.int,
        action: cython.int,
        width: cython.int,
        tallies: cython.pointer[Tally],
        rate: cython.float,
    ) -> cython.pointer[Successor]:
        """Count that `user` took `action` in the context at `start` (-1 for a new one).

        With `tallies`, the same pass moves each vote by its action's error × `rate` / √(PATIENCE + visits).
        """
        chosen: cython.int = -1
        i: cython.int
        if start < 0:
            start = self.place(key, user, -1, 1)
        context = cython.cast(cython.pointer[Context], cython.address(self.pool[start, 0]))
        successors = cython.cast(cython.pointer[Successor], context + 1)
        decay, faint, rate = DECAY, FAINT, rate / sqrtf(PATIENCE + context.total)
        for i in range(context.size):
            successors[i].lately = successors[i].lately * decay + faint
            if tallies:
                successors[i].vote += rate * tallies[successors[i].action].error
            chosen = i if successors[i].action == action else chosen
        if context.total >= MAX_TOTAL:
            context.total /= 2
            for i in range(context.size):
                successors[i].count = max(successors[i].count / 2, 1)
        context.total += 1
        context.epoch = self.epoch
        personal: cython.bint = context.owner == user or user == EVERYBODY  # one user's latest steps are not for others
        if context.owner != user:
            context.owner = EVERYBODY
        successor = successors + chosen if chosen >= 0 else self.admit(key, start, action, width)
        successor.count += 1
        successor.lately += FRESH * personal
        return successor

    def count_for(
        self,
        actor: cython.pointer[Actor],
        key: cython.ulonglong,
        start: cython.Py_ssize_t,
        action: cython.int,
        width: cython.int,
        tallies: cython.pointer[Tally],
        rate: cython.float,
    ) -> cython.int:
        """Count as `count` does, within the bound on one user's weight in a shared context, and note who did it."""
        if start >= 0:
            context = cython.cast(cython.pointer[Context], cython.address(self.pool[start, 0]))
            if context.owner != actor.user:
                if actor.turn and context.owner != EVERYBODY:
                    make_shared(context)
                if not actor.turn or (actor.turn <= TURN and not may_count(context, actor, action, width)):
                    return 0
        successor: cython.pointer[Successor] = self.count(key, start, actor.user, action, width, tallies, rate)
        if successor.people < 0:
            successor.people = after_turn(successor.people, actor.tag)
        elif successor.people != actor.person:
            successor.people = joined(successor.people, actor.person, actor.min_users)
        return 0

    def footprint(self) -> cython.Py_ssize_t:
        """Estimate the bytes in use."""
        return self.live * CELL_BYTES + self.index.size * INDEX_BYTES

    def _starts(self) -> np.ndarray:
        """Return where each context starts, checking that it lies within the pool."""
        found = np.empty(self.used // 2, np.int64)
        starts: cython.longlong[::1] = found
        n: cython.Py_ssize_t = 0
        start: cython.Py_ssize_t = 0
        while start < self.used:
            context: cython.pointer[Context] = self.at(start)
            if start + cells(context.size) > self.used:
                raise ValueError("a context runs past the end of its table")
            if context.owner >= 0:
                starts[n] = start
                n += 1
            start += cells(context.size)
        return found[:n]

    def _packed(
        self, starts: cython.longlong[::1], user_map: cython.int[::1], label_map: cython.int[::1]
    ) -> np.ndarray:
        """Return a pool of the given contexts, renumbered, without the users and labels that map to -1.

        Labels that map to one code become one successor.
        """
        places: cython.int[::1] = np.zeros(np.max(label_map, initial=0) + 1, np.int32)  # where each was last put
        packed = np.zeros((self.live + 1, CELL_WORDS), np.int32)
        pool: cython.int[:, ::1] = packed
        used: cython.Py_ssize_t = 0
        for n in range(starts.shape[0]):
            old: cython.pointer[Context] = self.at(starts[n])
            if user_map[old.owner] < 0:
                continue
            new = cython.cast(cython.pointer[Context], cython.address(pool[used, 0]))
            successors = cython.cast(cython.pointer[Successor], old + 1)
            kept = cython.cast(cython.pointer[Successor], new + 1)
            size: cython.int = 0
            total: cython.float = old.total
            for i in range(old.size):
                if label_map[successors[i].action] < 0:
                    total -= successors[i].count
                    continue
                action: cython.int = label_map[successors[i].action]
                if places[action] < size and kept[places[action]].action == action:
                    same: cython.pointer[Successor] = kept + places[action]
                    same.count, same.lately = same.count + successors[i].count, same.lately + successors[i].lately
                    same.people = OPEN if successors[i].people < 0 else same.people
                    continue
                kept[size] = successors[i]
                kept[size].action, places[action] = action, size
                size += 1
            if size:
                new[0] = Context(user_map[old.owner], max(total, 1), size, old.epoch, old.key_low, old.key_high)
                used += cells(size)
        return packed[:used]

    def to_state(self, n_users: int, n_labels: int) -> np.ndarray:
        """Return the pool without its gaps."""
        return self._packed(self._starts(), np.arange(n_users, dtype=np.int32), np.arange(n_labels, dtype=np.int32))

    def restore(self, pool: np.ndarray, n_labels: cython.int) -> None:
        """Take over a pool that has no gaps, checking that its actions are among so many labels."""
        if pool.shape[1:] != (CELL_WORDS,):
            raise ValueError("the table of contexts has the wrong shape")
        self._clear(0)
        self.pool = np.ascontiguousarray(pool)
        self.used = self.live = len(pool)
        starts: cython.longlong[::1] = self._starts()
        self.index.reserve(starts.shape[0])
        for n in range(starts.shape[0]):
            context: cython.pointer[Context] = self.at(starts[n])
            for i in range(context.size):
                if not 0 <= cython.cast(cython.pointer[Successor], context + 1)[i].action < n_labels:
                    raise ValueError("a context holds an unknown action")
            self.index.put(key_of(context), starts[n])
        if self.index.size != starts.shape[0]:
            raise ValueError("a context is there twice")

    def renumber(self, user_map: np.ndarray, label_map: np.ndarray, halve: bool = False) -> None:
        """Follow a renumbering, dropping what is gone. With `halve`, no code changes and one part is halved."""
        has_same_labels = tables.is_identity(label_map)
        if halve:
            self._halve_part()
        elif has_same_labels:
            self._change_owners(user_map)
        if not has_same_labels or self.used > WASTE * self.live:
            user_map = np.arange(len(user_map), dtype=np.int32) if has_same_labels else user_map
            self.restore(self._packed(self._starts(), user_map, label_map), label_map.max(initial=-1) + 1)

    def _change_owners(self, user_map: cython.int[::1]) -> None:
        """Renumber the users where their contexts lie, which takes far less time than packing them anew."""
        dropped: cython.ulonglong[::1] = np.empty(self.index.size, np.uint64)
        n: cython.Py_ssize_t = 0
        start: cython.Py_ssize_t = 0
        while start < self.used:
            context: cython.pointer[Context] = self.at(start)
            if context.owner >= 0:
                context.owner = user_map[context.owner]
                if context.owner < 0:
                    dropped[n] = key_of(context)
                    n += 1
                    self.vacate(start)
            start += cells(context.size)
        for i in range(n):  # in a loop of their own, the cache's misses overlap
            self.index.remove(dropped[i])

    def _halve_part(self) -> None:
        """Drop the less useful half of some contexts. They are chosen by key, so a loaded model chooses the same."""
        parts = self.index.size // tables.THINNED + 1
        rows = self.index.to_array(tables.next_part(self.epoch, parts), parts)
        found: cython.longlong[:, ::1] = rows
        totals: cython.float[::1] = np.empty(len(rows), np.float32)
        idle: cython.ushort[::1] = np.empty(len(rows), np.uint16)
        for n in range(found.shape[0]):
            context: cython.pointer[Context] = self.at(found[n, 1])
            totals[n], idle[n] = context.total, self.epoch - context.epoch
        worth = tables.usefulness(tables.array(totals), tables.array(idle).astype(np.float32))
        found = rows[~tables.better_half(worth, rows[:, 0])]
        for n in range(found.shape[0]):
            self.index.remove(found[n, 0])
            self.vacate(found[n, 1])

    def drop(self, owner: cython.int, action: cython.int, n_users: int, n_labels: cython.int) -> None:
        """Remove an action from the contexts of one owner."""
        starts: cython.longlong[::1] = self._starts()
        for n in range(starts.shape[0]):
            context: cython.pointer[Context] = self.at(starts[n])
            successors = cython.cast(cython.pointer[Successor], context + 1)
            for i in range(context.size if context.owner == owner else 0):
                if successors[i].action == action:
                    successors[i].action = n_labels  # a spare code, which the renumbering drops
        self.renumber(np.arange(n_users, dtype=np.int32), np.append(np.arange(n_labels), -1).astype(np.int32))

    def remove_person(self, person: cython.int, min_users: cython.int) -> None:
        """Stop counting somebody among those who did each thing."""
        starts: cython.longlong[::1] = self._starts()
        for n in range(starts.shape[0]):
            context: cython.pointer[Context] = self.at(starts[n])
            successors = cython.cast(cython.pointer[Successor], context + 1)
            for i in range(context.size):
                successors[i].people = without(successors[i].people, person, min_users)

    def merge(
        self, state: np.ndarray, user_map: np.ndarray, label_map: np.ndarray, width: cython.int, min_users: cython.int
    ) -> None:
        """Add the counts of a saved pool. Recent shares and votes are averaged by how often each side was there."""
        other: Contexts = Contexts()
        other.restore(state, len(label_map))
        other.renumber(user_map, label_map)
        starts: cython.longlong[::1] = other._starts()
        for n in range(starts.shape[0]):
            theirs: cython.pointer[Context] = other.at(starts[n])
            key: cython.ulonglong = key_of(theirs)
            if self.index.get(key) < 0:
                self.place(key, theirs.owner, -1, 1)
            ours: cython.pointer[Context] = self.at(self.index.get(key))
            if ours.owner != theirs.owner:
                if ours.owner != EVERYBODY:
                    make_shared(ours)
                if theirs.owner != EVERYBODY:
                    make_shared(theirs)
            ours.total, ours.epoch = ours.total + theirs.total, self.epoch
            share: cython.float = theirs.total / ours.total
            for i in range(ours.size):
                successor = cython.cast(cython.pointer[Successor], ours + 1) + i
                successor.lately *= 1 - share
                successor.vote *= 1 - share
            for j in range(theirs.size):
                added = cython.cast(cython.pointer[Successor], theirs + 1) + j
                ours = self.at(self.index.get(key))
                weakest: cython.float = 1e30
                for i in range(ours.size):
                    successor = cython.cast(cython.pointer[Successor], ours + 1) + i
                    if successor.action == added.action:
                        break
                    weakest = min(weakest, successor.count)
                else:
                    if ours.size >= width and weakest >= added.count:
                        continue
                    successor = self.admit(key, self.index.get(key), added.action, width)
                successor.count += added.count
                successor.lately += share * added.lately
                successor.vote += share * added.vote
                successor.people = joined(successor.people, added.people, min_users)
