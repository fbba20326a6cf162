# mypy: disable-error-code="valid-type, has-type"
"""A hash table from 64-bit keys to non-negative integers, for kernels. `_table.pxd` holds its signatures."""

import cython
import numpy as np
from cython.cimports.forehint.core._table import Slot, Slots

GOLDEN = cython.declare(cython.ulonglong, 0x9E3779B97F4A7C15)  # 2⁶⁴ / φ, for Fibonacci hashing
SMALL = cython.declare(cython.Py_ssize_t, 1 << 18)  # slots; up to here a table grows fourfold, to move less
STRIPE = cython.declare(cython.Py_ssize_t, 8)  # keys in a stripe, on average
STEP = cython.declare(cython.Py_ssize_t, 32)  # slots that move with each key that is put, while a table grows


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def hashed(key: cython.ulonglong) -> cython.ulonglong:
    return (key ^ (key >> 32)) * GOLDEN


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def find(slots: cython.pointer[Slots], key: cython.ulonglong) -> cython.pointer[Slot]:
    """Return the slot of `key`, or the empty one where it would go."""
    at: cython.Py_ssize_t = hashed(key) >> slots.shift
    while slots.first[at].held and slots.first[at].key != key:
        at = (at + 1) & slots.mask
    return slots.first + at


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def is_due(slots: cython.pointer[Slots], at: cython.Py_ssize_t) -> cython.bint:
    """Say whether a walk in the order of hashes takes a key at `at`. One that wrapped round is taken past the end."""
    slot: cython.pointer[Slot] = slots.first + (at & slots.mask)
    return slot.held and at - (hashed(slot.key) >> slots.shift) <= cython.cast(cython.ulonglong, slots.mask)


