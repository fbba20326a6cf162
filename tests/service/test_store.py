"""The journal and the store, in process."""

import asyncio
import random
import shutil
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forehint import ForehintError, Predictor
from forehint.service import journal as journals
from forehint.service import shapes
from forehint.service.budget import Budget
from forehint.service.bundle import Bundle
from forehint.service.events import Event
from forehint.service.folder import Folder
from forehint.service.jobs import Jobs
from forehint.service.journal import Journal
from forehint.service.recall import Recall
from forehint.service.store import Store
from tests.service.servers import Server, files_holding

FIXTURE = Path(__file__).parent / "format-1.zip"


@contextmanager
def opened(data, memory_mb=512, start=None):
    """Yield a store, and leave it as a crash would."""
    with closing(Folder(data)) as folder:
        store = Store(folder, Budget(memory_mb), start)
        with closing(store.journal):
            yield store


def add(store, events):
    store.learn(store.journal.append([events])[1])


def stored(journal):
    return [event for page in journal.pages(0, journal.last_page) for event in page.events]


users = st.sampled_from([None, "ana", "ben"])
an_event = st.builds(
    Event,
    user=users,
    session=st.sampled_from([None, "s"]),
    action=st.sampled_from(["a", "line\nbreak\r\u2028 "]),
    end=st.sampled_from([False, False, True]),
    id=st.none() | st.sampled_from("wxyz"),
)
a_step = st.lists(st.lists(an_event, max_size=6), max_size=2) | st.sampled_from(["index", "reopen", "ana", "ben"])


@settings(max_examples=25)
@given(st.lists(a_step, max_size=10))
def test_the_journal_agrees_with_a_plain_list(tmp_path_factory, steps):
    (path := tmp_path_factory.mktemp("journal") / "events.sqlite").touch()
    journal, expected = Journal(path), []
    for step in steps:
        if step == "index":
            journal.write_indexes()
        elif step == "reopen":
            journal.close()
            journal = Journal(path)
        elif isinstance(step, str):
            assert journal.erase(step) == sum(event.user == step for event in expected)
            expected = [event for event in expected if event.user != step]
        else:
            journal.append(step)
            for event in (event for batch in step for event in batch):
                if event.id is None or all((event.user, event.id) != (old.user, old.id) for old in expected):
                    expected.append(event)
        assert (stored(journal), journal.events) == (expected, len(expected))
        assert journal.latest(journal.last_page, 1000, 10**6) == expected
        for user, session in [("ana", "s"), ("ben", None), (None, None)]:
            own = []
            for event in expected:
                if (event.user, event.session) == (user, session):
                    own = [] if event.end else [*own, event]
            assert journal.of_session(user, session, journal.unindexed_of_session(user, session)) == own
        assert journal.of_user("ana", journal.unindexed_of_user("ana")) == [e for e in expected if e.user == "ana"]
    journal.close()


def test_erasure_leaves_no_trace_whatever_the_pages_sizes(data, monkeypatch):
    monkeypatch.setattr(journals, "UNINDEXED_EVENTS", 500)
    chance, people = random.Random(0), [f"<{n}>" for n in range(100, 130)]
    with opened(data) as store:
        while people:
            for size in chance.choices([1, 1, 2, 5, 30, 150], k=12):
                padded = [(user, user + "x" * chance.choice([0, 10, 900])) for user in chance.choices(people, k=size)]
                store.journal.append(
                    [[Event(user, user, action=text, id=chance.getrandbits(40)) for user, text in padded]]
                )
            gone = people.pop()
            assert files_holding(data, gone)
            store.journal.erase(gone)
            assert not files_holding(data, gone)


@pytest.mark.parametrize("crash_after", ["the note", "the snapshot", "the journal"])
def test_a_crash_in_mid_erasure_is_made_good_at_start_up(tmp_path, events, crash_after):
    user, other = list(dict.fromkeys(event["user"] for event in events))[:2]
    for name in ("whole", "crashed"):
        with opened(tmp_path / name) as store:
            add(store, [Event(**event) for event in events])
            assert store.begin_erasure(user)
            if name == "whole":
                store.erase(user)
                expected = [guess._asdict() for guess in store.live.predictor.predict(user=other)]
            elif crash_after == "the snapshot":
                store.live.forget(user)
                store.save(store.capture())
            elif crash_after == "the journal":
                store.erase(user)
    (tmp_path / "crashed" / ".snapshot.fh.abc.tmp").write_text(user)
    with Server(tmp_path / "crashed") as server:
        assert not files_holding(server.data, user)
        assert server.client().get("/v1/next", user=other)["guesses"] == expected


