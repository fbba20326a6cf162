"""Column names: how they are compared, and which of them are worth reading."""

from __future__ import annotations

import re
import sys
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from forehint.core.errors import InputError
from forehint.core.lazy import cached_property

NAMES_SHOWN = 25
"""Columns that a message lists."""
MOST_COLUMNS = 300
"""Columns that can get a role without a usual name, counted from the first."""
DESCRIBED = ("action", "page", "thing", "attribute")
"""Kinds of word that may be followed by a `describing` one."""
LONGEST_NAME = 100
"""Characters of a name in which words are sought."""


@lru_cache(maxsize=4096)
def normal(name: str) -> str:
    """Return a name without letter case, spaces, punctuation other than dots, or a unit in brackets after it.

    The `*.` with which a query for all columns may start their names is dropped too.
    """
    return re.sub(r"^\*\.| [(\[][^()\[\]]*[)\]]\s*$|[^\w.]|_", "", name.casefold()) or name.strip()


@cache
def conventions() -> dict[str, dict[str, Any]]:
    """Return the table of recognised names."""
    return tomllib.loads(Path(__file__).with_name("conventions.toml").read_text("utf-8"))


def flat(tiers: Iterable[str | list[str]]) -> list[str]:
    """Return every name of a convention's entry."""
    return [name for tier in tiers for name in ([tier] if isinstance(tier, str) else tier)]


@cache
def _tiers(role: str) -> dict[str, int]:
    tiers = enumerate(conventions()["usual"].get(role, []))
    return {normal(name): rank for rank, tier in tiers for name in flat([tier])}


def usual_rank(role: str, name: str) -> int | None:
    """Return the place of a name among the usual ones for a role, from 0 for the likeliest; None if it is not one."""
    return _tiers(role).get(normal(name))


def is_usual(name: str, *roles: str) -> bool:
    """Return whether a name is a usual one for any of some roles."""
    return any(usual_rank(role, name) is not None for role in roles)


@lru_cache(maxsize=4096)
def words(name: str) -> str:
    """Return the words of a name in lower case, such as `server timestamp` for `ServerTimestamp (UTC)`."""
    name = re.sub(r" [(\[][^()\[\]]*[)\]]\s*$", "", unicodedata.normalize("NFKC", name[-LONGEST_NAME:]))
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    return " ".join(re.findall(r"[^\W\d_]+", spaced.lower()))


@cache
def _vocabulary(kind: str) -> tuple[set[str], tuple[str, ...], tuple[str, ...]]:
    """Return the whole words of a kind, and those that may start or end a longer one."""
    known = (conventions()["words"] | conventions()["values"])[kind].split()
    starts, ends = (word[:-1] for word in known if word[-1] == "*"), (word[1:] for word in known if word[0] == "*")
    return {word.replace("_", " ") for word in known}, tuple(starts), tuple(ends)


def _stems(text: str, endings: set[str], most: int = 4) -> Iterator[str]:
    """Yield a text, and what is left of it without up to `most` endings, each perhaps led by a linking `s`."""
    yield text
    for ending in filter(text.endswith, endings) if most else ():
        stem = text.removesuffix(ending).rstrip()
        yield from _stems(stem, endings, most - 1)
        yield stem.removesuffix("s")


@lru_cache(maxsize=1 << 14)
def has_word(kind: str, name: str, *, anywhere: bool = False) -> bool:
    """Return whether the last word of a name that counts, or any word, is one of a kind in `conventions.toml`.

    >>> has_word("session", "user_session"), has_word("user", "user_session"), has_word("user", "visitorid")
    (True, False, True)
    """
    whole, starts, ends = _vocabulary(kind)
    endings = _vocabulary("neutral")[0] | (_vocabulary("describing")[0] if kind in DESCRIBED else set())
    for stem in words(name).split() if anywhere else _stems(words(name), endings):
        before, last = ["", "", *stem.split()][-2:]
        is_known = not whole.isdisjoint((last, last.removeprefix("id"), f"{before} {last}"))
        is_known |= last.startswith(starts) or last.endswith(ends)
        if is_known and before not in ("in", "per"):  # as in `events_per_session`
            return True
    return False