class IntTable:
    """Open addressing with linear probing, about half full at most.

    It grows a little with each key that is put (incremental rehashing), so no one call takes long. Meanwhile the keys
    whose hash is below `moved` are in the `larger` slots.
    """

    def __cinit__(self, bits: cython.int = 4) -> None:
        """Start with 2 ** `bits` slots."""
        self.size = 0
        self._grow(bits)

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, key: int) -> int:
        return self.get(key)

    def __setitem__(self, key: int, value: int) -> None:
        self.put(key, value)

    def __delitem__(self, key: int) -> None:
        self.remove(key)

    def _slots_of(self, key: cython.ulonglong) -> cython.pointer[Slots]:
        return cython.address(self.larger) if hashed(key) < self.moved else cython.address(self.slots)

    def _grow(self, bits: cython.int) -> cython.int:
        """Start to move to 2 ** `bits` slots."""
        view: cython.longlong[::1] = np.zeros(2 << cython.cast(object, bits), np.int64)  # NumPy asks for huge pages
        first = cython.cast(cython.pointer[Slot], cython.address(view[0]))
        self.larger_storage, self.larger = view.base, Slots(first, view.shape[0] // 2 - 1, 64 - bits)
        return self._move(STEP)

    def _move(self, least: cython.Py_ssize_t) -> cython.int:
        """Copy the keys of at least so many slots to the larger ones, up to an empty slot, which no key has passed."""
        old: cython.pointer[Slots] = cython.address(self.slots)
        at: cython.Py_ssize_t = self.moved >> old.shift
        stop: cython.Py_ssize_t = min(at + least, old.mask + 1)
        while self.size and (at < stop or old.first[at & old.mask].held):
            if is_due(old, at):
                find(cython.address(self.larger), old.first[at & old.mask].key)[0] = old.first[at & old.mask]
            at += 1
        if self.size and at <= old.mask:
            self.moved = cython.cast(cython.ulonglong, at) << old.shift
        else:
            with cython.gil:
                self.storage, self.slots, self.larger_storage, self.moved = self.larger_storage, self.larger, None, 0
        return 0

    def get(self, key: cython.ulonglong) -> cython.longlong:
        """Return the value of `key`, or -1."""
        return find(self._slots_of(key), key).held - 1

    def touch(self, key: cython.ulonglong) -> cython.longlong:
        """Read the place of `key` into the cache. Touching many keys first lets their misses overlap."""
        slots: cython.pointer[Slots] = self._slots_of(key)
        return slots.first[hashed(key) >> slots.shift].held

    def put(self, key: cython.ulonglong, value: cython.longlong) -> cython.int:
        """Set the value of `key`. It must not be negative."""
        if self.moved:
            self._move(STEP)
        elif 2 * self.size > self.slots.mask:
            self._grow(64 - self.slots.shift + (2 if self.slots.mask < SMALL else 1))
        slot: cython.pointer[Slot] = find(self._slots_of(key), key)
        self.size += not slot.held
        slot.key, slot.held = key, value + 1
        return 0

    def number(self, key: cython.ulonglong) -> cython.Py_ssize_t:
        """Return the value of `key`, giving a new key the next of 0, 1, 2, …"""
        value: cython.longlong = self.get(key)
        if value < 0:
            value = self.size
            self.put(key, value)
        return value

    def remove(self, key: cython.ulonglong) -> cython.void:
        """Drop `key` if it is there, moving later keys back into the gap (Knuth's algorithm R)."""
        slots: cython.pointer[Slots] = self._slots_of(key)
        gap: cython.Py_ssize_t = find(slots, key) - slots.first
        if not slots.first[gap].held:
            return
        self.size -= 1
        at: cython.Py_ssize_t = (gap + 1) & slots.mask
        while slots.first[at].held:
            home: cython.Py_ssize_t = hashed(slots.first[at].key) >> slots.shift
            if (at - home) & slots.mask >= (at - gap) & slots.mask:
                slots.first[gap], gap = slots.first[at], at
            at = (at + 1) & slots.mask
        slots.first[gap].held = 0

    def to_array(self, part: cython.Py_ssize_t = 0, parts: cython.Py_ssize_t = 1) -> np.ndarray:
        """Return the (key, value) rows as signed integers, in no particular order, or one of several `parts` of them.

        A part is a set of narrow stripes of hashes. So it does not depend on the order in which keys came, and removing
        its keys leaves the table evenly filled.
        """
        stripes: cython.Py_ssize_t = parts * (self.size // (STRIPE * parts) + 1) if parts > 1 else 1
        top: cython.ulonglong = ~cython.cast(cython.ulonglong, 0)
        out: cython.longlong[:, ::1] = np.empty((self.size, 2), np.int64)
        row: cython.Py_ssize_t = 0
        is_larger: cython.int
        for is_larger in range(1 + (self.moved > 0)):
            slots: cython.pointer[Slots] = cython.address(self.larger) if is_larger else cython.address(self.slots)
            stripe: cython.Py_ssize_t = part
            while stripe < stripes:
                low: cython.ulonglong = top // stripes * stripe
                high: cython.ulonglong = low + top // stripes - 1 if stripe + 1 < stripes else top
                at: cython.Py_ssize_t = low >> slots.shift
                while at <= cython.cast(cython.Py_ssize_t, high >> slots.shift) or slots.first[at & slots.mask].held:
                    slot: Slot = slots.first[at & slots.mask]
                    if is_due(slots, at) and low <= hashed(slot.key) <= high and self._slots_of(slot.key) == slots:
                        out[row, 0], out[row, 1] = slot.key, slot.held - 1
                        row += 1
                    at += 1
                stripe += parts
        return out.base[:row]

    def reserve(self, size: cython.Py_ssize_t) -> None:
        """Make room for `size` keys in all, at once."""
        bits: cython.int = int(2 * size).bit_length()
        while self.moved or bits > 64 - self.slots.shift:
            if self.moved:
                self._move(self.slots.mask + 1)
            else:
                self._grow(bits)

    def update(self, rows: cython.longlong[:, :]) -> None:
        """Put every row of what `to_array` returned."""
        self.reserve(self.size + rows.shape[0])  # growing on the way would make the keys pile up
        row: cython.Py_ssize_t
        for row in range(rows.shape[0]):
            if rows[row, 1] < 0:
                raise ValueError("a table holds a negative value")
            self.put(rows[row, 0], rows[row, 1])
