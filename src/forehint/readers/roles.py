"""Gives each role its columns: those that the user named, those of a known export, or those with the best evidence."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import Any

import numpy as np

from forehint.core.errors import InputError
from forehint.core.log import GROUPS
from forehint.readers.candidates import NAMING, candidates, plainly_named, possible_actions, shows_views
from forehint.readers.evidence import Facts, time_facts
from forehint.readers.names import (
    conventions,
    flat,
    has_any,
    has_word,
    is_quantity,
    is_usual,
    listed,
    normal,
    only,
    spelled,
    usual_rank,
    words,
)
from forehint.readers.options import EVERY_COLUMN, ROLES, Options, option
from forehint.readers.profiles import ENOUGH, Profile, TableSample
from forehint.readers.scoring import JOINT, chances, score, weigh
from forehint.readers.table import Table
from forehint.readers.time_columns import NUMBERS, date_for, is_dated, may_be_time, runs_one_way, time_candidates
from forehint.readers.timeline import Timeline

BY_NAME = ("state", "next_state", "goal", "cost", "lifecycle", "event_id", "deleted")
"""Roles that no content shows."""
SHOWN = ("action", *(role for role in ROLES if role != "action"), "page", "kind", "device", "agent", "event_id")
ALL = (*SHOWN, "lifecycle", "deleted", "author", *GROUPS, "order")
"""Every role, in the order in which they are shown. `conventions.toml` explains those that have no option."""
CLOSE = 0.75
"""A column with this share of the best score is named as a rival."""
DOUBT = 0.05
"""A column that has a role with this probability is named as a rival."""
MOST_RIVALS = 3
MOST_CATEGORIES = 100
"""Ids with more values than this name things, and not kinds of thing."""

Scores = dict[tuple[str, ...], float]


def find_convention(names: list[str]) -> dict[str, Any]:
    """Return the first export whose marks are all among the names, or else the usual names."""
    present = set(map(normal, names))
    known = conventions()["exports"].values()
    return next((entry for entry in known if present.issuperset(map(normal, entry["marks"]))), conventions()["usual"])


def likeliest(role: str, names: list[str], convention: dict[str, Any]) -> list[str]:
    """Return the columns whose names are most likely to have a role, all equally so."""
    for tier in convention.get(role, []) if convention["marks"] else []:
        if found := spelled(tier, names):
            return found
    ranks = {name: rank for name in names if (rank := usual_rank(role, name)) is not None}
    return [name for name in ranks if ranks[name] == min(ranks.values()) and convention.get(role) != []]


def find_column(name: str, role: str, table: Table) -> str:
    """Return the column that the user means by a name, given for a role or another option."""
    if column := only(spelled(name, table.columns), role, f"Give its exact name with {option(role)}."):
        return column
    inside = [other for other in table.names if other.startswith(f"{name}.") or other.endswith(f".{name}")]
    close = inside[:1] or get_close_matches(name, table.names, 1)
    advice = f"Did you mean {close[0]!r}?" if close else f"The columns are {listed(table.names)}."
    raise InputError(f"There is no column {name!r} for {option(role)}. {advice}")


def _named(role: str, readings: list[list[str]], table: Table) -> list[str]:
    """Return the columns that the user named for a role."""
    names = next((names for names in readings if all(spelled(name, table.columns) for name in names)), readings[-1])
    names = [name for name in names if (role, name) != ("details", EVERY_COLUMN)]
    if role == "cost" and len(names) > 1:
        raise InputError("--cost takes one column.")
    return list(dict.fromkeys(find_column(name, role, table) for name in names))


def _names_people(column: Profile, *kinds: str) -> float:
    """Score a column as one of people or of their devices, by its name and by how many rows it fills."""
    is_label = column.shape in ("id", "integer", "words", "address") and not is_quantity(column.name)
    return column.filled * (is_usual(column.name, *kinds) + (is_label and has_any(column.name, *kinds)))


def is_fact(column: Profile, session: Profile | None, sample: TableSample) -> bool:
    """Return whether a column would make a detail: it varies, and is a quantity or a label that sessions share."""
    if column.distinct + (column.filled < 1) < 2 or column.shape in ("date", "clock", "address"):
        return False
    is_code = column.shape == "id" or words(column.name).endswith("id") or has_word("order", column.name)
    if column.shape in NUMBERS and not is_code:
        is_counter = column.repeats < 0.5 and runs_one_way(column.numbers)
        return not is_counter and not is_dated(sample, column, None)
    owners = np.arange(len(sample)) if session is None else session.codes
    pairs = np.sort((column.codes.astype(np.int64) << 32 | owners + 1)[column.codes >= 0])
    is_shared = np.count_nonzero(np.diff(pairs)) + 1 >= 2 * column.distinct
    return bool(is_shared) and not (is_code and column.distinct > MOST_CATEGORIES)


class Assignment:
    """The columns of each role, and how sure the choice is. A role whose list is empty has been left out."""

    def __init__(self, table: Table, options: Options) -> None:
        self.roles = {role: _named(role, given, table) for role in (*ROLES, *GROUPS) if (given := options.named(role))}
        self.options, self.sample, self.convention = options, TableSample(table), find_convention(table.names)
        if table.names[-1:] == ["row"]:  # in the table of `Log.to_arrow`, each role has its own name
            known = {
                *flat(self.roles.values()),
                *(n for n in table.names if is_usual(n, *ALL)),
            }
            if known & {"action", "x"}:
                self.sample.profiles = {name: column for name, column in self.sample.profiles.items() if name in known}
        self.rivals: dict[str, list[str]] = {}
        """For each role that is in doubt or was not found, the other columns that might do."""
        self.unsure: list[str] = []
        """The roles that have a column, and may well have none."""
        self.also_useful: list[str] = []
        """Columns that have no role, and were evidence for one."""
        self.are_cases = self.are_visitors = self.has_views = self.blanks_are_views = False
        self.clock_restarts = False
        """Whether the time starts again within a session, and no column says where."""
        self.are_requests = table.parts[0].format == "access"
        self.time_facts: dict[tuple[str, ...], Facts] = {}
        """What speaks for each choice of the time, if it had to be chosen."""
        self._take_known(table)
        self._take_time()
        self.timeline = Timeline(self.sample, tuple(self.roles.get("time", ())), options.time_format)
        self.candidates = {role: self._candidates(role) for role in JOINT}
        """The columns that could have each of the roles that are chosen together. None stands for no column."""
        self._take_likeliest()
        self._take_visitor()
        self._settle_cases()
        self._take_period()
        self._take_pages()
        self._take_by_name(table)
        self._take_helpers()
        if options.takes_every_column:
            self._take_other_details()

    def profile(self, *roles: str) -> Profile | None:
        """Return the profile of the first of some roles that has a column."""
        names = [name for role in roles for name in self.roles.get(role, [])]
        return next((self.sample.profiles[name] for name in names if name in self.sample.profiles), None)

    def last_resorts(self) -> list[str]:
        """Return the free columns that repeat most, to suggest where none looks like an action."""
        return [column.name for column in sorted(self._free(), key=lambda column: -column.repeats)[:MOST_RIVALS]]

    def is_named(self, role: str) -> bool:
        """Return whether more than its values speak for a role's column."""
        name, kinds = self.roles[role][-1], NAMING[role]
        is_given = getattr(self.options, role) is not None or role in self.sample.table.roles
        is_given |= self.are_requests or bool(self.convention["marks"])
        prefix = self.sample.profiles[name].prefix if name in self.sample.profiles else ""
        return is_given or is_usual(name, role) or has_any(name, *kinds) or has_any(prefix, *kinds)

    def _free(self) -> list[Profile]:
        taken = set(flat(self.roles.values()))
        return [column for name, column in self.sample.profiles.items() if name not in taken]

    def _unclaimed(self) -> list[Profile]:
        """Return the free columns that no role will take for their names alone."""
        kept = (*BY_NAME, "details", "measures")
        groups = tuple(f"{group}." for group in GROUPS if group != "context" or "action" in self.sample.profiles)
        return [
            column
            for column in self._free()
            if not is_usual(column.name, *kept)
            and column.name not in self.sample.table.roles.get("details", [])
            and not normal(column.name).startswith(groups)
        ]

    def _take_best(self, role: str, score: Callable[[Profile], float], among: Iterable[Profile]) -> bool:
        """Give a role that is still open to the column with the best score, if any is above 0."""
        return role not in self.roles and self._take(role, {(column.name,): score(column) for column in among})

    def _take(self, role: str, scores: Scores) -> bool:
        ranked = sorted((names for names in scores if scores[names] > 0), key=lambda names: -scores[names])
        if not ranked:
            return False
        best, *others = ranked
        least = scores[best] * CLOSE
        close = [names for names in others if scores[names] >= least and names[0] not in best]
        if (rank := usual_rank(role, best[-1])) is not None and role != "action" and normal(best[-1]) != "date":
            close = [names for names in close if usual_rank(role, names[-1]) == rank]  # only one as usual casts doubt
        if role != "action":
            columns, chosen = [self.sample.profiles[names[-1]] for names in close], self.sample.profiles[best[-1]]
            close = [
                names
                for names, column in zip(close, columns, strict=True)
                if not column.groups_like(chosen) and column.filled >= CLOSE * chosen.filled
            ]
        self.roles[role], self.rivals[role] = list(best), [",".join(names) for names in close[:MOST_RIVALS]]
        return True

    def _take_known(self, table: Table) -> None:
        """Take what the format or the kind of export settles."""
        for role, names in table.roles.items():
            if role not in GROUPS:
                self.roles.setdefault(role, names)
        for role in ("action", "user", "session", "time") if self.convention["marks"] else ():
            if found := likeliest(role, [column.name for column in self._free()], self.convention):
                self.roles.setdefault(role, found[:1])
            elif role == "session":
                self.roles.setdefault(role, [])

    def _take_time(self) -> None:
        time_format = self.options.time_format
        if "time" not in self.roles:
            free = [column for column in self._unclaimed() if normal(column.name) not in JOINT]
            choices = time_candidates(self.sample, free, time_format)
            plain = {column.name: is_dated(self.sample, column, None) for column in plainly_named("time", free)}
            choices = [n for n in choices if n[-1] in plain and (n[1:] or plain[n[-1]])] or choices
            is_named = any(is_usual(names[-1], "time") for names in choices)
            facts = time_facts(choices, self.sample, time_format)
            self.time_facts = {names: facts[names] for names in facts if names or not is_named}
            weighed = chances({names: score("time", facts) for names, facts in self.time_facts.items()})
            best, *others = weighed
            close = [names for names in others if names and weighed[names] >= DOUBT and not self._agree(names, best)]
            spare = [column.name for column in free if not best and may_be_time(column)]
            self.rivals["time"] = list(dict.fromkeys([*map(",".join, close), *spare]))[:MOST_RIVALS]
            if best:
                self.roles["time"] = list(best)
                self.unsure += ["time"] * (weighed.get((), 0) >= DOUBT)
        elif len(self.roles["time"]) == 1 and (clock := self.profile("time")) and clock.shape == "clock":
            self.roles["time"] = [*date_for(self.sample, clock.name, self._free(), time_format), clock.name]

    def _agree(self, one: tuple[str, ...], other: tuple[str, ...]) -> bool:
        """Return whether one choice of the time is part of another, or gives the same times."""
        if not other or one[0] in other or len(self.sample) < ENOUGH:
            return one[0] in other
        first, second = (self.sample.seconds(names, self.options.time_format) for names in (one, other))
        return bool((abs(first - second) < 1).mean() >= 0.95)

    def _candidates(self, role: str) -> list[Profile | None]:
        """Only a usual name makes an action beside named measures, an id in a known export, or a second actor."""
        if role in self.roles:
            return [self.profile(role)]
        if role == "action":
            labels = possible_actions(self._free(), self._unclaimed(), self.timeline)
            return candidates(role, labels, needs_usual_name=bool(self.roles.get("measures")))
        is_known = bool(self.convention["marks"]) or self.are_requests
        has_actor = role == "user" and "org:resource" in self.sample.profiles
        return candidates(role, self._unclaimed(), needs_usual_name=is_known or has_actor)

    def _take_likeliest(self) -> None:
        for role, weighed in weigh(self.candidates, self.timeline).items():
            best, *others = weighed
            if role in self.roles:
                continue
            names = (role, "kind") if role == "action" else (role,)
            usual = [c for c in weighed if c and c.distinct > 1 and is_usual(c.name, *names)]
            close = [c for c in others if c and (weighed[c] >= DOUBT or (c in usual and best not in usual))]
            close = [column for column in close if not (best and column.groups_like(best))]
            self.rivals[role] = [column.name for column in close[:MOST_RIVALS]]
            if best:
                self.roles[role] = [best.name]
                self.unsure += [role] * (role != "action" and weighed.get(None, 0) >= DOUBT)

    def _take_visitor(self) -> None:
        """Take an address as the user, hashed. Where it asks for pages and not all have logged in, add its agent."""
        user, action = self.profile("user"), self.profile("action")
        columns = [*filter(None, [user]), *self._free()]
        logged = self.are_requests and "address"
        addresses = [c for c in columns if c.has_addresses or has_word("address", c.name) or c.name == logged]
        address = max(
            addresses,
            key=lambda c: (c.name == logged, c is user, has_word("address", c.name), c.distinct),
            default=None,
        )
        is_open = self.options.user is None
        if address and action and not (user and (not is_open or usual_rank("user", user.name) == 0)):
            self.are_requests |= action.shape == "page"
        agents = [c.name for c in columns if normal(c.name).endswith("useragent") or "Mozilla/" in "".join(c.values)]
        self.roles["agent"] = agents[:1] * self.are_requests
        if address and is_open and (user is address or (self.are_requests and not (user and user.filled >= 0.95))):
            self.roles["user"], self.are_visitors = [address.name, *agents[:1]], True
        if self.are_requests:
            self.rivals["action"] = []
        self.also_useful += [column.name for column in addresses]

    def _settle_cases(self) -> None:
        """Say whether sessions are cases. Those who work on a case are then a fact about its events."""
        session, action = self.profile("session"), self.profile("action")
        if not session or has_any(session.name, "session", "play"):
            return
        is_sure = self.options.session is not None or is_usual(session.name, "session")
        is_named = any(
            has_word(k, n, anywhere=is_sure) for k in ("case", "work") for n in (session.name, session.prefix)
        )
        is_process = bool(action and self.timeline.is_case(session, action))
        self.are_cases = is_named or is_process
        user = self.profile("user")
        if is_named and is_process and user and self.options.user is None:  # who asked for a case takes no steps in it
            if not is_usual(user.name, "user"):
                del self.roles["user"]
            elif not self.timeline.changes(user, session):
                self.unsure.append("user")
        if self.are_cases and not self.convention["marks"] and "details" not in self.sample.table.roles:
            self._take_best("staff", self._works_on_cases, self._unclaimed())

    def _works_on_cases(self, column: Profile) -> float:
        """Score a column as staff. One that is named as a user must be the only such, and change within a case."""
        hands_over = "user" not in self.roles and self.timeline.changes(column, self.profile("session")) > 0
        return _names_people(column, "staff", *["user"] * hands_over)

    def _take_period(self) -> None:
        """Where the clock starts again within a session or a user, let the column that says so part the sessions."""
        if self.options.session is None:
            columns, free = list(self.sample.profiles.values()), {column.name for column in self._free()}
            scores = self.timeline.periods(columns, self.profile("session"), self.profile("user"))
            session = self.roles.get("session", [])
            is_found = self._take("session", {(*session, name): scores[name] for name in scores if name in free})
            self.clock_restarts = bool(scores) and not is_found

    def _take_pages(self) -> None:
        """Take the columns that say which page was viewed."""
        free, action = [c.name for c in self._free() if not self._is_attribute(c)], self.profile("action")
        is_known = self.convention["marks"] and "page" in self.convention
        kinds = likeliest("kind", free, self.convention)[:1]
        profiles = self.sample.profiles
        with_views = [n for n in (*self.roles.get("action", []), *kinds) if n in profiles and shows_views(profiles[n])]
        if action and not kinds and not is_known:  # Umami and others name only the other events
            pages = [column for column in self._free() if is_usual(column.name, "page")]
            blanks = [((action.codes < 0) & (page.codes >= 0)).sum() for page in pages if page.shape == "page"]
            self.blanks_are_views = bool(max(blanks, default=0) > 1 + len(self.sample) / 10)
            with_views += [action.name] * self.blanks_are_views
        if (is_known or with_views) and action and action.shape != "page" and len(self.roles["action"]) == 1:
            names = [*self.convention["page"]] if is_known else conventions()["usual"]["page"]
            self.roles["page"] = list(dict.fromkeys(found for name in names for found in spelled(name, free)[:1]))
            self.has_views = bool(with_views and self.roles["page"])
            self.roles["kind"] = kinds if self.roles["page"] and set(kinds) & set(with_views) else []

    def _take_by_name(self, table: Table) -> None:
        if "action" not in self.roles and not self.roles.get("measures"):  # an empty one, whose rows will be dropped
            empty = [name for name in table.columns if name not in self.sample.profiles]
            self.roles["action"] = likeliest("action", empty, self.convention)[:1]
        for role in BY_NAME:
            found = likeliest(role, [column.name for column in self._free()], self.convention)
            columns = [self.sample.profiles[name] for name in found]
            self._take_best(role, lambda column: not self._is_attribute(column), columns)
        self.roles["author"] = [
            found for name in self.convention.get("author", []) for found in spelled(name, table.columns)
        ]
        if not self.sample.profiles.keys() & {"author", "author_kind"}:
            self.roles["author"] = []
        for group in GROUPS:
            free = [column.name for column in self._free()]
            own = [name for name in table.roles.get(group, []) if name in free]
            # The `context` of other products' exports is written with the action, or after it.
            is_ours = group in ("details", "measures") or self.roles.get("action") == ["action"]
            found = [name for name in free if is_ours and normal(name).startswith(f"{group}.")]
            if not own and (group == "details" or not self.roles.get("action")):
                own = [name for name in free if is_usual(name, group)]
            staff = self.roles.pop("staff", [])
            self.roles.setdefault(group, [name for name in free if name in own or name in found] + staff)

    def _is_attribute(self, column: Profile) -> bool:
        """Return whether a `screen` is a size, or a `state` is part of an address: beside a city, and unchanging."""
        if normal(column.name) == "screen":
            return all(re.fullmatch(r"\d+ ?[x×] ?\d+", value) for value in column.values)
        if normal(column.name) != "state" or not any(has_word("place", name) for name in self.sample.table.names):
            return False
        owner = self.profile("session", "user")
        return len(self.sample) >= 2 * ENOUGH and self.timeline.changes(column, owner) < 0.02

    def _take_other_details(self) -> None:
        """Take each free column that may tell something, unless it is a copy of one that has a role."""
        taken = [column for role in ("action", "state", "user", "session", "goal") if (column := self.profile(role))]
        useful = [column for column in self._free() if is_fact(column, self.profile("session"), self.sample)]
        self.roles["details"] += [column.name for column in useful if not any(map(column.groups_like, taken))]
        # A column may first vary after the rows that are at hand.
        profiles = self.sample.profiles
        self.also_useful += [n for n in self.sample.table.columns if n not in profiles or profiles[n].distinct < 2]

    def _take_helpers(self) -> None:
        """Take what stands in for a missing user, and what orders events with equal times."""
        if (user := self.profile("user")) or self.roles.get("user"):
            if found := likeliest("device", [column.name for column in self._free()], self.convention):
                self.roles["device"] = found[:1]
            elif user and user.filled < 1 and not self.are_requests:
                self._take_best(
                    "device", lambda column: _names_people(column, "device") * column.distinct, self._free()
                )
        free = [column.name for column in self._free()]
        if known := [found for name in self.convention.get("order", []) for found in spelled(name, free)[:1]]:
            self.roles["order"] = known
        elif self.options.time is None or self.roles["time"]:
            owner = self.profile("session", "user")
            self._take_best("order", lambda column: self.timeline.counter(column, owner), self._free())
