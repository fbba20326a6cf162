# mypy: disable-error-code="valid-type, has-type"
"""Numbers strings as they stream by, so that a file's text never has to be in memory at once.

Arrow's own dictionary encoder forgets its dictionary between calls.
"""

import os

import cython
import numpy as np
from cython.cimports.libc.string import memcmp, memcpy

GOLDEN = cython.declare(cython.ulonglong, 0x9E3779B97F4A7C15)  # 2⁶⁴ / φ
LOW_HALF = cython.declare(cython.ulonglong, 0xFFFFFFFF)
GROUP = cython.declare(cython.Py_ssize_t, 256)  # strings whose cache misses are taken together
CACHED = cython.declare(cython.Py_ssize_t, 4096)  # with fewer labels than this, there are no misses to take


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def hash_of(text: cython.p_const_uchar, length: cython.Py_ssize_t, seed: cython.ulonglong) -> cython.ulonglong:
    """Return a 32-bit hash, mixing eight bytes at a time."""
    state: cython.ulonglong = seed + length
    word: cython.ulonglong = 0
    at: cython.Py_ssize_t = 0
    while at + 8 < length:
        memcpy(cython.address(word), text + at, 8)
        state = (state ^ word) * GOLDEN
        state ^= state >> 32
        at += 8
    if length >= 8:
        memcpy(cython.address(word), text + length - 8, 8)
    else:
        for at in range(length):
            word = word << 8 | text[at]
    state = (state ^ word) * GOLDEN
    return ((state ^ (state >> 32)) * GOLDEN) >> 32


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def same(one: cython.p_const_uchar, other: cython.p_const_uchar, length: cython.Py_ssize_t) -> cython.bint:
    """Compare two strings. The compiler inlines a `memcmp` of eight bytes, but not one of any length."""
    if not 8 <= length <= 16:
        return memcmp(one, other, length) == 0
    return memcmp(one, other, 8) == 0 and memcmp(one + length - 8, other + length - 8, 8) == 0


@cython.final
@cython.cclass
class Coder:
    """Gives each distinct string the next of 0, 1, 2, … and the empty string -1.

    Label c is `text[starts[c]:starts[c + 1]]`. A slot is zero, or a label's hash above its code plus one.
    """

    slots: cython.ulonglong[::1]
    starts: cython.longlong[::1]
    text: cython.uchar[::1]
    size: cython.Py_ssize_t
    seed: cython.ulonglong
    touched: cython.ulonglong  # keeps the compiler from removing the loads of `_warm`

    def __init__(self) -> None:
        self.slots = np.zeros(4 * GROUP, np.uint64)
        self.starts = np.zeros(2 * GROUP + 1, np.int64)
        self.text = np.zeros(1, np.uint8)
        self.seed = int.from_bytes(os.urandom(7))

    def labels(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the offsets and bytes of the labels, in Arrow's layout."""
        return np.asarray(self.starts[: self.size + 1]), np.asarray(self.text[: self.starts[self.size]])

    def add(self, offsets: cython.const[cython.longlong][::1], data: cython.const[cython.uchar][::1]) -> np.ndarray:
        """Return the code of each string `data[offsets[i]:offsets[i + 1]]`. The offsets must not decrease."""
        count: cython.Py_ssize_t = offsets.shape[0] - 1
        result = np.full(count, -1, np.int32)
        if offsets[count] == offsets[0]:
            return result
        if offsets[0] < 0 or offsets[count] > data.shape[0]:
            raise ValueError("the offsets lie outside the data")
        codes: cython.int[::1] = result
        first: cython.Py_ssize_t = 0
        last: cython.Py_ssize_t
        with cython.nogil:
            while first < count:
                last = min(first + GROUP, count)
                self._reserve(offsets[last] - offsets[first])
                self._add_group(
                    cython.address(offsets[first]), last - first, cython.address(data[0]), cython.address(codes[first])
                )
                first = last
        return result

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def _reserve(self, length: cython.Py_ssize_t) -> cython.int:
        """Make room for a group of new labels with `length` bytes in all."""
        if self.starts[self.size] + length > self.text.shape[0]:
            with cython.gil:
                self.text = np.pad(self.text, (0, self.text.shape[0] + length))
        if self.size + GROUP < self.starts.shape[0]:
            return 0
        with cython.gil:
            old: cython.ulonglong[::1] = self.slots
            self.slots = np.zeros(2 * old.shape[0], np.uint64)
            self.starts = np.pad(self.starts, (0, self.starts.shape[0] - 1))
        mask: cython.Py_ssize_t = self.slots.shape[0] - 1
        slot: cython.Py_ssize_t
        for slot in range(old.shape[0]):
            if old[slot]:
                at: cython.Py_ssize_t = (old[slot] >> 32) & mask
                while self.slots[at]:
                    at = (at + 1) & mask
                self.slots[at] = old[slot]
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def _warm(self, hashes: cython.p_ulonglong, count: cython.Py_ssize_t) -> cython.int:
        """Load what the look-ups will need, in loops whose loads do not wait for one another."""
        found = cython.declare(cython.longlong[256])
        mask: cython.Py_ssize_t = self.slots.shape[0] - 1
        touched: cython.ulonglong = 0
        row: cython.Py_ssize_t
        for row in range(count):
            touched += self.slots[hashes[row] & mask]
        for row in range(count):
            at: cython.Py_ssize_t = hashes[row] & mask
            while self.slots[at] and self.slots[at] >> 32 != hashes[row]:
                at = (at + 1) & mask
            found[row] = self.slots[at] & LOW_HALF
        for row in range(count):
            touched += self.starts[found[row]]
            found[row] = self.starts[max(found[row] - 1, 0)]
        for row in range(count):
            touched += self.text[found[row]] + self.text[min(found[row] + 15, self.text.shape[0] - 1)]
        self.touched = touched
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def _add_group(
        self,
        offsets: cython.p_const_longlong,
        count: cython.Py_ssize_t,
        data: cython.p_const_uchar,
        codes: cython.p_int,
    ) -> cython.int:
        hashes = cython.declare(cython.ulonglong[256])
        row: cython.Py_ssize_t
        for row in range(count):
            hashes[row] = hash_of(data + offsets[row], offsets[row + 1] - offsets[row], self.seed)
        if self.size > CACHED:
            self._warm(hashes, count)
        slots: cython.p_ulonglong = cython.address(self.slots[0])
        starts: cython.p_longlong = cython.address(self.starts[0])
        text: cython.p_uchar = cython.address(self.text[0])
        mask: cython.Py_ssize_t = self.slots.shape[0] - 1
        for row in range(count):
            length: cython.Py_ssize_t = offsets[row + 1] - offsets[row]
            if length == 0:
                continue
            at: cython.Py_ssize_t = hashes[row] & mask
            while slots[at]:
                code: cython.Py_ssize_t = (slots[at] & LOW_HALF) - 1
                if (
                    slots[at] >> 32 == hashes[row]
                    and starts[code + 1] - starts[code] == length
                    and same(text + starts[code], data + offsets[row], length)
                ):
                    break
                at = (at + 1) & mask
            else:
                memcpy(text + starts[self.size], data + offsets[row], length)
                starts[self.size + 1] = starts[self.size] + length
                self.size += 1
                slots[at] = hashes[row] << 32 | self.size
            codes[row] = (slots[at] & LOW_HALF) - 1
        return 0
