"""A partitioned log holds the events and the account that one machine reads."""

import csv
import gzip
import io
import json
import random
from collections import Counter
from dataclasses import replace
from unittest import mock

import pytest

import forehint as fh
from forehint import cluster
from forehint.cluster.reading import LEAST_ROWS, ROWS, count_partitions
from forehint.readers import Options, load_table, shards
from forehint.readers.formats import delimited
from forehint.readers.table import stack

pytestmark = pytest.mark.usefixtures("small_pieces")


def sessions(log):
    rows = log.to_arrow().to_pylist()
    return {name: [rows[event] for event in log.sessions[number]] for number, name in enumerate(log.session_ids())}


def assert_read_alike(client, source, partitions=3, **options):
    whole, spread = fh.read_log(source, **options), cluster.read_log(client, source, partitions=partitions, **options)
    assert sessions(spread.collect()) == sessions(whole)
    assert spread.take_census().overview.sessions == len(whole.sessions)

    def comparable(account):
        return replace(account, drops=sorted(account.drops, key=repr), choices=sorted(account.choices))

    assert comparable(spread.account) == comparable(whole.account)
    return whole


def write(folder, *texts, suffix="csv"):
    for number, text in enumerate(texts):
        (folder / f"{number}.{suffix}").write_text(text)
    return folder


def test_row_groups_of_one_file(client, demo_file):
    assert_read_alike(client, demo_file)


def test_every_row_is_accounted_for(client, tmp_path):
    chance = random.Random(0)

    def rows():
        for _ in range(150):
            user, time, number = (
                chance.choice(["ana", " ana", "bo", "cy", "di", ""]),
                chance.randrange(30),
                chance.random(),
            )
            good = (
                f"{user},{chance.choice(['s1', 's2', ''])},{1700000000 + 1000 * time},{chance.choice('abc')},{number}"
            )
            faults = [
                "",
                f"{user},s1,1700000000,,",
                f"{user},s1,soon,a,",
                f"{user},s1,,b,",
                "a,b,c,d,e,f",
                f"{good}\n{good}",
            ]
            yield good if chance.random() < 0.8 else chance.choice(faults)

    headers = ["user,session,time,action,$insert_id", "Exported today\n\nUser ID,Session,Timestamp,Event,$insert_id"]
    log = assert_read_alike(client, write(tmp_path, *("\n".join([header, *rows()]) for header in headers)))
    assert set(log.account.reasons) == {"empty row", "no action", "unreadable time", "too many fields", "duplicate"}


def test_an_exclusion_that_matches_nothing_gets_a_caution(client, tmp_path):
    with pytest.warns(fh.ReadingWarning, match="left out nothing"):
        cluster.read_log(client, write(tmp_path, "action\nview\n"), exclude="View")


def test_one_plan_holds_for_all_pieces(client, tmp_path, monkeypatch):
    """One row of the second file shows the order of dates, the lifecycle and that cases pass between people."""
    monkeypatch.setattr("forehint.cluster.reading.SAMPLED_ROWS", 1)
    monkeypatch.setattr("forehint.cluster.reading.SURVEYED_ROWS", 20)
    header, usual = "case,user,time,action,lifecycle,goal\n", "{0},u{0},01/02/2024 10:00,open,complete,\n"
    first = header + "".join(map(usual.format, range(30)))
    second = header + "".join(map(usual.format, range(30, 60))) + "7,other,13/02/2024 10:00,open,start,done\n"
    account = assert_read_alike(client, write(tmp_path, first, second)).account
    assert account.plan.time_format == "day-first"
    assert account.roles.items() >= {"details": ["user"], "action": ["action", "lifecycle"], "goal": ["goal"]}.items()


def test_devices_of_one_login_meet(client, tmp_path):
    def lines(login):
        for device in range(12):
            record = {"event_name": "tap", "event_timestamp": 1700000000 + device, "user_pseudo_id": f"d{device}"}
            yield json.dumps(record | {"user_id": f"p{device % 3}" if login else None, "event_params": []})

    log = assert_read_alike(client, write(tmp_path, "\n".join(lines(False)), "\n".join(lines(True)), suffix="jsonl"))
    assert sorted(log.user.labels) == ["p0", "p1", "p2"]


def test_roles_found_by_content_and_ids_linked_in_other_pieces(client, tmp_path):
    header = "Aika,Kuka,Toiminto,note\n"
    rows = [f"2024-03-{10 + n // 9} 09:0{n % 9},P{n // 9 % 4},{'abc'[n % 3]},{n}\n" for n in range(90)]
    log = assert_read_alike(client, write(tmp_path, header + "".join(rows[:45]), header + "".join(rows[45:])), since=0)
    assert log.account.roles == {"action": ["Toiminto"], "user": ["Kuka"], "time": ["Aika"]}

    def events(linked):
        for n in range(12):
            ids = {"distinct_id": f"p{n % 3}", "properties": {"$anon_distinct_id": f"d{n}"}}
            yield json.dumps({"event": "a", "timestamp": n} | (ids if linked else {"distinct_id": f"d{n}"}))

    write(tmp_path, "\n".join(events(False)), "\n".join(events(True)), suffix="jsonl")
    assert sorted(assert_read_alike(client, tmp_path / "*.jsonl").user.labels) == ["p0", "p1", "p2"]


