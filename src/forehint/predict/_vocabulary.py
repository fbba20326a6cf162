# cython: infer_types=True, initializedcheck=False
# mypy: disable-error-code="valid-type, has-type"
"""The labels and users that a model knows. A habit is the record of one user's uses of one label.

The habits settle who may see which label.
"""

from bisect import bisect_left, insort

import cython
import numpy as np
from cython.cimports.forehint.core._hashes import digest
from cython.cimports.forehint.core._table import IntTable
from cython.cimports.forehint.predict._vocabulary import EVERYBODY, Habit, Label, User

from forehint.predict import tables
from forehint.readers.masking import MASK

LABEL = tables.record(key="u8", verb="u4", topic="u4", holders="i4", shared="i4", asked_by="i4", habit="i4")
USER = tables.record(key="u8", events="i8", newest="i4")
HABIT = tables.record(last="i8", count="i8", user="i4", action="i4", continued="i4", ended="i4", epoch="i4", older="i4")
NAME_BYTES = cython.declare(cython.int, 240)  # a string's header, its dict entry and its record, with room to grow
HABIT_BYTES = cython.declare(cython.int, 112)
FEW_NEW = cython.declare(cython.int, 256)  # labels that are inserted one by one, rather than sorting all anew


@cython.cfunc
def text_bytes(name: str) -> cython.Py_ssize_t:
    return len(name) * (1 if name.isascii() else 4)


def describe(text: str) -> Label:
    """Hash a label, and the first and last of its words or, where it has no spaces, the two ends of its path."""
    label = Label(digest(text), 0, 0, 0, 0, -1, -1)
    words: list = text.split() if " " in text else text.strip("/").rsplit("/", 1)
    if len(words) > 1:
        label.verb, label.topic = digest(words[0]), digest(words[len(words) - 1])
    return label


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def habit_key(user: cython.int, action: cython.int) -> cython.ulonglong:
    return cython.cast(cython.ulonglong, user) << 32 | action


