"""Nested events, object-centric logs, compressions, Delta tables, shell histories, epochs and limits."""

import datetime as dt
import json
import sqlite3
import sys
import tracemalloc
import zipfile
from contextlib import closing

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

from forehint import ForehintError, InputError, read_log
from forehint.readers import ReadingWarning, mask_secrets, sources
from forehint.readers.formats import json_records, lines

MOMENT = dt.datetime(2024, 3, 14, 9, tzinfo=dt.UTC).timestamp()


def test_events_in_a_list_inside_each_record(write, tmp_path):
    visits = [
        {"session": n, "events": [{"aid": 7, "ts": t, "type": kind} for t, kind in enumerate("ab")]} for n in (1, 2)
    ]
    pq.write_table(pa.Table.from_pylist(visits), tmp_path / "a.parquet")
    for source in (write("a.csv", "\n".join(map(json.dumps, visits))), tmp_path / "a.parquet", visits):
        for options in ({}, {"action": "type"}, {"action": "events.type"}):
            log = read_log(source, **options)
            assert (log.actions.to_list(), log.session.to_list()) == (list("aabb"), list("1212"))
    assert read_log([{"user": "ana", "actions": ["a", "b"]}]).actions.to_list() == ["a", "b"]
    assert len(read_log([{"event": "buy", "items": [{"added_at": 1}, {"added_at": 2}]}])) == 1


EVENTS = [("order", ["o1", "i1", "i2"]), ("pick", ["i2"]), ("pay", ["o1"]), ("pick", ["i1"]), ("pack", ["i1", "i2"])]
TYPES = {"o1": "Order", "i1": "Item", "i2": "Item"}


def ocel(kind, path):
    events = [(f"e{n}", name, f"2024-03-14T09:0{n}:00Z", objects) for n, (name, objects) in enumerate(EVENTS)]
    if kind == "1.jsonocel":
        own = {e: {"ocel:activity": a, "ocel:timestamp": t, "ocel:omap": o} for e, a, t, o in events}
        path.write_text(json.dumps({"ocel:events": own, "ocel:objects": {o: {"ocel:type": TYPES[o]} for o in TYPES}}))
    elif kind == "2.json":
        own = [{"id": e, "type": a, "time": t, "relationships": [{"objectId": x} for x in o]} for e, a, t, o in events]
        objects = [{"id": name, "type": TYPES[name]} for name in TYPES]
        path.write_text(json.dumps({"objectTypes": [], "objects": objects, "events": own}))
    elif kind == "1.xmlocel":
        text = '<string key="{}" value="{}"/>'.format
        own = "".join(
            f'<event>{text("activity", a)}{text("timestamp", t)}<list key="omap">'
            f"{''.join(text('object-id', x) for x in o)}</list></event>"
            for _, a, t, o in events
        )
        objects = "".join(f"<object>{text('id', name)}{text('type', TYPES[name])}</object>" for name in TYPES)
        path.write_text(f"<log><events>{own}</events><objects>{objects}</objects></log>")
    elif kind == "2.xml":
        link = '<relationship object-id="{}"/>'.format
        own = "".join(
            f'<event type="{a}" time="{t}"><objects>{"".join(map(link, o))}</objects></event>' for _, a, t, o in events
        )
        objects = "".join(f'<object id="{name}" type="{TYPES[name]}"/>' for name in TYPES)
        path.write_text(f"<log><object-types></object-types><objects>{objects}</objects><events>{own}</events></log>")
    else:
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            database.executescript("""
                CREATE TABLE event (ocel_id); CREATE TABLE object (ocel_id, ocel_type);
                CREATE TABLE event_map_type (ocel_type, ocel_type_map);
                CREATE TABLE event_object (ocel_event_id, ocel_object_id);
            """)
            database.executemany("INSERT INTO object VALUES (?, ?)", TYPES.items())
            for name in dict(EVENTS):
                database.execute(f"CREATE TABLE event_{name} (ocel_id, ocel_time)")
                database.execute("INSERT INTO event_map_type VALUES (?, ?)", (name, name))
            for event, name, time, objects in events:
                database.execute("INSERT INTO event VALUES (?)", (event,))
                database.execute(f"INSERT INTO event_{name} VALUES (?, ?)", (event, time))
                database.executemany("INSERT INTO event_object VALUES (?, ?)", [(event, o) for o in objects])
    return path