def test_shared_devices_and_events_with_no_id(client, tmp_path):
    chance = random.Random(0)
    rows = [f"{chance.choice(['', '', *'12345'])},{chance.choice(['', *range(30)])},{n},pw=x{n}\n" for n in range(120)]
    header = "user,anonymous_id,time,action\n"
    log = assert_read_alike(client, write(tmp_path, header + "".join(rows[:60]), header + "".join(rows[60:])))
    assert "(unknown)" in log.user.labels
    assert any(label.startswith("device") for label in log.user.labels)


def test_one_row_or_all_rows_settle_a_role(client, tmp_path, monkeypatch):
    """One row lacks a user, one has no number for a cost, and no sample shows that traces repeat."""
    monkeypatch.setattr("forehint.cluster.reading.SAMPLED_ROWS", 1)
    monkeypatch.setattr("forehint.cluster.reading.SURVEYED_ROWS", 50)
    monkeypatch.setattr("forehint.readers.roles.DOUBT", 0.5)  # so small a sample leaves more doubt than the whole log
    rows = [f"ana,d,{n % 40},a,1\n" for n in range(120)]
    rows[77], rows[99] = ",e,,a,1\n", "ana,d,1,a,free\n"
    roles = assert_read_alike(
        client, write(tmp_path, "user,device_id,trace_id,action,cost\n" + "".join(rows))
    ).account.roles
    assert roles.keys() == {"action", "user", "device", "session"}


@pytest.mark.parametrize(
    "texts",
    [
        ["user,action\nana,a\nbo,b\n", "user,action,state\nana,c,home\n", "user,action\n"],
        ["action\na\nb\n", "action\nc\n"],
        ["session,x,y\n1,0.5,2\n2,1,1\n", "session,x,y\n1,3,4\n"],
    ],
)
def test_odd_logs_and_empty_partitions(client, tmp_path, texts):
    assert_read_alike(client, write(tmp_path, *texts), partitions=4)


def test_sessions_are_spread_where_there_are_no_users(client, tmp_path):
    log = cluster.read_log(
        client, write(tmp_path, "session,action\n" + "".join(f"{n},a\n" for n in range(90))), partitions=3
    )
    sizes = [log.tasks.result(log.run("size", len, partition)) for partition in range(3)]
    assert sum(sizes) == 90
    assert min(sizes) > 15


def test_events_with_no_user_do_not_pile_up_in_one_partition(client, tmp_path):
    files = write(tmp_path, "user,session,action\nana,0,a\n" + "".join(f",{n % 45},a\n" for n in range(90)))
    assert_read_alike(client, files)
    log = cluster.read_log(client, files, partitions=3)
    assert max(log.tasks.result(log.run("size", len, partition)) for partition in range(3)) < 50
    assert log.take_census().overview[:3] == (91, 46, 2)


def test_a_sample_holds_whole_sessions_though_each_partition_gives_few(client, tmp_path):
    files = write(tmp_path, "session,action\n" + "".join(f"{n // 10},a\n" for n in range(2000)))
    sample = cluster.read_log(client, files, partitions=4).sample(500)
    assert 400 < len(sample) == 10 * len(sample.sessions) <= 500


@pytest.mark.parametrize(("name", "encoding"), [("a.csv", "utf-8-sig"), ("a.csv.gz", "utf-8"), ("a.csv", "utf-16")])
def test_the_spans_of_a_text_file_give_its_rows_and_lines(tmp_path, name, encoding):
    chance, text = random.Random(1), io.StringIO()
    rows = [["".join(chance.choices('aé,"\n', k=3)) + "z"] * chance.choice([2, 2, 2, 3]) for _ in range(200)]
    csv.writer(text).writerows([["user", "action"], *rows])
    content = text.getvalue().encode(encoding)
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    options = Options.of({"encoding": encoding.removesuffix("-sig")})
    whole, (file,) = load_table(tmp_path / name, options), shards.find_files(tmp_path / name, options)
    with mock.patch.object(delimited, "BLOCK", 100):
        pieces = shards.pack(shards.divide(file, options, 30), 30)
        table = stack([shards.load_piece(piece, options, options.wanted()) for piece in pieces])

    def content_of(table):
        skipped = Counter(line for rows in table.skipped for line in rows.first_lines(999))
        return table.lines.tolist(), table.columns["action"].to_pylist(), skipped

    assert len(pieces) > 5
    assert content_of(table) == content_of(whole)


def test_a_workers_error_names_the_row(client, tmp_path):
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.table({"action": list("abcd"), "cost": list("123x")}), tmp_path / "a.parquet", row_group_size=2)
    with pytest.raises(fh.InputError, match=r"a\.parquet, row 4"):
        cluster.read_log(client, tmp_path / "a.parquet", cost="cost")


@pytest.mark.parametrize("source", ["-", "logs.zip", {"action": ["a"]}])
def test_what_only_the_client_could_read_is_refused(client, source):
    with pytest.raises(fh.InputError, match="must be files"):
        cluster.read_log(client, source)


def test_partitions_fit_a_worker_and_divide_evenly():

    with mock.patch("forehint.cluster.reading.ROWS", ROWS):
        assert count_partitions(0, 4) == count_partitions(ROWS, 4) == 1
        assert count_partitions(9 * LEAST_ROWS, 99) == 9
        assert count_partitions(9 * ROWS, 4) == 12
