"""Made-up files in the layouts of real exports are read rightly with no options."""

import datetime as dt
import hashlib
import random
import sqlite3
import tomllib
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from forehint import InputError, read_log
from forehint.readers import ReadingWarning

pytestmark = pytest.mark.filterwarnings("ignore::forehint.readers.ReadingWarning")

START = 1_710_000_000
NAMES = ["Ana Reis", "Bo Lund", "Cy Okafor", "Di Wen", "Ed Marsh", "Flo Petit", "Gus Hale", "Hal Berg"]
WORDS = ["amber", "birch", "cedar", "delta", "ember", "fjord", "grove", "heath", "inlet", "juniper", "kelp", "larch"]
STAGES = ["New", "Active", "Awaiting User Info", "Resolved", "Closed"]


def visits(users=8):
    """People who come back a few times, and look at items."""
    chance, session = random.Random(users), 0
    for user in range(users):
        time = START + chance.randrange(86400)
        for _ in range(40 // users + 1):
            session, time, item = session + 1, time + chance.randrange(20_000, 400_000), chance.randrange(60)
            for step in range(chance.randrange(3, 14)):
                time, item = time + chance.randrange(5, 300), item if chance.random() < 0.3 else chance.randrange(60)
                verb = chance.choices(["view", "cart", "buy"], [8, 2, 1])[0]
                yield SimpleNamespace(user=user, session=session, time=time, step=step, item=item, verb=verb)


def cases():
    """Tickets that pass through stages and between people."""
    chance = random.Random(0)
    for session in range(60):
        time = opened = START + 20_000 * session
        for step, verb in enumerate(["New", *chance.choices(STAGES[:3], k=chance.randrange(4)), *STAGES[3:]]):
            time, user = time + chance.randrange(600, 90_000), chance.randrange(8)
            yield SimpleNamespace(
                user=user, session=session, time=time, step=step, item=session % 7, verb=verb, opened=opened
            )


def cells(event, number):
    """Return the ways in which files spell an event's parts."""

    def hexadecimal(text):
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    noise, item = random.Random(number), event.item
    return vars(event) | {
        "n": number,
        "at": dt.datetime.fromtimestamp(event.time, dt.UTC).replace(tzinfo=None),
        "end": dt.datetime.fromtimestamp(event.time + noise.randrange(4), dt.UTC).replace(tzinfo=None),
        "opened": dt.datetime.fromtimestamp(getattr(event, "opened", START), dt.UTC).replace(tzinfo=None),
        "name": NAMES[event.user % 8],
        "uid": 5000 + 37 * event.user,
        "uhex": hexadecimal(f"u{event.user}"),
        "shex": hexadecimal(f"s{event.session}"),
        "nhex": hexadecimal(f"n{number}"),
        "ihex": hexadecimal(f"i{item}"),
        "sku": 1000 + 13 * item,
        "title": f"{WORDS[item % 12]} {WORDS[item // 12]}".title(),
        "group": WORDS[item % 5],
        "price": f"{item * 1.7 + 0.99:.2f}",
        "stars": noise.randrange(1, 6),
        "ms": noise.randrange(200_000),
        "flag": noise.random() < 0.5,
        "switch": ["ON", "OFF"][number % 2],
        "device": ["android", "windows", "ios"][event.session % 3],
        "ip": f"192.0.2.{event.session % 9}",
        "host": f"h{event.user}.example.org" if event.user % 3 else f"192.0.2.{event.user}",
        "remark": " Sleeping begin" * (number % 70 == 0),
        "home": f"192.0.2.{event.user}",
    }


EVENTS = {"one": list(visits(1)), "people": list(visits()), "many": list(visits(40)), "cases": list(cases())}
ORDERS = {"time": lambda e: e.time, "newest": lambda e: -e.time, "owner": lambda e: 0, "item": lambda e: e.item}
LAYOUTS = tomllib.loads(Path(__file__).with_name("layouts.toml").read_text("utf-8"))


def export(write, name):
    """Return the path of a file in one of the layouts, its right roles, and its number of events."""
    layout = LAYOUTS[name]
    events = sorted(EVENTS[layout["events"]], key=ORDERS[layout["order"]])
    rows = [layout["row"].format(**cells(event, number)) for number, event in enumerate(events, 1)]
    return write(name, "\n".join(filter(None, [layout.get("header"), *rows]))), layout["roles"], len(rows)


def roles_of(log):
    return " | ".join(
        ",".join(log.account.roles.get(role, [])) for role in ("action", "user", "session", "time")
    ).split()


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_roles_are_found_whether_or_not_the_action_is_named(write, name):
    path, expected, events = export(write, name)
    for options in ({}, {"action": expected.partition(" |")[0]}):
        log = read_log(path, **options)
        assert roles_of(log) == expected.split()
        assert len(log) == events


@pytest.mark.parametrize("name", ["shop with sessions.csv", "incidents.csv", "behaviour.csv", "kayttajat.csv"])
def test_a_file_that_is_longer_than_its_sample_is_read_whole(write, name, monkeypatch):
    path, expected, events = export(write, name)
    monkeypatch.setattr("forehint.readers.read.SAMPLE_ROWS", 150)
    monkeypatch.setattr("forehint.readers.formats.delimited.BLOCK", 6000)
    log = read_log(path)
    assert (roles_of(log), len(log)) == (expected.split(), events)


def table(events, **spellings):
    rows = [cells(event, number) for number, event in enumerate(EVENTS[events], 1)]
    return {name: [spelling.format(**row) for row in rows] for name, spelling in spellings.items()}


def test_a_port_does_not_make_a_new_visitor(write):
    assert len(read_log(export(write, "balancer.log")[0]).user.labels) == 8


def test_a_server_that_logs_host_names_has_visitors(write):
    lines = [f'h{n % 3}.example.org - - [14/Mar/2024:09:00:{n:02} +0000] "GET /a{n % 2}" 200 9' for n in range(12)]
    assert len(read_log(write("access.log", "\n".join(lines))).user.labels) == 3


def test_addresses_are_users_only_where_they_are_in_use_at_once():
    crowd = {"ip": [f"192.0.2.{n % 7}" for n in range(60)], "time": range(START, START + 60), "event": list("abc" * 20)}
    assert len(read_log(crowd).user.labels) == 7
    assert read_log(table("one", ip="{ip}", time="{time}", event="{verb}")).user is None


def test_the_first_rows_need_not_show_a_second_user(write, monkeypatch):
    path, expected, _ = export(write, "behaviour.csv")
    monkeypatch.setattr("forehint.readers.read.SAMPLE_ROWS", 20)
    monkeypatch.setattr("forehint.readers.formats.delimited.BLOCK", 600)
    assert roles_of(read_log(path)) == expected.split()


def test_the_state_of_a_postal_address_is_no_state():
    columns = table("people", user="{uid}", time="{time}", action="{verb}", city="{name}", state="{uhex}")
    assert read_log(columns).state is None
    assert read_log(columns | table("people", state="{group}")).state is not None


@pytest.mark.parametrize(
    "text",
    ["14/03/2024 21.05", "14.3.2024, 21.05.00", "14/03/2024 21h05", "14. März 2024 21:05", "14 de marzo de 2024 21:05"],
)
def test_times_in_other_languages(text):
    log = read_log({"action": ["a"], "quand": [text]})
    assert log.time.tolist() == [dt.datetime(2024, 3, 14, 21, 5, tzinfo=dt.UTC).timestamp()]


@pytest.mark.parametrize(("pattern", "order"), [("%d/%m/%Y", "day-first"), ("%m/%d/%Y", "month-first")])
def test_a_busy_log_lies_on_neighbouring_days(pattern, order):
    moments = [dt.datetime(2024, 3, 4, tzinfo=dt.UTC) + dt.timedelta(minutes=17 * n) for n in range(300)]
    columns = {"action": ["a"] * 300, "time": [moment.strftime(f"{pattern} %H:%M") for moment in moments]}
    with pytest.warns(ReadingWarning, match=f"read {order}"):
        assert read_log(columns).time.tolist() == [moment.timestamp() for moment in moments]
    with pytest.raises(InputError, match="day or the month first"):
        read_log({name: values[::10] for name, values in columns.items()})


def test_counts_from_a_start_that_are_too_slow_for_seconds_get_a_caution():
    with pytest.warns(ReadingWarning, match="read as seconds"):
        read_log({"action": list("ab" * 10), "timestamp": range(0, 400_000, 20_000)})


def test_a_short_table_beside_a_long_one_is_not_the_log(tmp_path):
    with closing(sqlite3.connect(tmp_path / "History")) as database, database:
        database.execute("CREATE TABLE downloads (url, start_time, end_time, state)")
        database.execute("INSERT INTO downloads VALUES ('/a', 1, 2, 1)")
        database.execute("CREATE TABLE visits (url, visit_time)")
        database.executemany("INSERT INTO visits VALUES (?, ?)", [(n % 9, START + n) for n in range(1000)])
    assert len(read_log(tmp_path / "History")) == 1000


def test_an_exclusion_that_matches_nothing_gets_a_caution():
    with pytest.warns(ReadingWarning, match="left out nothing.*'view'"):
        read_log({"action": ["view"]}, exclude="View")


def test_a_star_takes_the_columns_that_may_tell_something():
    roles = {"session": "{session}", "time": "{time}", "action": "{verb}"}
    useless = {
        "line": "{n}",
        "request": "{nhex}",
        "note": "note {title} {n}",
        "copy": "{verb}!",
        "seen": "{end}",
        "v": "2",
    }
    columns = table("people", **roles, os="{device}", paid="{price}", **useless)
    assert list(read_log(columns, details="*").details) == ["os", "paid"]
    assert list(read_log(columns, details="*,note").details) == ["note", "os", "paid"]


def test_a_session_on_each_line_is_navigation_if_sessions_start_anywhere(write):
    assert read_log(write("clicks.txt", "1 2 3\n2 3\n3 1\n4 2 2 1\n")).pages
    assert not read_log(write("cases.txt", "1 2 3\n1 3\n1 4\n1 2 2 3\n")).pages


@pytest.mark.parametrize("seed", range(60))
def test_any_table_gives_a_log_that_accounts_for_its_rows_or_a_message(write, seed):
    chance = random.Random(seed)
    names = "user session time date action type url ip order_id number step x created_by item_id day who a b".split()  # noqa: SIM905
    parts = [
        "",
        "NA",
        "0",
        "{at:%H:%M}",
        "{at:%d/%m/%Y}",
        "/{group}",
        "soon",
        *(f"{{{p}}}" for p in cells(EVENTS["one"][0], 0)),
    ]
    header = chance.sample(names, chance.randrange(1, 7))
    spellings = [[chance.choice(parts)] * 9 + [chance.choice(parts)] for _ in header]
    events = chance.choice(list(EVENTS.values()))[: chance.choice([1, 3, 12, 80])]
    rows = [",".join(map(chance.choice, spellings)).format(**cells(event, n)) for n, event in enumerate(events)]
    options = chance.choice([{}, {}, {"action": header[0]}, {"time": header[-1]}, {"user": ""}, {"session": header[0]}])
    try:
        log = read_log(write("a.csv", "\n".join([",".join(header)] * (seed % 4 > 0) + rows)), **options)
    except InputError:
        return
    assert len(log) == len(set(log.rows.tolist())) == log.account.events
    assert log.rows.max(initial=-1) < log.account.rows <= len(rows) + 1
