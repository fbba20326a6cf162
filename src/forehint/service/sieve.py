"""Rules out most keys that were never stored, without reading the disk: a Bloom filter with one hash."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import compress
from typing import TYPE_CHECKING, Final

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

BYTES: Final = 2**21
"""Of new keys, 6% pass once it holds a million, and half at twelve million. Those that pass only cost a look-up."""


class Sieve:
    """The last four bytes of a key must be a hash. `bits` is all that there is to save."""

    def __init__(self, bits: bytes | None = None) -> None:
        self.bits = np.zeros(BYTES, np.uint8) if bits is None else np.frombuffer(bits, np.uint8).copy()

    def _places(self, keys: Iterable[bytes]) -> tuple[NDArray[np.uint32], NDArray[np.uint8]]:
        hashes = np.frombuffer(b"".join([key[-4:] for key in keys]), "<u4")
        return (hashes >> 3) % len(self.bits), (1 << (hashes & 7)).astype(np.uint8)

    def add(self, keys: Iterable[bytes]) -> None:
        np.bitwise_or.at(self.bits, *self._places(keys))

    def passing(self, keys: list[bytes]) -> list[bytes]:
        """Return the keys that may have been added."""
        places, bits = self._places(keys)
        return list(compress(keys, (self.bits[places] & bits).tolist()))