def has_any(name: str, *kinds: str) -> bool:
    """Return whether the last word of a name that counts is of any of some kinds."""
    return any(has_word(kind, name) for kind in kinds)


def is_quantity(name: str) -> bool:
    """Return whether any word of a name speaks of an amount."""
    return has_word("quantity", name, anywhere=True)


def is_silent(name: str) -> bool:
    """Return whether a name says nothing against the column's being the id of a person or a case."""
    return not has_any(name, "action", "page", "thing", "quantity", "attribute", "order", "time")


def listed(names: Iterable[str]) -> str:
    """Return names for a message."""
    shown = [repr(name[:60]) for name in names]
    return ", ".join(shown[:NAMES_SHOWN]) + (f" and {len(shown) - NAMES_SHOWN} more" if shown[NAMES_SHOWN:] else "")


def spelled(name: str, names: Iterable[str]) -> list[str]:
    """Return the column of exactly this name or, failing that, all that differ from it only in spelling."""
    alike = [other for other in names if normal(other) == normal(name)]
    return [name] if name in alike else alike


def only(columns: list[str], what: str, advice: str) -> str | None:
    """Return the one column that could be `what`, if any. Two are an error."""
    if len(columns) > 1:
        raise InputError(f"The {what} could be any of the columns {listed(columns)}. {advice}")
    return columns[0] if columns else None


@dataclass(frozen=True)
class Wanted:
    """The columns that a reader should load: `name in wanted`. Of the others it reports only the names."""

    labels: frozenset[str] = frozenset()
    """Like `numbers` and `times`, these names are in their `normal` form."""
    numbers: frozenset[str] = frozenset()
    times: frozenset[str] = frozenset()
    groups: tuple[str, ...] = ()
    """Every field under one of these is wanted. Each ends with a dot."""
    session: str = ""
    """The name that the user gave for the session."""
    others: bool = False
    """Whether all other columns are wanted too, so that their values can be looked at."""
    rows: int = sys.maxsize
    """A reader may stop once it has so many."""

    @property
    def is_sample(self) -> bool:
        """Whether only the first rows are wanted."""
        return self.rows < sys.maxsize

    def is_session(self, name: str) -> bool:
        """Return whether the user has named a column as the session."""
        return normal(name) == normal(self.session)

    def among(self, names: Sequence[str]) -> Wanted:
        """Return what is wanted of a table with these columns. Of a very wide one, only the first others are."""
        if not self.others or len(names) <= MOST_COLUMNS:
            return self
        return replace(self, others=False).plus(names[:MOST_COLUMNS])

    def plus(self, labels: Iterable[str] = (), numbers: Iterable[str] = (), times: Iterable[str] = ()) -> Wanted:
        """Return these columns and some more."""
        return replace(
            self,
            labels=self.labels.union(map(normal, labels)),
            numbers=self.numbers.union(map(normal, numbers)),
            times=self.times.union(map(normal, times)),
        )

    @cached_property
    def _names(self) -> frozenset[str]:
        return self.labels | self.numbers | self.times

    @cached_property
    def _parents(self) -> set[str]:
        return {path[:at] for path in (*self._names, *self.groups) for at, letter in enumerate(path) if letter == "."}

    def by_name(self, name: str) -> bool:
        """Return whether a column or a field in it is wanted for its name, and not as one of the `others`."""
        return normal(name) in self._names or normal(name) in self._parents or normal(name).startswith(self.groups)

    def __contains__(self, name: str) -> bool:
        return self.others or normal(name) in self._names or normal(name).startswith(self.groups)

    def is_parent(self, name: str) -> bool:
        """Return whether a wanted field may be nested in this one."""
        return self.others or normal(name) in self._parents

    def needs(self, name: str) -> bool:
        """Return whether a column is wanted, or may hold a field that is."""
        return self.others or self.by_name(name)

    def is_label(self, name: str) -> bool:
        """Return whether a column's values are likely to repeat, so that coding them saves memory."""
        return normal(name) in self.labels

    def is_time(self, name: str) -> bool:
        """Return whether a column is wanted only for its times, so that their spelling need not be kept."""
        return normal(name) in self.times and not self.is_label(name)

    def score(self, names: Iterable[str]) -> int:
        """Return how much a row of names looks like the header that is sought."""
        return len({normal(name) for name in names if self.by_name(name)})
