"""Ways in which real exports differ from a clean log, each with its right reading or its caution."""

import datetime as dt
import json
import random

import pytest

from forehint import InputError, read_log
from tests.readers.test_exports import roles_of, table

pytestmark = pytest.mark.filterwarnings("ignore::forehint.readers.ReadingWarning")

MOMENT = dt.datetime(2024, 3, 14, 21, 5, tzinfo=dt.UTC).timestamp()


def cautions(source, **options):
    return " ".join(read_log(source, **options).account.cautions)


def test_the_row_names_of_r_and_pandas(write):
    rows = [f'"{n + 1}",2024-03-14 21:0{n}:00,"{"ab"[n % 2]}"' for n in range(6)]
    log = read_log(write("plays.csv", "\n".join(['"","date","track"', *rows])))
    assert (log.actions.to_list(), log.time[-1]) == (list("ababab"), MOMENT)


@pytest.mark.parametrize(
    "parts",
    [
        {"Year": 2024, "Month": 3, "Day": 14, "Hour": 21, "Minute": 5},
        {"minute": "05", "hour": "21", "day": "14", "month": "03", "year": "2024"},
        {"year": " 2024.0", "month": " 3.0", "day": "14.0 ", "hour": " 21.0", "minute": 5.0},
        {"Jahr": 2024, "Monat": 3, "Tag": 14, "Uhrzeit": "21:05"},
        {"when": "20240314-21:05:00:000"},
        {"when": "20240314 21:05:00"},
        {"when": "2024-03-14 21:05:00:000"},
        {"when": '"2024-03-14T21:05:00Z"'},
        {"when": "14-03-2024:21.05"},
        {"time": "2024-03-14\xa021:05:00\xa0UTC"},
        {"when": "14\xa0March\xa02024\xa021:05"},
        {"when": "2024-03-14 21:5:0"},
        {"date": "14/03/2024", "heure": "21h05"},
        {"Date": "14/03/2024", "Time": " 21:05:00 GMT"},
        {"Date": "3/14/2024", "Time": "5:05 PM EDT"},
        {"Date": "2024-03-14", "Time": "22:05:00 GMT+1"},
        {"date_year": 2024, "date_month": 3, "date_day": 14, "date_hour": 21, "date_minute": 5},
    ],
)
def test_times_in_parts_and_in_rarer_spellings(parts):
    assert read_log([{"action": "a"} | parts]).time.tolist() == [MOMENT]


def test_a_date_and_an_hour_can_be_named():
    log = read_log({"action": ["a"], "d": ["2024-03-14"], "h": [21]}, time=["d", "h"])
    assert log.time.tolist() == [MOMENT - 300]


def test_a_date_of_birth_in_parts_is_no_time():
    assert read_log([{"action": "a", "birth_year": 1990, "birth_month": 3, "birth_day": 14}]).time is None


def test_minutes_and_seconds():
    assert read_log({"action": list("abc"), "time": ["01:50", "24:10", "95:19"]}).time.tolist() == [110, 1450, 5719]


def test_many_rows_on_neighbouring_dates_settle_the_order_of_day_and_month():
    log = read_log({"action": ["a"] * 300, "date": [f"11/{n // 30 + 1}/2000" for n in range(300)]})
    assert log.time[-1] - log.time[0] == 9 * 86_400


