"""Which partition a row belongs to, and whether cases pass between people, which only the whole log can show."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Final

import numpy as np

from forehint.core._hashes import digests
from forehint.readers.labels import combinations, marked
from forehint.readers.plan import ids, session_ids
from forehint.readers.planning import CaseSurvey
from forehint.readers.users import UNKNOWN, named_users, resolved_users

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from forehint.core.log import Column
    from forehint.readers import Plan, Table

NOBODY: Final = 0
"""The hash of a missing id."""


def _hashes(column: Column) -> NDArray[np.uint64]:
    """Return a hash of each row's label that is the same in every process."""
    return digests(column.labels)[column.codes]


@dataclass(frozen=True)
class Pairs:
    """Hashes of ids that stand in one row, such as a case and its user. Each pair comes once, sorted by `first`."""

    first: NDArray[np.uint64]
    second: NDArray[np.uint64]
    rows: int = 0
    """Those that have the first id."""

    @classmethod
    def of(cls, table: Table, first: list[str], second: list[str]) -> Pairs:
        """Return the pairs of the rows that have the first id."""
        columns = [ids(table, first, ()), ids(table, second, ())]
        rows = combinations(columns)[0]
        rows = rows[columns[0].codes[rows] >= 0]
        firsts, seconds = (_hashes(column)[rows] for column in columns)
        return cls._distinct(firsts, seconds, int((columns[0].codes >= 0).sum()))

    @classmethod
    def _distinct(cls, first: NDArray[np.uint64], second: NDArray[np.uint64], rows: int) -> Pairs:
        order = np.lexsort((second, first))
        first, second, new = first[order], second[order], np.ones(len(order), bool)
        new[1:] = (first[1:] != first[:-1]) | (second[1:] != second[:-1])
        return cls(first[new], second[new], rows)

    def merge(self, other: Pairs) -> Pairs:
        """Return the pairs of both."""
        return self._distinct(
            np.append(self.first, other.first), np.append(self.second, other.second), self.rows + other.rows
        )

    def divide(self, parts: int) -> Iterator[Pairs]:
        """Yield the pairs in parts that have no first id in common. The first part stands for all the rows."""
        part_of = self.first % np.uint64(parts)
        for part in range(parts):
            yield Pairs(self.first[part_of == part], self.second[part_of == part], 0 if part else self.rows)

    def cases(self) -> CaseSurvey:
        """Return what the pairs show, if they are of cases and users."""
        repeats = int((self.first[1:] == self.first[:-1]).sum())
        return CaseSurvey(len(self.first) - repeats, self.rows, repeats > 0)


def partition_of(table: Table, plan: Plan, partitions: int, aliases: dict[str, str]) -> NDArray[np.uint64]:
    """Return each row's partition: by its user, or else its session. The rest stay together."""
    keys = np.full(len(table), NOBODY, np.uint64)
    if "user" in plan.roles:
        users = resolved_users(named_users(table, plan), table, plan, aliases)
        keys = np.where(marked(users, UNKNOWN.__eq__), keys, _hashes(users))
    if "session" in plan.roles and (keys == NOBODY).any():
        keys = np.where(keys == NOBODY, _hashes(session_ids(table, plan)), keys)
    return keys % np.uint64(partitions)
