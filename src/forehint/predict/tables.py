"""Growing, saving and thinning the arrays of C records that the kernels keep."""

from __future__ import annotations

from typing import Any

import numpy as np

THINNED = 8_192
"""Rows that are thinned in one go when room is short, so that no call takes long however large a model is."""
_QUICK_COPY, _RESERVED = 1 << 20, 1 << 26  # bytes


def record(**fields: Any) -> np.dtype:
    """Return the dtype of a C struct. Cython checks it against the struct of the same name."""
    return np.dtype(list(fields.items()), align=True)


def array(view: Any) -> np.ndarray:
    """Return the array behind a kernel's typed view."""
    return view.base


def with_room(view: Any, needed: int = 0) -> np.ndarray:
    """Return a copy of a view's rows with spare zeroed rows after them, and at least `needed` in all.

    The spare rows take no memory until they are written.
    """
    rows = array(view)
    larger = np.zeros((max(needed, 2 * len(rows) + 16), *rows.shape[1:]), rows.dtype)
    larger[: len(rows)].view(np.uint8)[:] = rows.view(np.uint8)  # records would be copied field by field
    return larger


def with_reserve(view: Any, needed: int = 0) -> np.ndarray:
    """Do as `with_room`, for a table that grows between questions. Once a copy would pause them, reserve far more."""
    rows = array(view)
    return with_room(view, max(needed, _RESERVED // rows.strides[0] if rows.nbytes > _QUICK_COPY else 0))


def to_fields(rows: np.ndarray, *derived: str) -> dict[str, np.ndarray]:
    """Return an array per field, so that a file does not depend on C's layout. `derived` fields are left out."""
    return {name: rows[name].copy() for name in rows.dtype.names or () if name not in derived}


def from_fields(fields: dict[str, np.ndarray], dtype: np.dtype) -> np.ndarray:
    """Undo `to_fields`."""
    rows = np.zeros(max(map(len, fields.values())), dtype)
    for name, values in fields.items():
        rows[name] = values
    return rows


def renumbering(kept: np.ndarray) -> np.ndarray:
    """Return each row's number once only the rows marked in `kept` remain, or -1."""
    return np.where(kept, np.cumsum(kept) - 1, -1).astype(np.int32)


def is_identity(codes: np.ndarray) -> bool:
    """Say whether a renumbering changes nothing."""
    return np.array_equal(codes, np.arange(len(codes)))


def usefulness(uses: np.ndarray, idle_epochs: np.ndarray) -> np.ndarray:
    """Score what may be dropped. An epoch ends whenever room is made; much use outweighs long idleness."""
    return uses / np.sqrt(1.0 + idle_epochs)


def next_part(epoch: int, parts: int) -> int:
    """Return which of a table's parts to thin in an epoch. Steps of the golden ratio reach all alike, at any stride."""
    return (epoch * 0x9E3779B9 % 2**32 * parts) >> 32


def better_half(score: np.ndarray, tie_break: np.ndarray) -> np.ndarray:
    """Mark the half of the rows with the higher scores, or a few less where both score and tie-break are equal."""
    kept = np.zeros(len(score), bool)
    if len(score) > 1:  # the bits of a positive number sort as it does
        packed = score.astype(np.float32).view(np.uint32).astype(np.uint64) << 32 | tie_break.astype(np.uint32)
        middle = (len(score) + 1) // 2
        kept = packed > np.partition(packed, middle - 1)[middle - 1]
    return kept
