"""`python -m benchmarks.service [next] [latency] [writes] [restart] [kills] [memory] [soak]`

It needs wrk and psutil. The events are those of the simulated help desk. To set `soak` beside another release, run it
again with that release first on PYTHONPATH.
"""

import json
import re
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import cycle, product
from pathlib import Path
from statistics import median, quantiles
from urllib.parse import urlencode
from uuid import uuid4

import psutil

from benchmarks.harness import figure
from tests.service.kills import kill_under_load
from tests.service.servers import ROLES, Server, demo_events

BATCH = 100
ROUNDS = 3
ARRIVING = 2_000  # events a second, while latency is measured
STORED = 5_000_000
CROWD = 1_000_000
CAP_MB = 1024
SOAK_SECONDS = 300

_LUA = """
local paths, requests, n = {{{paths}}}, {{}}, 0
function init() for i, path in ipairs(paths) do requests[i] = wrk.format("GET", path) end end
function request() n = n % #requests + 1; return requests[n] end
function done(run, latency)
  print("result", run.requests / run.duration * 1e6, latency:percentile(99), run.errors.status)
end
"""


def batches(items, size=BATCH):
    return [items[start : start + size] for start in range(0, len(items), size)]


def wrk(server, paths, connections, seconds):
    """Return the requests a second, and their 99th percentile in microseconds."""
    script = server.data.with_suffix(".lua")
    script.write_text(_LUA.format(paths=",".join(map(json.dumps, paths))))
    command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "-s", str(script), server.url]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    rate, percentile, refused = map(float, re.search(r"^result(.*)", output, re.MULTILINE)[1].split())
    assert not refused, output
    return rate, percentile


def one_by_one(server, paths, seconds, pause=0):
    """Return the microseconds of each request. Unlike wrk, this adds no requests for the time that a pause took."""
    requests, times = cycle(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode() for path in paths), []
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        end = time.perf_counter() + seconds
        while (began := time.perf_counter()) < end:
            connection.sendall(next(requests))
            while not (received := connection.recv(65_536)).endswith(b"]}"):
                assert received.startswith(b"HTTP/1.1 200"), received
            times.append((time.perf_counter() - began) * 1e6)
            if pause:
                time.sleep(pause)
    return times


def primed(server, events):
    """Send events whose sessions stay open, and return a thousand questions on them."""
    for batch in batches([event | {"end": False} for event in events], 5_000):
        server.client().post(batch)
    return [f"/v1/next?{urlencode({role: event[role] for role in ROLES[:3]})}&k=3" for event in events[-1000:]]


def next_throughput(data):
    with Server(data) as server:
        questions = primed(server, demo_events(200, 1_500))
        asked = median(wrk(server, questions, 16, 1)[0] for _ in range(ROUNDS))
    figure("/v1/next, 16 connections", f"{asked:,.0f} a second")


def latency(data):
    seconds, events = 2, demo_events(400, 5_000)
    arriving = [json.dumps(batch).encode() for batch in batches(events[-seconds * ARRIVING :])]

    def send(client):
        began = time.monotonic()
        for number, body in enumerate(arriving):
            time.sleep(max(began + number * BATCH / ARRIVING - time.monotonic(), 0))
            client.post(body)

    def relearn(client, sending):
        while not sending.done():
            client.ok("POST", "/v1/relearn")

    def under_load(measure):
        with ThreadPoolExecutor(2) as threads:
            sending = threads.submit(send, server.client())
            relearning = threads.submit(relearn, server.client(), sending)
            percentile = measure()
            sending.result(), relearning.result()
        return percentile

    with Server(data) as server:
        questions = primed(server, events)
        time.sleep(3)  # for the snapshot
        for name, measure in {
            "one request after another": lambda: quantiles(one_by_one(server, questions, seconds), n=100)[-1],
            "wrk, 1 connection": lambda: wrk(server, questions, 1, seconds)[1],
            "wrk, 16 connections": lambda: wrk(server, questions, 16, seconds)[1],
        }.items():
            idle, busy = map(median, zip(*((measure(), under_load(measure)) for _ in range(ROUNDS)), strict=True))
            figure(f"p99 under events and relearning: {name}", f"{busy / idle:.1f}x", f"{busy:,.0f} and {idle:,.0f} µs")


def bare_seconds(path, events, batch_size=BATCH):
    """Insert the same events, a row each and with no index, as durably as the service does."""
    rows = batches([[event.get(key) for key in (*ROLES, "time", "id")] for event in events], batch_size)
    with closing(sqlite3.connect(path)) as db:
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
            f"CREATE TABLE IF NOT EXISTS events ({', '.join(ROLES)}, time, id)"
        )
        began = time.perf_counter()
        for batch in rows:
            with db:
                db.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)", batch)
        return time.perf_counter() - began


def served_seconds(server, events, clients):
    bodies = [json.dumps(batch).encode() for batch in batches(events)]

    def send(share):
        client = server.client()
        for body in share:
            client.post(body)

    began = time.perf_counter()
    with ThreadPoolExecutor(clients) as threads:
        list(threads.map(send, [bodies[first::clients] for first in range(clients)]))
    return time.perf_counter() - began