@pytest.mark.parametrize("kind", ["1.jsonocel", "2.json", "1.xmlocel", "2.xml", "2.sqlite"])
def test_an_object_centric_log_is_read_by_one_type(tmp_path, kind):
    path = ocel(kind, tmp_path / kind)
    with pytest.warns(ReadingWarning, match="Each 'Item' is a case. For 'Order'"):
        log = read_log(path)
    assert [log.actions.take(events).to_list() for events in map(log.sessions.__getitem__, (0, 1))] == [
        ["order", "pick", "pack"]
    ] * 2
    for options in ({"session": "order"}, {"table": "Order"}):
        log = read_log(path, **options)
        assert (log.actions.to_list(), log.account.reasons) == (["order", "pay"], {"concerns no Order": 3})


def test_xes_without_names_follows_its_classifier(write):
    event = '<event><string key="task" value="{}"/><string key="the desk" value="1"/></event>'.format
    text = f"""<log><classifier name="a" keys="task 'the desk'"/><trace>{event("A")}{event("B")}</trace></log>"""
    assert read_log(write("a.xes", text)).actions.to_list() == ["A+1", "B+1"]


@pytest.mark.parametrize(("codec", "suffix"), [("zstd", "zst"), ("bz2", "bz2"), ("lz4", "lz4"), ("brotli", "br")])
def test_compressions(tmp_path, codec, suffix):
    with pa.CompressedOutputStream(tmp_path / f"a.jsonl.{suffix}", codec) as stream:
        stream.write(b'{"action": "a"}\n')
    assert read_log(tmp_path).actions.to_list() == ["a"]


def test_a_delta_table_gives_its_present_rows(tmp_path, monkeypatch):
    write_deltalake(tmp_path / "t", pa.table({"user": ["ana", "bob"], "action": ["erased", "kept"]}))
    DeltaTable(tmp_path / "t").delete("user = 'ana'")
    for source in (tmp_path, tmp_path / "t", tmp_path / "t" / "*", tmp_path / "t" / "*.parquet"):
        assert read_log(source).actions.to_list() == ["kept"]
    monkeypatch.setitem(sys.modules, "deltalake", None)
    with pytest.raises(ForehintError, match=r"\[delta\]"):
        read_log(tmp_path)


def test_atuin_with_imported_rows_and_coding_agents():
    rows = [("a", "unknown", "1", "pi", None), ("b", "unknown", "2", "pi", None), ("c", "/src", "3", "pi", None)]
    rows += [("d", "/src", "3", "codex", None), ("e", "/src", "3", "helper", 2)]
    names = ("command", "cwd", "session", "author", "author_kind")
    usual = {"hostname": "box:pi", "exit": 0, "timestamp": 1700000000, "intent": "Look around"}
    log = read_log([dict(zip(names, row, strict=True)) | usual for row in rows])
    assert (log.session.to_list(), log.goal) == (["visit 1", "visit 1", "3"], None)
    assert log.account.reasons == {"coding agent": 2}


def test_fish_is_no_sequence_and_survives_a_crash(write):
    with pytest.warns(ReadingWarning, match="fish keeps only the latest"):
        log = read_log(write("fish_history", "- cmd: make\n  when: 1\n\0\0\0- cmd: vim\n  when: 2\n"))
    assert log.actions.to_list() == ["make", "vim"]


def test_bash_without_times_and_as_history_prints_it(write):
    commands = ["cat <<EOF\nhello\n\nthere\nEOF", "echo \\\\", "pwd", "echo 'a\nb'", "echo it's", "date"]
    assert read_log(write(".bash_history", "\n".join(commands)), whole_lines=True).actions.to_list() == commands
    log = read_log(write("out.txt", "    1  2024-03-14 09:00:00 ls\n    2* 2024-03-14 09:00:01 pwd\n"), format="bash")
    assert (log.actions.to_list(), log.time[0]) == (["ls", "pwd"], MOMENT)


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("sudo -Eu www env -u X A='b c' /usr/bin/time -f %e make", "make"),
        ("sudo --user=www -- systemctl restart x", "systemctl"),
        ("nohup nice -n 5 timeout -s KILL 10s pytest &", "pytest"),
        ("sudo -i", "sudo"),
        ("sudo -u www", "sudo"),
        ("env | grep A", "env"),
        ("command -v ls", "command"),
    ],
)
def test_wrappers_are_not_the_command(write, line, name):
    assert read_log(write(".bash_history", line)).actions.labels == [name]


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("f(auth=auth)", "f(auth=***)"),
        ("f(token=a,user=b)", "f(token=***,user=b)"),
        ("g(f(password=get(x)), 2)", "g(f(password=***), 2)"),
        ("[secret=abc, 2]", "[secret=***, 2]"),
        ("open(https://a.example/?token=abc)", "open(https://a.example/?token=***)"),
        ("PASSWORD=a)b,c) make", "PASSWORD=*** make"),
    ],
)
def test_masking_keeps_the_punctuation_round_a_value(text, masked):
    assert mask_secrets(text) == mask_secrets(masked) == masked