def match():
    actions = [f"move {n % 7}" for n in range(80)]
    return {"type": actions, "half": [n // 40 + 1 for n in range(80)], "eventSec": [n % 40 * 2.5 for n in range(80)]}


def test_a_clock_that_starts_again_parts_the_sessions():
    log = read_log(match())
    assert roles_of(log) == ["type", "|", "|", "half", "|", "eventSec"]
    assert [[log.actions[event] for event in range(80) if log.session[event] == half] for half in "12"] == [
        match()["type"][:40],
        match()["type"][40:],
    ]


def test_a_clock_that_starts_again_or_counts_down_unexplained_gets_a_caution():
    assert "starts again" in cautions(match() | {"half": [1] * 80})
    countdown = [f"{11 - n // 8}:{59 - n % 8 * 7:02}" for n in range(40)]
    log = read_log({"event": match()["type"][:40], "game_clock": countdown})
    assert log.actions.to_list() == match()["type"][:40]
    assert "Found no time. If 'game_clock'" in " ".join(log.account.cautions)


def test_a_page_beside_no_action_is_a_view_and_the_size_of_a_screen_is_no_state():
    log = read_log(
        {
            "session_id": [n // 10 for n in range(30)],
            "browser": ["ios"] * 30,
            "screen": ["393x852"] * 10 + ["1920x1080"] * 20,
            "url_path": ["/", "/docs/", "/docs/"] * 10,
            "event_name": ["", "", "copy"] * 10,
        }
    )
    assert log.actions.to_list() == ["/", "/docs", "copy"] * 10
    assert "state" not in log.account.roles


@pytest.mark.parametrize("digits", ["%H%M", "%H%M%S"])
def test_a_time_of_day_that_is_a_number_joins_its_date(digits):
    moments = [dt.datetime(2024, 3, 14, hour, 5, tzinfo=dt.UTC) for hour in range(24)]
    clocks = [int(moment.strftime(digits)) for moment in moments]
    log = read_log({"action": list("ab" * 12), "date": ["2024-03-14"] * 24, "time": clocks})
    assert log.time.tolist() == [moment.timestamp() for moment in moments]


@pytest.mark.parametrize("name", ["signup_date", "birth_date"])
def test_a_date_of_the_person_is_not_the_time(name):
    columns = table("people", user="{uid}", action="{verb}")
    assert read_log(columns | {name: [f"2001-03-{int(u) % 28 + 1:02}" for u in columns["user"]]}).time is None


def test_other_ids_of_a_case_s_user_are_no_details():
    ids = {"user_id": "{uid}", "email": "{name}@example.org", "device_id": "{uhex}"}
    log = read_log(table("people", case_id="{shex}", action="{verb}", time="{time}", **ids))
    assert (log.account.roles["user"], log.details) == (["user_id"], {})


@pytest.mark.parametrize("others", [{}, {"label": "{device}"}, {"pressure": "{stars}"}, {"state": "{device}"}])
def test_tracks_in_whole_pixels_have_no_action(others):
    log = read_log(table("many", session="{session}", time="{time}", x="{item}", y="{stars}", **others))
    assert (log.account.roles["measures"], "action" in log.account.roles) == (["x", "y"], False)


@pytest.mark.parametrize(
    "last",
    [{"q": "{price}"}, {"cost": "{stars}"}, {"frame": "{step}"}, {"email": "{name}@a.org"}, {"device": "{ihex}"}],
)
def test_an_amount_a_counter_or_a_person_is_no_action_for_want_of_another(last):
    with pytest.raises(InputError, match="no column that looks like an action"):
        read_log(table("people", user="{uid}", session="{session}", time="{time}", **last))


def test_a_usual_name_that_loses_is_always_mentioned(monkeypatch):
    monkeypatch.setattr("forehint.readers.roles.DOUBT", 1)
    columns = table("people", user_id="{uid}", sku_id="{sku}", time="{time}")
    columns["type"] = [1 + (n % 90 == 0) for n in range(len(columns["time"]))]
    assert "The action could also be 'type'" in cautions(columns)


def test_the_owner_of_a_case_is_no_user_beside_those_who_act():
    columns = table("many", session="{session}", action="{verb}", time="{time}", Responsible_actor="{uid}")
    assert read_log(columns).user is not None
    assert read_log(columns | table("many", **{"org:resource": "{group}"})).user is None


def test_a_session_of_umami_is_a_visitor():
    ids = {"website_id": "w", "session_id": "{uhex}", "visit_id": "{uhex}-1"}
    columns = table("people", **ids, url_path="/{verb}", created_at="{time}")
    log = read_log(columns | {"event_name": ["paid" * (path == "/buy") for path in columns["url_path"]]})
    assert roles_of(log) == ["event_name", "|", "session_id", "|", "visit_id", "|", "created_at"]
    assert set(log.actions.labels) == {"/view", "/cart", "paid"}


def test_names_of_one_letter_are_a_header(write):
    log = read_log(write("log.csv", "t,action\n1710450300,a\n1710450301,b\n"))
    assert log.actions.to_list() == ["a", "b"]


def test_a_row_with_a_date_and_usual_words_is_no_header(write):
    text = "quand,quoi,où\n2024-03-14,a,b\n2024-03-15,event,page\n2024-03-16,a,b\n"
    assert read_log(write("log.csv", text), action="quoi").actions.to_list() == ["a", "event", "a"]


def test_the_separator_of_hive(write):
    assert read_log(write("log.csv", "user\x01action\nana\x01a\nbob\x01b\n")).actions.to_list() == ["a", "b"]


def test_a_text_file_of_nothing_but_pairs_may_be_a_table(write):
    assert "If it is a table" in cautions(write("pairs.txt", "".join(f"{n // 4} {n % 7}\n" for n in range(40))))


def test_the_requests_that_zeek_saw(write):
    rows = [f"{MOMENT + n}\tC{n // 2}\t192.0.2.{n % 3}\t198.51.100.{n}\t/page{n % 4}" for n in range(12)]
    head = ["#separator \\x09", "#path\thttp", "#fields\tts\tuid\tid.orig_h\tid.resp_h\turi", "#types\ttime"]
    log = read_log(write("http.log", "\n".join([*head, *rows, "#close"])))
    assert (roles_of(log), len(log), len(log.user.labels)) == (["uri", "|", "id.orig_h", "|", "|", "ts"], 12, 3)


def test_ids_of_single_events_and_counts_are_no_actions():
    columns = table("people", clicks="{item}", kind="{verb}", time="{time}")
    columns["event_id"] = [n // 2 for n in range(len(columns["kind"]))]
    assert roles_of(read_log(columns)) == ["kind", "|", "|", "|", "time"]


def test_a_household_that_holds_users_is_no_session():
    columns = table("cases", person_id="{session}", action="{verb}")
    log = read_log(columns | {"unit_no": [1000 + int(person) // 2 for person in columns["person_id"]]})
    assert roles_of(log) == ["action", "|", "person_id", "|", "|"]


def test_a_late_column_of_a_short_file_is_no_user_by_chance():
    columns = {
        "time": range(30),
        "action": list("abc" * 10),
        "note": ["x"] * 30,
        "ref": [7000 + n // 3 for n in range(30)],
    }
    assert read_log(columns).user is None
    assert "Found no user. If 'ref'" in cautions(columns)


def test_what_looks_wrong_gets_a_caution():
    people, chance = table("people", user="{uid}", action="{verb}", time="{time}"), random.Random(0)
    rows = range(len(people["user"]))
    assert cautions(people) == ""
    assert "as the user, nearly all have one event" in cautions(people | {"user": list(rows)})
    assert "as the session, nearly all" in cautions(people | {"episode": [n % 97 for n in rows]})
    assert "'time' has a single value" in cautions(people | {"time": [MOMENT] * len(rows)})
    assert "Found no session. If 'lap'" in cautions(people | {"lap": [n // 7 for n in rows]})
    devices = {"action": people["action"], "Device Identifier": [f"A{chance.randrange(4)}" for _ in rows]}
    assert "may not be the user" in cautions(devices)


def test_only_the_parts_of_the_event_s_own_time_are_joined():
    chance, rows = random.Random(0), range(60)
    dated = {"action": ["a"] * 60, "year": [2024] * 60, "month": [3] * 60, "day": [1 + n // 6 for n in rows]}
    assert roles_of(read_log(dated | {"hour": [n % 6 for n in rows], "duration_min": list(rows)}))[-1].endswith("hour")
    assert roles_of(read_log(dated | {"hour": [n % 6 + 0.5 for n in rows]}))[-1].endswith("day")
    published = {f"pub_{unit}": chance.sample(dated[unit], 60) for unit in ("year", "month", "day")}
    assert read_log({"action": dated["action"]} | published).time is None


def test_a_clock_that_starts_with_each_session_gets_no_caution():
    rows = range(200)
    log = {"user": [n // 50 for n in rows], "session": [n // 10 % 5 for n in rows], "time": [n % 10 for n in rows]}
    assert cautions(log | {"action": list("abcd" * 50)}) == ""


def test_durations_under_the_name_of_a_time_get_a_caution():
    lengths = [f"{n * 17 % 40}:{n:02}" for n in range(40)]
    assert "often runs backwards" in cautions({"action": list("ab" * 20), "time": lengths})


def test_references_to_other_events_make_no_events(write):
    lines = [json.dumps({"type": "ab"[n % 2], "timestamp": n, "related_events": ["e1", "e2"]}) for n in range(4)]
    assert read_log(write("match.jsonl", "\n".join(lines))).actions.to_list() == list("abab")
