"""Gives each role its columns: those that the user named, those of a known export, or those with the best evidence."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from functools import partial
from typing import Any

from forehint.core.errors import InputError
from forehint.core.log import GROUPS
from forehint.readers.evidence import CERTAIN, IDS, OWNER, WORDED, Timeline, is_id, name_points
from forehint.readers.names import (
    conventions,
    flat,
    has_any,
    has_word,
    is_quantity,
    is_silent,
    listed,
    normal,
    only,
    spelled,
    usual_rank,
)
from forehint.readers.options import EVERY_COLUMN, ROLES, Options, option
from forehint.readers.profiles import ENOUGH, MOSTLY, Profile, TableSample
from forehint.readers.table import Table
from forehint.readers.time_evidence import date_for, may_be_time, time_scores
from forehint.readers.web import is_page_view

BY_NAME = ("state", "next_state", "goal", "cost", "lifecycle", "event_id", "deleted")
"""Roles that no content shows."""
SHOWN = ("action", *(role for role in ROLES if role != "action"), "page", "kind", "device", "agent", "event_id")
ALL = (*SHOWN, "lifecycle", "deleted", "author", *GROUPS, "order")
"""Every role, in the order in which they are shown. `conventions.toml` explains those that have no option."""
CLOSE, CLOSE_TO_GUESS = 0.75, 0.45
"""A column with this share of the best score is named as a rival. Less will do for an action with no usual name."""
MOST_RIVALS = 3
LEAST_CLUSTERING = 0.4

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


class Assignment:
    """The columns of each role, and how sure the choice is. A role whose list is empty has been left out."""

    def __init__(self, table: Table, options: Options) -> None:
        self.roles = {role: _named(role, given, table) for role in (*ROLES, *GROUPS) if (given := options.named(role))}
        self.options, self.sample, self.convention = options, TableSample(table), find_convention(table.names)
        if table.names[-1:] == ["row"]:  # in the table of `Log.to_arrow`, each role has its own name
            known = {
                *flat(self.roles.values()),
                *(n for n in table.names if any(usual_rank(r, n) is not None for r in ALL)),
            }
            if known & {"action", "x"}:
                self.sample.profiles = {name: column for name, column in self.sample.profiles.items() if name in known}
        self.rivals: dict[str, list[str]] = {}
        """For each role that is in doubt or was not found, the other columns that might do."""
        self.by_content: list[str] = []
        """The roles whose columns have names that say nothing."""
        self.also_useful: list[str] = []
        """Columns that have no role, and were evidence for one."""
        self.are_cases = self.are_visitors = self.has_views = self.blanks_are_views = False
        self.clock_restarts = False
        """Whether the time starts again within a session, and no column says where."""
        self.stands_in = False
        """Whether the user is a device or the like."""
        self.are_requests = table.parts[0].format == "access"
        self._take_known(table)
        self._take_time()
        time = tuple(self.roles.get("time", ()))
        self.evidence = Timeline(self.sample, self.sample.seconds(time, options.time_format) if time else None)
        self._take_ids()
        if "action" not in self.roles:
            self._take("action", self._action_scores(self.profile("session", "user")))
        self._take_period()
        self._take_pages()
        self._take_by_name(table)
        self._take_helpers()
        if self.are_requests:
            self.rivals.pop("action", None)
        else:
            self._note_spare_ids()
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
        if role != "action":
            return role not in self.by_content
        name = self.roles[role][0]
        is_given = self.options.action is not None or role in self.sample.table.roles or self.are_requests
        return is_given or bool(name_points(role, name)) or has_any(name, "page", "thing")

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
            if all(usual_rank(role, column.name) is None for role in kept)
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
        is_guess = role == "action" and usual_rank(role, best[0]) is None
        least = scores[best] * (CLOSE_TO_GUESS if is_guess else CLOSE)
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
            free = [column for column in self._unclaimed() if name_points("action", column.name) < CERTAIN]
            if not self._take("time", time_scores(self.sample, free, time_format)):
                self.rivals["time"] = [column.name for column in free if may_be_time(column)][:MOST_RIVALS]
        elif len(self.roles["time"]) == 1 and (clock := self.profile("time")) and clock.shape == "clock":
            self.roles["time"] = [*date_for(self.sample, clock.name, self._free(), time_format), clock.name]

    def _action_scores(self, owner: Profile | None) -> Scores:
        """Score the free columns. One with another role's name competes only where nothing else would make a log."""
        free, unclaimed = self._free(), self._unclaimed()
        named = [column for column in free if usual_rank("action", column.name) is not None]
        has_measures = any(usual_rank("measures", c.name) is not None or c.name.startswith("measures.") for c in free)
        if self.roles.get("measures"):
            columns = named
        elif named or has_measures:
            columns = [column for column in free if column in named or column in unclaimed]
        else:
            columns = [column for column in free if usual_rank("goal", column.name) is None]
        least = WORDED + 1 if has_measures and not named else 0  # tracks need no action
        scores = {column: self.evidence.action(column, owner) for column in columns if column is not owner}

        def is_busy(column: Profile) -> bool:  # as no label of a track is
            return column.shape == "words" and column.distinct >= 5 and self.evidence.changes(column, owner) > 0.2

        return {(c.name,): score for c, score in scores.items() if score > least or (score > 0 and is_busy(c))}

    def _likeliest_action(self, owner: Profile | None) -> tuple[Profile | None, float]:
        """Return the action and its score, as they would be if a column were the user or the case."""
        scores = {} if "action" in self.roles else self._action_scores(owner)
        best = max(scores, key=scores.__getitem__, default=None)
        return (self.sample.profiles[best[0]], scores[best]) if best else (self.profile("action"), 0)

    def _take_ids(self) -> None:
        """Take the user and the session. In a known export or a process log, only a usual name makes a user."""
        evidence = self.evidence
        self._take_best("session", evidence.session, self._unclaimed())
        has_resource = any(usual_rank("details", name) is not None for name in self.sample.profiles)
        is_process = self.roles.get("session") and (has_resource or "details" in self.sample.table.roles)
        if self.convention["marks"] or is_process:
            self._take_best(
                "user", evidence.user, [c for c in self._unclaimed() if usual_rank("user", c.name) is not None]
            )
            self._settle_session()
            return
        self._take_best("user", evidence.user, self._unclaimed())
        self._take_visitor()
        self.stands_in = self._take_best("user", partial(evidence.user, kind="device"), self._unclaimed())
        if not self.are_requests:
            self._take_unnamed_ids()
        self._settle_session()
        # Those who work on a case are a fact about its events. Without cases, they are the users.
        self._take_best("staff" if self.are_cases else "user", partial(evidence.user, kind="staff"), self._unclaimed())

    def _settle_session(self) -> None:
        """Say whether sessions are cases. Beside users and times, the id of an order must behave as one to be kept."""
        if not (session := self.profile("session")):
            return
        is_visit = has_word("session", session.name) or has_word("play", session.name)
        is_sure = self.options.session is not None or usual_rank("session", session.name) is not None
        is_named = any(has_word(kind, session.name, anywhere=is_sure) for kind in ("case", "work"))
        if is_named and (is_sure or not (self.profile("user") and self.profile("time"))):
            self.are_cases = True
        elif not is_visit:
            self.are_cases = self._is_case(session)
            user = self.profile("user")
            is_basket = user and self.evidence.is_visit(session, user)
            if is_named and not (self.are_cases or is_basket or has_word("case", session.name)):
                del self.roles["session"]

    def _take_visitor(self) -> None:
        """Take an address with its user agent as the user: of pages, unless all have logged in, or of any crowd."""
        user, free, logged = self.profile("user"), self._free(), self.are_requests and "address"
        addresses = [c for c in free if c.has_addresses or has_word("address", c.name) or c.name == logged]
        if user and user.shape == "address":
            addresses, user = [user], None
        address = max(
            addresses, key=lambda c: (c.name == logged or has_word("address", c.name), c.distinct), default=None
        )
        if address and not (user and (self.options.user is not None or usual_rank("user", user.name) == 0)):
            action, _ = self._likeliest_action(None)
            self.are_requests |= action is not None and action.shape == "page"
        has_ids = self.roles.keys() & {"user", "session"} or any(self.evidence.user(c, "device") for c in free)
        if self.are_requests or (address and not has_ids and self.evidence.is_crowd(address)):
            agents = [c.name for c in free if normal(c.name).endswith("useragent") or "Mozilla/" in "".join(c.values)]
            self.roles["agent"] = agents[:1] * self.are_requests
            if address and self.options.user is None and (not user or user.filled < 0.95):
                self.roles["user"] = [address.name, *agents[:1]]
                self.rivals["user"], self.are_visitors = [], True
                self.by_content += ["user"] * (not self.are_requests)
        self.also_useful += [column.name for column in addresses]

    def _take_unnamed_ids(self) -> None:
        """Seek the user and the session among columns whose names say nothing."""
        if self.roles.keys() >= {"user", "session"}:
            return
        evidence, user, session = self.evidence, self.profile("user"), self.profile("session")
        free = [column for column in self._unclaimed() if not has_word("staff", column.name)]
        action, score_with_no_owner = self._likeliest_action(None)
        if action and (self.options.action or name_points("action", action.name)):  # its own id is nobody's
            free = [column for column in free if not column.groups_like(action)]
        varied = (c.name for c in free if c.repeats and c.distinct > 1 and c.shape != "date")
        first = None if user or session else next(varied, None)  # after any times and numbers of rows
        points = {column: evidence.owner(column, column.name == first) for column in free}
        scores = {column: points[column] - OWNER for column in sorted(free, key=lambda column: -points[column])}
        scores = {column: score for column, score in scores.items() if score > 0}
        if not user and not session:
            self.rivals["user"] = [column.name for column in free if points[column] > OWNER - 1][:MOST_RIVALS]
            # A column that clusters may yet be the only good action, so the two are chosen together.
            actions = {owner: self._likeliest_action(owner) for owner in list(scores)[:MOST_RIVALS]}
            totals = {owner: scores[owner] + score for owner, (_, score) in actions.items()}
            owner = max(totals, key=totals.__getitem__, default=None)
            if owner is None or totals[owner] < score_with_no_owner or (action and not actions[owner][0]):
                return
            is_session = evidence.is_brief(owner) or self._is_case(owner)
            is_user = owner.name == first or owner.is_grouped or evidence.clustering(owner) > LEAST_CLUSTERING
            if not (is_session or is_user):  # it may as well be whom one person calls, or where they are
                return
            if self._take_best(role := "session" if is_session else "user", lambda column: 1, [owner]):
                self.by_content.append(role)
            user, session = self.profile("user"), self.profile("session")
        ids = [c for c in scores if is_id(c) or has_word("neutral", c.name) or c.name.isdecimal()]
        if user:
            inside = [column for column in ids if not evidence.nests(user, column) and not user.groups_like(column)]
            visits = [column for column in inside if evidence.is_visit(column, user) or self._is_case(column)]
            self.by_content += ["session"] * self._take_best("session", scores.__getitem__, visits)
        elif session and (has_word("session", session.name) or evidence.is_brief(session)):  # a case has no one user
            owners = [column for column in ids if evidence.nests(session, column)]
            self.by_content += ["user"] * self._take_best("user", lambda column: column.distinct, owners)

    def _is_case(self, column: Profile) -> bool:
        action, _ = self._likeliest_action(column)
        return action is not None and action is not column and self.evidence.is_case(column, action)

    def _take_period(self) -> None:
        """Where the clock starts again within a session or a user, let the column that says so part the sessions."""
        if self.options.session is None:
            columns, free = list(self.sample.profiles.values()), {column.name for column in self._free()}
            scores = self.evidence.periods(columns, self.profile("session"), self.profile("user"))
            session = self.roles.get("session", [])
            is_found = self._take("session", {(*session, name): scores[name] for name in scores if name in free})
            self.by_content += ["session"] * is_found
            self.clock_restarts = bool(scores) and not is_found

    def _note_spare_ids(self) -> None:
        """Name the ids that might be the user where there is none, or the session where a user has none."""
        ids = [c for c in self._unclaimed() if c.shape in IDS and c.distinct > 2 and c.repeats and c.filled > MOSTLY]
        ids = [c for c in ids if is_silent(c.name) and not is_quantity(c.name) and len(self.sample) >= 2 * ENOUGH]
        if "session" not in self.roles and (user := self.profile("user")):
            runs = [c for c in ids if c.is_grouped or (is_id(c) and self.evidence.nests(c, user))]
            self.rivals["session"] = [c.name for c in runs if not self.evidence.nests(user, c)][:MOST_RIVALS]
        elif "session" not in self.roles:
            self.rivals["user"] = [*self.rivals.get("user", []), *(c.name for c in ids if is_id(c))][:MOST_RIVALS]

    def _take_pages(self) -> None:
        """Take the columns that say which page was viewed."""
        free, action = [c.name for c in self._free() if not self._is_attribute(c)], self.profile("action")
        is_known = self.convention["marks"] and "page" in self.convention
        kinds = likeliest("kind", free, self.convention)[:1]
        with_views = [name for name in (*self.roles.get("action", []), *kinds) if self._shows_views(name)]
        if action and not kinds and not self.convention["marks"]:  # Umami and others name only the other events
            pages = [column for column in self._free() if usual_rank("page", column.name) is not None]
            blanks = [((action.codes < 0) & (page.codes >= 0)).sum() for page in pages if page.shape == "page"]
            self.blanks_are_views = bool(max(blanks, default=0) > 1 + len(self.sample) / 10)
            with_views += [action.name] * self.blanks_are_views
        if (is_known or with_views) and action and action.shape != "page" and len(self.roles["action"]) == 1:
            names = [*self.convention["page"]] if is_known else conventions()["usual"]["page"]
            self.roles["page"] = list(dict.fromkeys(found for name in names for found in spelled(name, free)[:1]))
            self.has_views = bool(with_views and self.roles["page"])
            self.roles["kind"] = kinds if self.roles["page"] and set(kinds) & set(with_views) else []

    def _shows_views(self, name: str) -> bool:
        return name in self.sample.profiles and any(map(is_page_view, self.sample.profiles[name].labels))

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
                own = [name for name in free if usual_rank(group, name) is not None]
            staff = self.roles.pop("staff", [])
            self.roles.setdefault(group, [name for name in free if name in own or name in found] + staff)

    def _is_attribute(self, column: Profile) -> bool:
        """Return whether a `screen` is a size, or a `state` is part of an address: beside a city, and unchanging."""
        if normal(column.name) == "screen":
            return all(re.fullmatch(r"\d+ ?[x×] ?\d+", value) for value in column.values)
        if normal(column.name) != "state" or not any(has_word("place", name) for name in self.sample.table.names):
            return False
        owner = self.profile("session", "user")
        return len(self.sample) >= 2 * ENOUGH and self.evidence.changes(column, owner) < 0.02

    def _take_other_details(self) -> None:
        """Take each free column that may tell something, unless it is a copy of one that has a role."""
        taken = [column for role in ("action", "state", "user", "session", "goal") if (column := self.profile(role))]
        useful = [column for column in self._free() if self.evidence.is_fact(column, self.profile("session"))]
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
                self._take_best("device", lambda column: self.evidence.user(column, "device"), self._free())
        free = [column.name for column in self._free()]
        if known := [found for name in self.convention.get("order", []) for found in spelled(name, free)[:1]]:
            self.roles["order"] = known
        elif self.options.time is None or self.roles["time"]:
            owner = self.profile("session", "user")
            self._take_best("order", lambda column: self.evidence.counter(column, owner), self._free())
