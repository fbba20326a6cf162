"""Events with no user are common knowledge, so reading must not lose who did what."""

import json
import zipfile

import pytest

from forehint import Predictor, read_log


def shown_to(user, log):
    return {guess.label for guess in Predictor().learn(log).predict(user=user, k=10)}


@pytest.mark.parametrize(("tickets", "session"), [([None, "T1", None, None, "T1"], False), ([None, *"1111"], True)])
def test_a_ticket_that_some_rows_lack_does_not_cost_the_user(tickets, session):
    actions = ["login", "view", "search salary", "login", "view"]
    log = read_log({"user": ["ana"] * 3 + ["bob"] * 2, "action": actions, "ticket_id": tickets})
    assert ("session" in log.account.roles) == session
    assert shown_to("bob", log) == {"login", "view"}


def test_an_anonymous_id_stands_in_row_by_row():
    ids = {"userId": [None, None, "bob", None, "x"], "anonymousId": ["x", "y", "z", "z", None]}
    log = read_log({"event": list("abcde"), **ids})
    assert log.user.to_list() == ["device x", "device y", "bob", "bob", "x"]
    assert shown_to("bob", log) == {"c", "d"}
    assert "3 events with no user" in str(log.account)


def test_a_device_is_not_read_where_every_row_has_a_user():
    assert read_log({"action": ["a"], "user": ["ana"], "device_id": ["d"]}).account.unused == ["device_id"]


def test_events_with_no_id_at_all_stay_private():
    log = read_log({"user": [None, None, None, "bob"], "session": [1, 2, 3, 4], "action": [*["secret"] * 3, "open"]})
    assert (log.user.to_list(), log.account.without_user) == ([*["(unknown)"] * 3, "bob"], 3)
    assert shown_to("bob", log) == {"open"}


def test_a_log_that_names_nobody_has_no_users():
    for options in ({}, {"user": "user"}, {"user": ""}):
        assert read_log({"user": [None], "action": ["a"]}, **options).user is None


def test_a_rows_own_login_wins_on_a_shared_device():
    ids = {"user_pseudo_id": ["kiosk", "kiosk", "kiosk", "phone"], "user_id": ["ana", "bob", None, "ana"]}
    log = read_log({"event_name": list("abcd"), "event_timestamp": range(4), **ids})
    assert log.user.to_list() == ["ana", "bob", "device kiosk", "ana"]


@pytest.mark.parametrize("name", ["email", "E-Mail", "user_email", "*.distinct_id"])
def test_other_names_for_the_user(name):
    assert read_log({name: ["a@x.example"], "action": ["a"]}).user.labels == ["a@x.example"]


@pytest.mark.parametrize(
    ("traces", "sessions"), [(list("wxyz"), 1), (["a" * 32] * 2 + ["b" * 32] * 2, 1), ([1, 1, 2, 2], 2)]
)
def test_the_trace_of_a_request_is_no_session(traces, sessions):
    columns = {"user_id": ["ana"] * 4, "ts": range(4), "event": list("abab"), "trace_id": traces}
    assert len(read_log(columns).sessions) == sessions
    assert len(read_log(columns, session="trace_id").sessions) == len(set(traces))


def test_every_array_of_events_is_read_and_keeps_its_owner(write):
    arrays = {"ana": [{"action": "a", "state": "s"}], "bob": [{"action": "b"}], "people": [{"user": "cy"}]}
    path = write("a.json", json.dumps(arrays))
    log = read_log(path)
    assert (log.user.to_list(), log.actions.to_list()) == (["ana", "bob"], ["a", "b"])
    assert "Skipped the arrays 'people'" in str(log.account)
    assert read_log(path, table="bob").actions.to_list() == ["b"]


def test_wrapped_events_have_the_wrappers_user(write):
    log = read_log(write("a.json", json.dumps({"user": "ana", "events": [{"action": "a", "time": 1}]})))
    assert log.user.to_list() == ["ana"]


def test_merged_cells_count_for_each_of_their_rows(tmp_path):
    import openpyxl

    book = openpyxl.Workbook()
    rows = [[], ["Export"], ["user", "case", "action"], ["ana", 1, "a"], [None, None, "b"], [None, 2, "c"], ["Total"]]
    for row in rows:
        book.active.append([None, *row] if row else [])
    for cells in ("B2:D2", "B4:B6", "C4:C5", "B7:D7"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "a.xlsx")
    log = read_log(tmp_path / "a.xlsx")
    assert (log.user.to_list(), log.session.to_list()) == (["ana"] * 3, ["1", "1", "2"])


def test_merged_cells_in_opendocument(tmp_path):
    def cell(text, rows=1):
        value = f'office:value-type="string" office:string-value="{text}"'
        return f'<table:table-cell table:number-rows-spanned="{rows}" {value}/>'

    def sheet(name, *rows):
        above = '<table:table-row table:number-rows-repeated="3"><table:table-cell/></table:table-row>'
        margin = '<table:table-cell table:number-columns-repeated="2"/>'
        body = "".join(f"<table:table-row>{margin}{''.join(row)}</table:table-row>" for row in rows)
        return f'<table:table table:name="{name}">{above}{body}</table:table>'

    covered = "<table:covered-table-cell/>"
    notes = sheet("notes", [cell("about")], [cell("x")], [cell("y")], [cell("z"), cell("w", 2)])
    header, ana = map(cell, ["user", "session", "action"]), [cell("ana", 3), cell("1"), cell("a")]
    rest = [covered, cell("2", 2), cell("b")], [covered, covered, cell("c")], map(cell, ["bob", "3", "d"])
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as book:
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr(
            "content.xml", f"<office:spreadsheet>{notes}{sheet('log', header, ana, *rest)}</office:spreadsheet>"
        )
    log = read_log(tmp_path / "a.ods")
    assert (log.user.to_list(), log.session.to_list()) == (["ana", "ana", "ana", "bob"], list("1223"))
