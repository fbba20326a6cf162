"""The service on loopback: `python -m benchmarks.service [next] [latency] [writes] [restart] [kills] [memory]`.

It needs wrk and psutil. The events are those of the simulated help desk.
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
from forehint.service.events import Event
from forehint.service.folder import Folder
from forehint.service.journal import Journal
from forehint.service.teacher import SNAPSHOT_EVENTS
from tests.service.kills import kill_under_load
from tests.service.servers import ROLES, Server, demo_events

BATCH = 100
ROUNDS = 3
ARRIVING = 2_000  # events a second, while latency is measured
STORED = 5_000_000
CROWD = 1_000_000
CAP_MB = 1024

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


def one_by_one(server, paths, seconds):
    """Return the 99th percentile in microseconds. Unlike wrk, this adds no requests for the time that a pause took."""
    requests, times = cycle(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode() for path in paths), []
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        end = time.perf_counter() + seconds
        while (began := time.perf_counter()) < end:
            connection.sendall(next(requests))
            while not (received := connection.recv(65_536)).endswith(b"]}"):
                assert received.startswith(b"HTTP/1.1 200"), received
            times.append(time.perf_counter() - began)
    return quantiles(times, n=100)[-1] * 1e6


def primed(server, events):
    """Send events whose sessions stay open, and return a thousand questions on them."""
    for batch in batches([event | {"end": False} for event in events], 5_000):
        server.client().post(batch)
    return [f"/v1/next?{urlencode({role: event[role] for role in ROLES[:3]})}&k=3" for event in events[-1000:]]


def next_throughput(data):
    with Server(data) as server:
        questions = primed(server, demo_events(200, 1_500))
        runs = [[wrk(server, paths, 16, 1)[0] for paths in (questions, ["/healthz"])] for _ in range(ROUNDS)]
    asked, empty = map(median, zip(*runs, strict=True))
    figure("/v1/next against the empty /healthz", f"{asked / empty:.0%}", f"{asked:,.0f} and {empty:,.0f} a second")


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
            "one request after another": lambda: one_by_one(server, questions, seconds),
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
    """Each case is long enough to include the writing of indexes and of a snapshot, and starts with an empty store."""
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
    with closing(Folder(data)) as folder, closing(Journal(folder.journal)) as journal:
        for done in range(0, count, len(events)):
            renamed = [
                event | {"session": f"{journal.last_page}-{event['session']}"} for event in events[: count - done]
            ]
            journal.append([[Event(**event) for event in renamed]])


def restart(data):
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
    habits = {f"did it {times} times": [f"{step} {times}" for step in "abc"] * times for times in (2, 5, 20)}
    events, peak = demo_events(), 0
    with Server(data, "--relearn", 1, "--memory", CAP_MB) as server:
        client = server.client()
        client.post([{"user": user, "session": "then", "action": step} for user in habits for step in habits[user]])
        for people in batches(range(CROWD), 1_000):
            client.post([events[n % len(events)] | {"user": f"u{n}", "session": f"s{n}", "end": False} for n in people])
            peak = max(peak, resident_mb(server))
        with ThreadPoolExecutor(1) as thread:
            relearning = thread.submit(server.client().ok, "POST", "/v1/relearn")
            while not relearning.done():
                peak = max(peak, resident_mb(server))
                time.sleep(0.05)
        figure("peak memory with a million users and sessions, workers included", f"{peak:,.0f} MB", f"cap {CAP_MB}")
        client = server.client()
        for user, (first, second, *_) in habits.items():
            client.post([{"user": user, "session": "now", "action": first}])
            guesses = client.get("/v1/next", user=user, session="now", k=1)["guesses"]
            figure(f"the habit of a returning user who {user}", "kept" if guesses[0]["label"] == second else "LOST")


PARTS = {"next": next_throughput} | {part.__name__: part for part in (latency, writes, restart, kills, memory)}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[part](Path(scratch) / "data")
