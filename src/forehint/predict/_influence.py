# cython: infer_types=True, initializedcheck=False
# mypy: disable-error-code="valid-type, has-type"
"""Bounds each user's influence on what is pooled, so that no bot or heavy user decides what others are shown.

An event moves a model in proportion to its surprise, −log of the probability that it was given, so influence is
measured in surprise. A user is HEAVY once theirs exceeds an allowance, which grows with that of the others. They are an
OUTLIER while their events are far more surprising than those of others with as much experience, by a CUSUM test
(Page 1954). Events with no user are common knowledge, and always ORDINARY.
"""

import cython
import numpy as np
from cython.cimports.forehint.predict._influence import HEAVY, ORDINARY, OUTLIER, STAGES, Account
from cython.cimports.forehint.predict._vocabulary import EVERYBODY
from cython.cimports.libc.math import ilogb, sqrt

from forehint.predict import tables

ACCOUNT = tables.record(credited="f4", excess="f4", outside="i4")
ALLOWANCE = cython.declare(cython.double, 400)  # nats, and on top of them the larger of the next two
TIMES_USUAL = cython.declare(cython.double, 2)  # times the mean of the other users
SHARE = cython.declare(cython.double, 0.01)  # of all the others together
LEAST_CHARGE = cython.declare(cython.float, 1)  # nats for an event, since even one that was foreseen adds to counts
SLACK = cython.declare(cython.double, 0.5)  # standard deviations by which an event may be more surprising than usual
ALARM = cython.declare(cython.float, 16)  # the sum of what exceeds that, past which a user is an outlier
STAY = cython.declare(cython.int, 16)  # ordinary events that make up for one that was not
LONGEST_STAY = cython.declare(cython.int, 4096)
FEW_EVENTS = cython.declare(cython.double, 32)  # with fewer at a stage, nothing is unusual there
MEMORY = cython.declare(cython.double, 16_384)  # events that the usual surprise follows


class Influence:
    """An account for each user. The rows of `usual` hold the events, mean surprise and mean square of each stage."""

    def __init__(self) -> None:
        self.accounts, self.usual = np.zeros(0, ACCOUNT), np.zeros((STAGES, 3))
        self.credited = self.n_people = 0

    def standing(self, user: cython.int) -> cython.int:
        """Return OUTLIER, HEAVY or ORDINARY."""
        if user <= EVERYBODY or user >= self.accounts.shape[0]:
            return ORDINARY
        account: cython.pointer[Account] = cython.address(self.accounts[user])
        if account.excess > ALARM:
            return OUTLIER
        others: cython.double = self.credited - account.credited
        allowance: cython.double = ALLOWANCE + others * max(TIMES_USUAL / max(self.n_people - 1, 1), SHARE)
        return ORDINARY if account.credited < allowance else HEAVY

    def charge(self, user: cython.int, experience: cython.longlong, surprise: cython.float) -> cython.int:
        """Add an event to the account of a user who had `experience` before it. Return their standing for it."""
        if user == EVERYBODY:
            return ORDINARY
        if user >= self.accounts.shape[0]:
            with cython.gil:
                self.accounts = tables.with_room(self.accounts, user + 1)
        account: cython.pointer[Account] = cython.address(self.accounts[user])
        usual: cython.p_double = cython.address(self.usual[min(ilogb(experience + 1), STAGES - 1), 0])
        if usual[0] >= FEW_EVENTS:
            spread: cython.double = sqrt(max(usual[2] - usual[1] * usual[1], 1))
            account.excess = min(max(account.excess + (surprise - usual[1]) / spread - SLACK, 0), 2 * ALARM)
        standing: cython.int = self.standing(user)
        account.outside = min(max(account.outside + (-1 if standing == ORDINARY else STAY), 0), LONGEST_STAY)
        if standing == ORDINARY:
            self.n_people += account.credited == 0
            self.credited += max(surprise, LEAST_CHARGE)
            account.credited += max(surprise, LEAST_CHARGE)
            usual[0] = min(usual[0] + 1, MEMORY)
            usual[1] += (surprise - usual[1]) / usual[0]
            usual[2] += (surprise * surprise - usual[2]) / usual[0]
        return standing

    def renumber(self, user_map: np.ndarray) -> None:
        """Follow a renumbering of the users."""
        self._make_room(len(user_map))
        accounts, changed = tables.array(self.accounts), np.flatnonzero(user_map != np.arange(len(user_map)))
        moved = changed[user_map[changed] >= 0]
        kept, accounts[changed] = accounts[moved], 0
        accounts[user_map[moved]] = kept
        self._add_up(len(user_map))

    def merge(self, state: dict, user_map: np.ndarray) -> None:
        """Add the saved accounts of another model, whose users have these codes here."""
        self._make_room(user_map.max() + 1)
        for field, added in state["accounts"].items():
            tables.array(self.accounts)[field][user_map] += added
        self._add_up(self.accounts.shape[0])
        usual = tables.array(self.usual)
        usual[:] = np.where(state["usual"][:, :1] > usual[:, :1], state["usual"], usual)

    def _make_room(self, n_users: int) -> None:
        if self.accounts.shape[0] < n_users:
            self.accounts = tables.with_room(self.accounts, n_users)

    def _add_up(self, n_users: cython.Py_ssize_t) -> None:
        self.credited = self.n_people = 0
        for user in range(n_users):
            self.credited += self.accounts[user].credited
            self.n_people += self.accounts[user].credited > 0

    def to_state(self, n_users: int) -> dict:
        """Return what `restore` needs."""
        accounts = tables.with_room(self.accounts, n_users)[:n_users]
        return {"accounts": tables.to_fields(accounts), "usual": np.array(self.usual), "credited": self.credited}

    def restore(self, state: dict) -> None:
        """Take over saved accounts."""
        self.accounts = accounts = tables.from_fields(state["accounts"], ACCOUNT)
        tables.array(self.usual)[:] = state["usual"]
        self.credited, self.n_people = state["credited"], int(np.count_nonzero(accounts["credited"]))