def writes(data):
    """Each case is long enough to include snapshots, and starts with an empty store."""
    events = demo_events(400, 3_500)
    for clients, with_ids in product((1, 8), (False, True)):
        folder, served, bare = data.with_name(f"{clients}-{with_ids}"), 0.0, 0.0
        with Server(folder) as server:
            for _ in range(turns := 14):
                sent = [event | {"id": uuid4().hex} for event in events] if with_ids else events
                served += served_seconds(server, sent, clients)
                bare += bare_seconds(folder.with_suffix(".db"), sent)
        name = f"durable events against bare SQLite, {clients} at once{', with ids' * with_ids}"
        size = turns * len(events)
        figure(name, f"{bare / served:.0%}", f"{size / served:,.0f} and {size / bare:,.0f} a second")


def store(data, events, count):
    """Put events straight into the journal, over and over under new session names."""
    from forehint.advisor.events import Event
    from forehint.store.folder import Folder
    from forehint.store.journal import Journal

    (folder := Folder(data)).prepare()
    with Journal(folder.journal) as journal:
        for done in range(0, count, len(events)):
            with journal.transaction():
                turn = journal.head()[0]
                journal.insert([Event(**e | {"session": f"{turn}-{e['session']}"}) for e in events[: count - done]])


def restart(data):
    from forehint.store.advisor import SNAPSHOT_EVENTS

    def start_up():
        began = time.perf_counter()
        with Server(data) as server:
            server.client().get("/v1/next", user="agent-01")
            seconds = time.perf_counter() - began
            server.stop()
        return seconds

    events, worst = demo_events(2_000, 80_000), SNAPSHOT_EVENTS
    store(data, events, STORED)
    afresh, stopped = start_up(), min(start_up() for _ in range(ROUNDS))
    store(data, events, worst)
    crashed = start_up()
    for name, seconds in (("a stop", stopped), (f"a crash {worst:,} events past a snapshot", crashed)):
        figure(f"restart after {name}", f"{afresh / seconds:.0f}x", f"{seconds:.2f} s, afresh {afresh:.1f} s")
    with Server(data) as server:
        began = time.perf_counter()
        erased = server.client().ok("DELETE", "/v1/users/agent-01")["erased"]
        figure(f"erasing a user's {erased:,} events among those", f"{time.perf_counter() - began:.2f} s")


def kills(data):
    outcome = kill_under_load(data, 100)
    figure("100 kills under load: lost, doubled, torn", str(outcome[1:]), f"of {outcome.acknowledged:,} events")


def resident_mb(server):
    """Return the memory of the server and its workers."""
    process, total = psutil.Process(server.process.pid), 0
    for each in (process, *process.children()):
        with suppress(psutil.NoSuchProcess):
            total += each.memory_info().rss
    return total / 1e6


def memory(data):
    events, peak = demo_events(), 0
    with Server(data, "--relearn", 1, "--memory", CAP_MB) as server:
        client = server.client()
        for people in batches(range(CROWD), 1_000):
            client.post([events[n % len(events)] | {"user": f"u{n}", "session": f"s{n}", "end": False} for n in people])
            peak = max(peak, resident_mb(server))
        with ThreadPoolExecutor(1) as thread:
            relearning = thread.submit(server.client().ok, "POST", "/v1/relearn")
            while not relearning.done():
                peak = max(peak, resident_mb(server))
                time.sleep(0.05)
        figure("peak memory with a million users and sessions, workers included", f"{peak:,.0f} MB", f"cap {CAP_MB}")


def soak(data):
    """Ask 200 questions a second while new people keep coming, so that snapshots are written and room is made."""
    events, sizes = demo_events(400, 5_000), []

    def send(client):
        began = time.monotonic()
        for number in range(SOAK_SECONDS * ARRIVING // BATCH):
            time.sleep(max(began + number * BATCH / ARRIVING - time.monotonic(), 0))
            turn, start = divmod(number * BATCH, len(events))
            client.post([e | {"user": f"{turn} {e['session']}"} for e in events[start : start + BATCH]])
            if number % 20 == 0:
                sizes.append(client.get("/v1/stats")["memory_mb"])

    with Server(data, "--relearn", 1) as server, ThreadPoolExecutor(1) as thread:
        questions, sending = primed(server, events[:5_000]), thread.submit(send, server.client())
        times = one_by_one(server, questions, SOAK_SECONDS, pause=0.005)
        sending.result()
        assert (data / "snapshot.fh").exists()
    figure(
        "the worst question in a soak",
        f"{max(times) / 1e3:,.0f} ms",
        f"of {len(times):,}; models up to {max(sizes):.0f} MB",
    )


PARTS = {"next": next_throughput} | {part.__name__: part for part in (latency, writes, restart, kills, memory, soak)}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:  # a killed server's worker may go on
            PARTS[part](Path(scratch) / "data")
