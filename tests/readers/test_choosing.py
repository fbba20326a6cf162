"""Choosing events, ordering them, and saying what was guessed."""

import datetime as dt
import shlex

import pytest

from forehint import InputError, Log, read_log
from forehint.readers import ReadingWarning

COLUMNS = {
    "action": list("abcab"),
    "country": ["PT", "ES", "PT", None, "PT"],
    "plan": [1, 1, 1, 2, 2],
    "time": [f"2024-03-1{day} 09:00" for day in range(5)],
}


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ({"where": "Country=PT"}, [0, 2, 4]),
        ({"where": ["country=ES", "country="]}, [1, 3]),
        ({"where": {"country": ["PT", "ES"], "plan": 1}}, [0, 1, 2]),
        ({"since": "2024-03-11", "until": dt.datetime(2024, 3, 13, 9)}, [1, 2]),
        ({"until": dt.date(2024, 3, 11)}, [0]),
        ({"exclude": ["a", "c"]}, [1, 4]),
    ],
)
def test_filters_keep_the_chosen_rows_and_count_the_rest(options, rows):
    log = read_log(COLUMNS, **options)
    assert (log.rows.tolist(), log.account.rows) == (rows, 5)
    assert set(log.account.reasons) == {f"filtered by --{name}" for name in options}


def test_idle_sets_the_pause_that_ends_a_session():
    assert [len(read_log(COLUMNS, idle=minutes).sessions) for minutes in (1440, 1441)] == [5, 1]
    with pytest.warns(ReadingWarning, match="--idle applies only"):
        read_log(COLUMNS, session="plan", idle=5)


@pytest.mark.parametrize(
    "options",
    [
        {"where": "country"},
        {"where": "land=PT"},
        {"since": "soon"},
        {"since": "2024"},
        {"idle": 0},
        {"idle": "5"},
        {"since": 2, "until": 1},
        {"since": 1, "time": ""},
    ],
)
def test_filters_that_cannot_work_are_refused(options):
    with pytest.raises(InputError, match=f"--{next(iter(options))}"):
        read_log(COLUMNS, **options)


def test_filters_on_the_command_line(cli, write):
    path = write("a.csv", "time,action,site\n2024-03-14,a,x\n2024-03-15,b,x\n2024-03-16,c,x\n2024-03-17,c,y\n")
    out = cli("inspect", path, "--where", "site=x", "--since", "2024-03-15", "--exclude", "b", "--idle", "5").out
    assert "4 rows read = 1 kept + 3 dropped" in out
    assert "5 idle minutes" in out


def test_a_refusal_ends_with_a_command_that_works(cli, write):
    path = write("my log.csv", "when,durée\n01/02/2024,1.5\n01/03/2024,2.5\n".encode("cp1252"))
    command = shlex.split(cli("inspect", path, "--user", "").err.partition("For example: ")[2])
    assert {"--encoding", "--action", "--time-format", "--user"} <= set(command)
    assert cli(*command[1:]).code == 0


def test_a_file_that_runs_newest_first_is_read_backwards_within_ties():
    assert "".join(read_log({"action": list("fedcba"), "time": [3, 3, 2, 2, 1, 1]}).actions.to_list()) == "abcdef"
    newest_case_first = {"case": list("333222111"), "action": list("abc" * 3), "time": [7, 7, 8, 4, 4, 5, 1, 1, 2]}
    assert "".join(read_log(newest_case_first).actions.to_list()) == "abc" * 3


def test_a_counter_orders_the_events_of_one_day():
    days = ["2024-03-15", "2024-03-14", "2024-03-14", "2024-03-14"]
    log = read_log({"session": [1] * 4, "action": list("dcab"), "date": days, "timeframe": [90, 30, 10, 20]})
    assert (log.actions.to_list(), log.account.roles["order"]) == (list("abcd"), ["timeframe"])


@pytest.mark.parametrize("nobody", ["NA", "NULL", "-"])
def test_words_for_nobody(nobody):
    assert read_log({"action": list("abc"), "user": ["ana", nobody, "bob"]}).user[1] == "(unknown)"
    assert read_log({"action": list("abc"), "user": ["ana", nobody, None]}).user.labels == ["ana"]
    assert read_log({"action": ["a"], "case": [nobody]}).session.labels == [nobody]


def test_a_time_that_was_not_found_is_pointed_out():
    with pytest.warns(ReadingWarning, match="Found no time. If 'sent at' holds it"):
        read_log({"action": ["a", "b"], "sent at": ["noon", "later"]})


def test_a_time_in_an_unknown_spelling_is_pointed_out():
    with pytest.warns(ReadingWarning, match="Found no time. If 'Hetki' holds it"):
        read_log({"action": ["a"], "Hetki": ["14. maaliskuuta 09:00"]})


def test_a_cost_that_is_left_out_is_said_in_python():
    with pytest.warns(ReadingWarning, match="'cost' is not taken as the cost"):
        read_log({"action": ["a", "b"], "cost": ["1", "3 kg"]})


def test_the_table_of_a_log_reads_back_to_the_same_roles():
    facts = {"buyer": [f"c{n // 5}" for n in range(20)], "sent_at": [1800000000 - n for n in range(20)]}
    log = read_log(Log.from_columns(action=list("ab" * 10), details=facts).to_arrow())
    assert log.account.roles == {"action": ["action"]}
    exported = [{"action": "a", "context": {"customer": f"c{n // 5}"}, "tenant": f"t{n // 10}"} for n in range(20)]
    assert read_log(exported).account.roles == {"action": ["action"], "context": ["context.customer"]}