@pytest.mark.parametrize("copy", ["whole", "removed", "damaged"])
def test_a_user_of_the_starting_model_is_erased_whatever_became_of_its_copy(data, tmp_path, copy):
    model = Predictor()
    for user in ("ana-7", "ben-8"):
        model.observe(f"{user}'s action", user=user, details={f"{user}'s detail": "x"})
    model.save(tmp_path / "model.fh")
    with opened(data, start=tmp_path / "model.fh") as store:
        store.save(store.capture())
    if copy == "removed":
        (data / "start.fh").unlink()
    elif copy == "damaged":
        (data / "start.fh").write_bytes((data / "start.fh").read_bytes()[:-9])
    with opened(data) as store:
        assert store.begin_erasure("ana-7")
        store.erase("ana-7")
        store.end_erasure()
        assert store.live.predictor.knows("ben-8")
    assert not files_holding(data, "ana-7")


def test_recall_misses_no_event_that_is_indexed_while_it_looks(data, monkeypatch):
    def recalled():
        return [guess.label for guess in asyncio.run(recall.amend([], shapes.NextQuestion("ana")))]

    with opened(data) as store, closing(Recall(store.journal, store.folder.journal)) as recall:
        assert recalled() == []
        add(store, [Event("ana", action="a", end=True)])
        monkeypatch.setattr(store.journal, "unindexed_of_user", lambda _: store.journal.write_indexes() or [])
        assert recalled() == ["a"]


def test_a_snapshot_spares_the_replay_only_if_it_fits(tmp_path):
    with opened(tmp_path / "a") as store:
        add(store, [Event(action="a")] * 5)
        store.save(store.capture())
        add(store, [Event(action="b")] * 2)
    with opened(tmp_path / "a", memory_mb=2048) as store:
        assert store.unsaved == 2
        assert store.live.predictor.settings["memory_mb"] == Budget(2048).predictor_mb
    with opened(tmp_path / "b") as store:
        add(store, [Event(action="c")] * 3)
    shutil.copy(tmp_path / "a" / "snapshot.fh", tmp_path / "b")
    with opened(tmp_path / "b") as store:
        assert [guess.label for guess in store.live.predictor.predict()] == ["c"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("PRAGMA user_version = 2", "Upgrade forehint"),
        ("PRAGMA application_id = 0", "not a forehint database"),
        ("UPDATE pages SET lines = x'7b'", "is damaged"),
    ],
)
def test_a_journal_that_cannot_be_read_is_refused_and_left_alone(data, change, cause):
    with opened(data) as store:
        add(store, [Event(action="a")])
    with closing(sqlite3.connect(data / "events.sqlite", isolation_level=None)) as db:
        db.execute(change)
    before = (data / "events.sqlite").read_bytes()
    with pytest.raises(ForehintError, match=cause), opened(data):
        pass
    assert (data / "events.sqlite").read_bytes() == before


def test_format_1_still_opens(data):
    """The fixture holds eight sessions of "open, reply, send" from ana, with the ids 0 to 23, and then "open"."""
    shutil.unpack_archive(FIXTURE, data)
    with opened(data) as store:
        assert Bundle.find(store.folder.snapshot, store.journal.name, store.journal.last_page).through == 1
        assert (store.journal.events, store.unsaved) == (25, 1)
        assert stored(store.journal)[2] == Event(
            "ana",
            "0",
            1700000002,
            "editor",
            "send",
            "inbox",
            "replied",
            1,
            {"to": "ben"},
            {"x": 0.5},
            ["send"],
            True,
            2,
        )
        assert store.journal.append([[Event("ana", action="open", id=0)]])[0] == [0]
        assert store.live.predictor.predict("mail", user="ana", session="8")[0].label == "reply"
        jobs = Jobs(str(store.folder.journal), 512, None)
        assert jobs.load(str(store.folder.insights)) == 1
        asked, unindexed = {"user": "ana", "session": "8"}, store.journal.unindexed_of_session("ana", "8")
        assert jobs.answer("goals", asked, unindexed).guesses[0].label == "replied"
        assert jobs.answer("routines", asked, unindexed).routines == [shapes.Routine(["open", "reply", "send"], 8)]