class Vocabulary:
    """A label is shared once `min_users` people have it, or once an event with no user does."""

    def __init__(self, min_users: int) -> None:
        self.min_users = min_users
        self.epoch = 0
        # What was learned of a label is found by its hashes, so two labels swap theirs when one becomes the other.
        self.renamed = dict[int, list]()  # by the hash of a label's text, the hashes that it has instead
        self._fill([], [], np.zeros(0, HABIT))

    def _fill(self, names: list, user_names: list, habits: np.ndarray) -> None:
        """Start again from the labels, the named users and their habits; all else follows from these."""
        self.names, self.codes = list[str](), dict[str, int]()
        self.sorted_names = list[str]()  # of the labels that were known when a prefix was last looked up
        self.user_names, self.user_codes = [""], dict[str, int]()
        self.n_labels = self.n_habits = self.n_shared = self.text_bytes = 0
        self.n_users, self.index, self.has_masked = 1, IntTable(), False
        self.labels, self.shared = np.zeros(len(names) + 16, LABEL), np.zeros(len(names) + 16, np.int32)
        self.users = np.zeros(len(user_names) + 16, USER)
        self.habits = np.zeros(len(habits) + 16, HABIT)
        self.users[EVERYBODY].newest = -1
        for name in names:
            self.add_label(name)
        for name in user_names:
            self.add_user(name)
        self._add_habits(habits)

    def _add_habits(self, habits: Habit[::1]) -> None:
        for i in range(habits.shape[0]):
            at = self.hold(habits[i].user, habits[i].action)
            habit: cython.pointer[Habit] = cython.address(self.habits[at])
            habit.count += habits[i].count
            habit.continued += habits[i].continued
            habit.ended += habits[i].ended
            habit.last, habit.epoch = max(habit.last, habits[i].last), habits[i].epoch
            self.users[habit.user].events = max(self.users[habit.user].events, habit.last)

    def label_of(self, name: str) -> Label:
        """Return the hashes of a label, known or not."""
        label: Label = describe(name)
        if self.renamed and label.key in self.renamed:
            label.key, label.verb, label.topic = self.renamed[label.key]
        return label

    def key_of(self, name: str) -> int:
        """Return the hash by which what was learned of a label is found."""
        return self.label_of(name).key if self.renamed else digest(name)

    def keys(self) -> np.ndarray:
        """Return `key_of` each known label, by code."""
        return tables.array(self.labels)["key"][: self.n_labels]

    def starting_with(self, prefix: str) -> list:
        """Return the codes of the labels that start with a prefix, in the order of their text."""
        names: list = self.sorted_names
        if self.n_labels - len(names) > FEW_NEW:
            names[:] = sorted(self.names)
        for name in self.names[len(names) :]:
            insort(names, name)
        codes: list = []
        at: cython.Py_ssize_t = bisect_left(names, prefix)
        while at < len(names) and cython.cast(str, names[at]).startswith(prefix):
            codes.append(self.codes[names[at]])
            at += 1
        return codes

    def add_label(self, name: str) -> cython.int:
        """Return the code of a label, numbering it if it is new."""
        code: cython.int = self.codes.setdefault(name, self.n_labels)
        if code == self.n_labels:
            if code == self.labels.shape[0]:
                self.labels, self.shared = tables.with_room(self.labels), tables.with_room(self.shared)
            self.labels[code] = self.label_of(name)
            self.names.append(name)
            self.has_masked = self.has_masked or MASK in name
            self.n_labels += 1
            self.text_bytes += text_bytes(name)
        return code

    def add_user(self, name: str) -> cython.int:
        """Return the code of a user, numbering them if they are new."""
        code: cython.int = self.user_codes.setdefault(name, self.n_users)
        if code == self.n_users:
            if code == self.users.shape[0]:
                self.users = tables.with_room(self.users)
            self.users[code] = User(digest(name), 0, -1)
            self.user_names.append(name)
            self.n_users += 1
            self.text_bytes += text_bytes(name)
        return code

    def find(self, user: cython.int, action: cython.int) -> cython.int:
        """Return the row of a habit, or -1."""
        if action < 0:
            return -1
        label: cython.pointer[Label] = cython.address(self.labels[action])
        if label.asked_by != user:
            label.asked_by, label.habit = user, self.index.get(habit_key(user, action))
        return label.habit

    def may_see(self, user: cython.int, action: cython.int) -> cython.bint:
        """Say whether a label may be shown to a user."""
        return action >= 0 and (self.labels[action].shared or self.find(user, action) >= 0)

    def hold(self, user: cython.int, action: cython.int) -> cython.int:
        """Note that a user has a label, and return the row of that habit."""
        at: cython.int = self.find(user, action)
        if at < 0:
            at = self.index.number(habit_key(user, action))
            if at == self.habits.shape[0]:
                with cython.gil:
                    self.habits = tables.with_reserve(self.habits)
            self.habits[at] = Habit(0, 0, user, action, 0, 0, self.epoch, -1)
            self.n_habits += 1
            self.link(at)
            self.labels[action].habit = at
        return at

    def link(self, at: cython.int) -> cython.int:
        """Add a habit to its user's list, and count its user among the holders of its label."""
        habit: cython.pointer[Habit] = cython.address(self.habits[at])
        user: cython.pointer[User] = cython.address(self.users[habit.user])
        label: cython.pointer[Label] = cython.address(self.labels[habit.action])
        habit.older, user.newest, user.events = user.newest, at, max(user.events, habit.last)
        label.holders += 1
        if not label.shared and (habit.user == EVERYBODY or label.holders >= self.min_users):
            label.shared, self.shared[self.n_shared] = True, habit.action
            self.n_shared += 1
        return 0

    def count(self, user: cython.int, action: cython.int) -> cython.int:
        """Note that a user has just taken an action, and return the row of that habit."""
        at: cython.int = self.hold(user, action)
        habit: cython.pointer[Habit] = cython.address(self.habits[at])
        self.users[user].events += 1
        habit.count += 1
        habit.last, habit.epoch = self.users[user].events, self.epoch
        return at

    def footprint(self) -> cython.Py_ssize_t:
        """Estimate the bytes in use."""
        names: cython.Py_ssize_t = self.n_labels + self.n_users
        return names * NAME_BYTES + self.text_bytes + cython.cast(cython.Py_ssize_t, self.n_habits) * HABIT_BYTES

    def habit_rows(self) -> np.ndarray:
        """Return every habit."""
        return tables.array(self.habits)[: self.n_habits]

    def keep(self, kept: np.ndarray) -> tuple:
        """Keep the marked habits, and the users and labels that have one. Return the new user and label codes."""
        habits = self.habit_rows()[kept]
        users, labels = np.zeros(self.n_users, bool), np.zeros(self.n_labels, bool)
        users[EVERYBODY] = users[habits["user"]] = labels[habits["action"]] = True
        user_map, label_map = tables.renumbering(users), tables.renumbering(labels)
        habits["user"], habits["action"] = user_map[habits["user"]], label_map[habits["action"]]
        names = [self.names[i] for i in np.flatnonzero(labels).tolist()]
        self._fill(names, [self.user_names[i] for i in np.flatnonzero(users)[1:].tolist()], habits)
        return user_map, label_map

    def thin(self, most_parts: int) -> tuple:
        """Drop the less useful half of some habits, as `keep` would. Return the new user and label codes.

        Dropping a label means packing every table anew. So where one part of the habits can spare enough without that,
        only they go.
        """
        habits, parts = self.habit_rows(), min(self.n_habits // tables.THINNED + 1, most_parts)
        if parts > 1:
            rows = np.arange(tables.next_part(self.epoch, parts), self.n_habits, parts)
            rows = rows[~self._better_half(habits[rows[0] :: parts])]
            actions, holders = habits["action"][rows], tables.array(self.labels)["holders"]
            if 2 * np.count_nonzero(has_others := np.bincount(actions)[actions] < holders[actions]) > len(rows):
                return self._drop(rows[has_others]), np.arange(self.n_labels, dtype=np.int32)
        return self.keep(self._better_half(habits))

    def _better_half(self, habits: np.ndarray) -> np.ndarray:
        worth = tables.usefulness(habits["count"], self.epoch - habits["epoch"])
        return tables.better_half(worth, np.arange(len(habits)))

    def _drop(self, rows: cython.longlong[::1]) -> np.ndarray:
        """Drop the habits in some ascending rows, and the users left with none. The last of each fill the gaps."""
        for i in range(rows.shape[0] - 1, -1, -1):
            habit: cython.pointer[Habit] = cython.address(self.habits[rows[i]])
            last: cython.pointer[Habit] = cython.address(self.habits[self.n_habits - 1])
            self.index.put(habit_key(last.user, last.action), rows[i])
            self.index.remove(habit_key(habit.user, habit.action))
            habit[0] = last[0]
            self.n_habits -= 1
        user_map: cython.int[::1] = self._drop_users()
        for code in range(self.n_users):
            self.users[code].events, self.users[code].newest = 0, -1
        for code in range(self.n_labels):
            self.labels[code].holders, self.labels[code].shared, self.labels[code].asked_by = 0, False, -1
            self.labels[code].habit = -1
        self.n_shared = 0
        for at in range(self.n_habits):
            habit = cython.address(self.habits[at])
            if user_map[habit.user] != habit.user:
                self.index.remove(habit_key(habit.user, habit.action))
                habit.user = user_map[habit.user]
                self.index.put(habit_key(habit.user, habit.action), at)
            self.link(at)
        return tables.array(user_map)

    def _drop_users(self) -> np.ndarray:
        """Drop the users who have no habit, and return the new codes."""
        stays: cython.uchar[::1] = np.zeros(self.n_users, np.uint8)
        stays[EVERYBODY] = True
        for at in range(self.n_habits):
            stays[self.habits[at].user] = True
        user_map, gone = np.arange(self.n_users, dtype=np.int32), np.flatnonzero(tables.array(stays) == 0)
        self.n_users -= len(gone)
        last = self.n_users + np.flatnonzero(tables.array(stays)[self.n_users :])
        user_map[gone], user_map[last] = -1, gone[: len(last)]
        tables.array(self.users)[gone[: len(last)]] = tables.array(self.users)[last]
        for code in gone.tolist():
            self.text_bytes -= text_bytes(self.user_names[code])
            del self.user_codes[self.user_names[code]]
        for code, old in zip(gone.tolist(), last.tolist(), strict=False):
            self.user_names[code] = name = self.user_names[old]
            self.user_codes[name] = code
        del self.user_names[self.n_users :]
        return user_map

    def rename(self, old: str, new: str) -> tuple:
        """Move the habits of a known label to another, known or not. Return the new user and label codes."""
        known: cython.int = self.n_labels
        source, target = self.codes[old], self.add_label(new)
        habits = self.habit_rows()
        if habits["count"][habits["action"] == source].sum() >= habits["count"][habits["action"] == target].sum():
            for name, label in ((old, self.labels[target]), (new, self.labels[source])):
                self.renamed[digest(name)] = [label["key"], label["verb"], label["topic"]]
        habits["action"][habits["action"] == source] = target
        user_map, label_map = self.keep(np.ones(len(habits), bool))
        label_map[source] = label_map[target]
        return user_map, label_map[:known]

    def merge(self, theirs: dict) -> tuple:
        """Add a saved vocabulary's habits. Return the codes that its users and labels have here."""
        if not self.n_labels:
            self.renamed = {text: hashes for text, *hashes in theirs["renamed"]}
        label_map = np.array([self.add_label(name) for name in theirs["labels"]], np.int32)
        user_map = np.array([EVERYBODY] + [self.add_user(name) for name in theirs["users"]], np.int32)
        habits = tables.from_fields(theirs["habits"], HABIT)
        habits["user"], habits["action"] = user_map[habits["user"]], label_map[habits["action"]]
        habits["epoch"] = self.epoch
        self._add_habits(habits)
        return user_map, label_map

    def to_state(self) -> dict:
        """Return what `restore` needs."""
        habits = tables.to_fields(self.habit_rows(), "older")
        renamed = [[text, *hashes] for text, hashes in self.renamed.items()]
        names = {"labels": self.names[:], "users": self.user_names[1:], "renamed": renamed}
        return {**names, "habits": habits, "epoch": self.epoch}

    def restore(self, state: dict) -> None:
        """Take over a saved vocabulary."""
        self.epoch, self.renamed = state["epoch"], {text: hashes for text, *hashes in state["renamed"]}
        self._fill(state["labels"], state["users"], tables.from_fields(state["habits"], HABIT))