@pytest.mark.parametrize(
    "time",
    [
        *(2460383.875, 13354880400000000, 133548804000000000, 638460036000000000),
        *("Thu Mar 14 10:00:00 +0100 2024", "202403140900", "09:00:00 14/03/2024", "9:00 AM, 3/14/2024"),
        *("2024/03/14 上午 09:00:00", "2024. 3. 14. 오전 9:00:00", "2024年3月14日 午前9:00", "14/03/2024 09:00 ص"),
    ],
)
def test_other_epochs_and_spellings(time):
    assert read_log({"action": ["a"], "visit_time": [time]}).time.tolist() == [MOMENT]


@pytest.mark.parametrize(("time", "epoch"), [(732099600.0, "apple"), (732099600000000000, "apple-ns")])
def test_epochs_that_could_be_from_1970_are_not_guessed(time, epoch):
    with pytest.raises(InputError, match=f"--time-format {epoch}"):
        read_log({"action": ["a"], "time": [time]})
    assert read_log({"action": ["a"], "time": [time]}, time_format=epoch).time.tolist() == [MOMENT]


def test_elapsed_times_in_a_workbook_pass_a_day(tmp_path):
    book = openpyxl.Workbook()
    for row in (["action", "time"], ["a", dt.timedelta(hours=23)], ["b", dt.timedelta(hours=50)]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert read_log(tmp_path / "a.xlsx").time.tolist() == [23 * 3600, 50 * 3600]


@pytest.mark.parametrize(
    ("name", "start"), [("a.jsonl", '{"action": "'), ("a.json", '[{"a": "'), ("a.txt", ""), (".bash_history", "ls\n")]
)
def test_a_line_past_the_limit_is_refused(write, monkeypatch, name, start):
    for module in (lines, json_records):
        monkeypatch.setattr(module, "MAX_ROW", 1 << 20)
    with pytest.raises(InputError, match="more than"):
        read_log(write(f"{name}.gz", start + "x" * (1 << 22)))


@pytest.mark.parametrize(("name", "row"), [("a.csv", "action\n"), ("a.jsonl", '{"action": "a"}\n'), ("a.txt", "a\n")])
def test_blank_lines_take_no_room(write, monkeypatch, name, row):
    monkeypatch.setattr("forehint.readers.formats.delimited.BLOCK", 1 << 14)
    monkeypatch.setattr(lines, "BLOCK", 1 << 14)
    path = write(f"{name}.gz", row + "\n" * 2_000_000 + row.replace("action\n", "a\n"))
    read_log(write(name, row + row))  # so that imports are not counted
    tracemalloc.start()
    log = read_log(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (log.account.reasons, log.rows[-1]) == ({"empty row": 2_000_000}, log.account.rows - 1)
    assert peak < 8_000_000


@pytest.mark.filterwarnings("ignore:Skipped")
def test_a_member_of_an_archive_that_is_skipped_is_not_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", "action\na\n")
        archive.writestr("film.mov", "intact")
    (tmp_path / "a.zip").write_bytes((tmp_path / "a.zip").read_bytes().replace(b"intact", b"broken"))
    assert len(read_log(tmp_path / "a.zip")) == 1


def test_a_long_json_array_is_streamed(write, monkeypatch):
    monkeypatch.setattr(json_records, "BLOCK", 50)
    monkeypatch.setattr(json_records, "MAX_ROW", 100)
    log = read_log(write("a.json", json.dumps([{"action": n or None} for n in range(300)][::-1], indent=1)))
    assert (len(log), log.account.drops[0].lines) == (299, [2 + 3 * 299])


def test_a_file_that_must_be_whole_has_a_limit(write, monkeypatch):
    monkeypatch.setattr(sources, "MAX_ROW", 10)
    monkeypatch.setattr(sources, "MAX_WHOLE", 100)
    with pytest.raises(InputError, match="in one piece"):
        read_log(write("a.jsonocel", " " * 101))


def test_a_thousand_details_are_read():
    assert len(read_log([{"action": "a", "details": dict.fromkeys(map(str, range(1000)), "x")}]).details) == 1000
    with pytest.raises(InputError, match="more than 1,000"):
        read_log([{"action": "a", "details": dict.fromkeys(map(str, range(1001)), "x")}])
