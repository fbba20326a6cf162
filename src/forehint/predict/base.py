"""What every next-action model offers beyond `predict` and `observe`: logs, arguments, palettes and corrections."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Self

from forehint.core.checks import check_count, check_log
from forehint.core.guess import Guess
from forehint.core.log import Log
from forehint.core.progress import Progress, silent
from forehint.core.values import Id, Time, as_label, optional_label
from forehint.predict import palette
from forehint.predict._arguments import label_list, probability
from forehint.predict.evidence import Evidence, in_words
from forehint.predict.replay import Replay
from forehint.predict.rows import Key, Row
from forehint.predict.settings import checked
from forehint.predict.upkeep import Upkeep


class NextActionModel(Upkeep):
    """The methods of `Predictor`, `HistoryMatch` and the baselines. Any of them may be called from many threads.

    Labels and ids are strings or whole numbers. A session is identified by (user, session), and either may be left out.

    Examples:
        >>> from forehint import Predictor
        >>> model = Predictor()
        >>> for action in ["open", "reply", "send"] * 3 + ["open"]:
        ...     model.observe(action, user="ana")
        >>> [guess.label for guess in model.next_steps(user="ana", steps=2)]
        ['reply', 'send']
        >>> model.forget("ana")
        >>> model.knows("ana"), model.knows_action("reply")
        (False, False)
    """

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self.settings.items())})"

    def learn(self, log: Log, *, outside: Iterable[Id] = (), progress: Progress = silent) -> Self:
        """Learn from a log, adding to what is known. Its sessions end with it, unless it has no session column.

        Args:
            log: The events.
            outside: Actions that become history and are never suggested.
            progress: Called with the events done and the total.

        Returns:
            This model.
        """
        check_log(log)
        self._feed(log, None, outside, True, 0, progress)
        return self

    def replay(
        self, log: Log, *, learn: bool = True, k: int = 5, outside: Iterable[Id] = (), progress: Progress = silent
    ) -> Replay:
        """Predict each event of a log before learning it, which is known as prequential evaluation.

        Args:
            log: The events.
            learn: With False, the model stays as it is and each session is scored on its own.
            k: How many guesses are made for each event.
            outside: Actions that become history and are never suggested.
            progress: Called with the events done and the total.

        Returns:
            The rank and the probability that each event's action had.
        """
        check_log(log)
        check_count("k", k)
        return self._feed(log, None if learn else log.sessions.order, outside, learn, k, progress)

    def explain(
        self,
        action: Id | None = None,
        state: Id | None = None,
        *,
        user: Id | None = None,
        session: Id | None = None,
        context: Mapping[str, object] | None = None,
        k: int = 3,
    ) -> list[Evidence]:
        """Say which past situations most support an action. This changes nothing.

        What other people did is shown only where `min_users` of them did it.

        Args:
            action: The action to explain; by default the top guess.
            state: What the person sees now.
            user: Who is asking.
            session: Which of their sessions.
            context: Facts that are visible now, by name.
            k: The most situations to return.

        Returns:
            The situations with their counts and a sentence for each, the weightiest first.
        """
        check_count("k", k, 0)
        with self._lock:
            if action is None:
                top = self.predict(state, user=user, session=session, context=context, k=1)
                action = top[0].label if top else ""
            label = self._label(action)
            support, recent = self._support(label, state, user, session, context)
        return in_words(label, support, recent, has_user=user is not None)[:k]

    def predict_args(
        self, action: Id, *, user: Id | None = None, session: Id | None = None, k: int = 3
    ) -> dict[str, list[Guess]]:
        """Rank the values that an action's arguments would have if it came next. This changes nothing.

        A value is copied from an earlier step of the session, or comes from the user's habits or from everybody's.
        Which of these holds for each argument is learned from the `args` of earlier events.

        Args:
            action: The action.
            user: Who is asking.
            session: Which of their sessions.
            k: The most values for each argument.

        Returns:
            The likeliest values, as strings, by the name of each argument that the action is known to have.

        Examples:
            >>> from forehint import Predictor
            >>> model = Predictor()
            >>> for customer in [17, 52, 90]:
            ...     model.observe("open", args={"id": customer})
            ...     model.observe("invoice", args={"customer": customer})
            >>> model.observe("open", args={"id": 123})
            >>> model.predict_args("invoice")["customer"][0].label
            '123'
        """
        check_count("k", k, 0)
        with self._lock:
            return self._bindings.predict(self._keys(user, session), self._action_key(action), k)

    def fill_args(
        self, actions: Iterable[Id], *, user: Id | None = None, session: Id | None = None, min_confidence: float = 0.5
    ) -> list[dict[str, str]]:
        """Fill in the arguments of several further steps, such as the rest of a routine. This changes nothing.

        Each step may copy from the session so far and from the steps before it.

        Args:
            actions: The steps, in order.
            user: Who is asking.
            session: Which of their sessions.
            min_confidence: An argument is left out unless its likeliest value has at least this probability.

        Returns:
            The arguments of each step. One that is unsure, is copied from an unsure one or holds a masked secret is
            left out, for the person to supply.

        Examples:
            >>> from forehint import Predictor
            >>> model = Predictor()
            >>> for customer in range(5):
            ...     for action in ["open", "invoice", "close"]:
            ...         model.observe(action, args={"id": customer})
            >>> model.observe("open", args={"id": 123})
            >>> model.fill_args(["invoice", "close", "open"])
            [{'id': '123'}, {'id': '123'}, {}]
        """
        labels, least = label_list(actions, "actions"), probability(min_confidence)
        with self._lock:
            return self._bindings.fill(self._keys(user, session), list(map(self._action_key, labels)), least)

    def rank(
        self,
        candidates: Iterable[Id],
        query: str = "",
        *,
        state: Id | None = None,
        user: Id | None = None,
        session: Id | None = None,
        time: Time | None = None,
        context: Mapping[str, object] | None = None,
        k: int | None = None,
    ) -> list[Guess]:
        """Order the entries of a command palette for what has been typed, whether they were ever used or not.

        An entry matches if each word of the query is a subsequence of it, in any letter case and with or without
        accents. Matches at the starts of words count for more. If the session's next event is one of the matches, the
        model learns that this user picks it for this query.

        Args:
            candidates: The entries.
            query: What has been typed. With nothing, every entry matches.
            state: What the person sees now.
            user: Who is asking.
            session: Which of their sessions.
            time: The moment of asking.
            context: Facts that are visible now, by name.
            k: The most entries to return; by default every match.

        Returns:
            The matches, best first, each with its share of their weight. Equal ones keep their order.

        Examples:
            >>> from forehint import Predictor
            >>> model, entries = Predictor(), ["Open File", "Open Folder", "Quit"]
            >>> [guess.label for guess in model.rank(entries, "of")]
            ['Open File', 'Open Folder']
            >>> model.observe("Open Folder")
            >>> model.rank(entries, "of")[0].label
            'Open Folder'
        """
        entries, query = list(dict.fromkeys(label_list(candidates, "candidates"))), palette.tidy_query(query)
        check_count("k", 0 if k is None else k, 0)
        quality = {entries[place]: value for place, value in palette.matches(query, entries).items()}
        with self._lock:
            keys, labels = self._keys(user, session), {entry: self._label(entry) for entry in quality}
            chances = dict(self._among(set(labels.values()), state, user, session, time, context))
            weights = {entry: quality[entry] * (chances.get(labels[entry], 0) + palette.UNUSED) for entry in quality}
            total, picks = sum(weights.values()), self._picks.weights(keys[0], query)
            for entry, label in labels.items():
                picked = picks.get(self._vocabulary.key_of(label), 0) if picks else 0
                weights[entry] = (weights[entry] / total + picked) * self._lowering(keys[0], user, label)
            self._picks.note_query(keys, query)
        total = sum(weights.values())
        ranked = sorted(weights, key=weights.__getitem__, reverse=True)[:k]
        return [Guess(entry, weights[entry] / total) for entry in ranked]

    def dismiss(self, action: Id, *, user: Id | None = None, session: Id | None = None) -> None:
        """Lower a suggestion that a user has turned down, for that user alone, until they take the action again.

        Each dismissal divides its probability by ten, in `predict`, `next_steps` and `rank`.

        Args:
            action: The suggestion.
            user: Who turned it down.
            session: Where they did. The dismissal holds in all their sessions.

        Examples:
            >>> from forehint import MostFrequent
            >>> model = MostFrequent()
            >>> for action in ["print", "print", "print", "save", "save"]:
            ...     model.observe(action, user="ana")
            >>> model.dismiss("print", user="ana")
            >>> model.predict(user="ana")[0].label
            'save'
        """
        with self._lock:
            user_key, label = self._keys(user, session)[0], self._label(action)
            self._dismissals.add_one(user_key, self._action_key(label), self._times_taken(user, label))
            self._weigh_rows()

    def rename(self, old: Id, new: Id) -> None:
        """Give an action another name, for everybody, and keep what was learned about it.

        If both names are known, their counts are added, and what follows the action is that of the more used one.

        Args:
            old: The name that it had. If the model does not know it, nothing changes.
            new: The name that it has from now on.

        Examples:
            >>> from forehint import Predictor
            >>> model = Predictor()
            >>> for action in ["open", "print"] * 3 + ["open"]:
            ...     model.observe(action)
            >>> model.rename("print", "export")
            >>> model.predict()[0].label
            'export'
        """
        with self._lock:
            old, new = self._label(old), self._label(new)
            if old != new and old in self._vocabulary.codes:
                self._follow(*self._vocabulary.rename(old, new))

    def forget_action(self, action: Id, *, user: Id | None = None) -> None:
        """Remove an action, such as a mistyped line that holds a password, with its arguments and picks.

        It is also removed where it was the value of another action's argument.

        Args:
            action: The action. If the model does not know it, nothing changes.
            user: Remove it from this user only. Its name goes too, unless others have taken it; and if `min_users` of
                them have, it may still be suggested on their evidence. By default it is removed from everybody.

        Examples:
            >>> from forehint import Predictor
            >>> model = Predictor()
            >>> model.observe("hunter2", user="ana")
            >>> model.forget_action("hunter2", user="ana")
            >>> model.knows_action("hunter2")
            False
        """
        with self._lock:
            user, label = optional_label(user, "user"), self._label(action)
            user_key, action_key = None if user is None else self._keys(user, None)[0], self._action_key(label)

            def without_action(key: Key, row: Row) -> Row:
                if user_key in (None, key[0]):
                    row.pop(str(action_key), None)
                return row

            self._bindings.forget_action(action_key, user_key)
            self._bindings.forget_value(label, user_key)
            self._picks.rows.rewrite(without_action)
            self._dismissals.rewrite(without_action)
            self._weigh_rows()
            habits, code = self._vocabulary.habit_rows(), self._vocabulary.codes.get(label, -1)
            gone = habits["action"] == code
            if user is not None:
                gone &= habits["user"] == self._vocabulary.user_codes.get(user, -1)
            if gone.any():
                if user is not None:
                    self._unlearn(self._vocabulary.user_codes[user], code)
                self._keep(~gone)

    def forget(self, user: Id) -> None:
        """Remove a user: their id, their sessions, all that is their own, and the labels that only they used.

        Their part in everybody's counts stays, without a name. A label may become private again.

        Args:
            user: The user's id.
        """
        user = as_label(user, "user")
        with self._lock:
            key = self._keys(user, None)[0]
            slots = self._sessions.open_slots()
            self._close_all(slots[self._sessions.rows()["user_key"][slots] == key])
            for part in (self._endings, self._details, self._bindings, self._picks):
                part.forget(key)
            for table in self._rows.values():
                table.drop(lambda row: row[0] == key)
            self._weigh_rows()
            self._forget(key)
            if user in self._vocabulary.user_codes:
                self._keep(self._vocabulary.habit_rows()["user"] != self._vocabulary.user_codes[user])

    def knows(self, user: Id | None) -> bool:
        """Say whether the model has learned from a user.

        Args:
            user: The user's id.

        Returns:
            Whether it holds that id.
        """
        with self._lock:
            return optional_label(user, "user") in self._vocabulary.user_codes

    def knows_action(self, action: Id) -> bool:
        """Say whether the model has learned an action from anybody. The answer is for whoever holds the model.

        Args:
            action: The action.

        Returns:
            Whether it holds exactly that label.
        """
        with self._lock:
            return as_label(action, "action") in self._vocabulary.codes

    def limit_memory(self, memory_mb: float) -> None:
        """Change the cap on memory, and make room at once if the model is over it.

        Args:
            memory_mb: The new cap, in megabytes.
        """
        with self._lock:
            self.settings = self.settings | checked(memory_mb=memory_mb)
            self._set_cap(memory_mb)
            self._weigh_rows()

    @property
    def users(self) -> list[str]:
        """The ids of the users that the model has learned from."""
        with self._lock:
            return self._vocabulary.user_names[1:]

    @property
    def details(self) -> list[str]:
        """The names of the details that the model uses."""
        with self._lock:
            return [name for name in self._details if name is not None]

    @property
    def memory_mb(self) -> float:
        """The estimate of memory in use that is held under the cap, in megabytes."""
        with self._lock:
            return float(sum(self._footprints()) / 1e6)

    def _action_key(self, action: Id) -> int:
        return int(self._vocabulary.key_of(self._label(action)))
