"""The local cluster, and the command line's options."""

import json
import os
import stat
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

import forehint as fh


def test_it_listens_on_loopback_alone_with_tls_and_no_pages(client):
    processes = [psutil.Process(pid) for pid in (os.getpid(), *client.run(os.getpid).values())]
    listening = [c.laddr.ip for process in processes for c in process.net_connections() if c.status == "LISTEN"]
    assert set(listening) == {"127.0.0.1"}
    assert all(address.startswith("tls://") for address in (client.scheduler.address, *client.nthreads()))
    assert not client.cluster.scheduler.http_application.wildcard_router.rules


def test_it_spills_where_only_its_owner_may_look(client):
    for folder in client.run(lambda dask_worker: dask_worker.local_directory).values():
        (own,) = [parent for parent in Path(folder).parents if parent.name.startswith("forehint-")]
        assert stat.S_IMODE(own.stat().st_mode) == 0o700


def test_workers_learn_and_leave_nothing_behind(cli, demo_file, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    result = cli("learn", demo_file, "-o", tmp_path / "model.fh", "--workers", 1)
    assert result.err == cli("learn", demo_file, "-o", tmp_path / "here.fh").err
    assert fh.load(tmp_path / "model.fh").predict("Inbox") == fh.load(tmp_path / "here.fh").predict("Inbox")
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("command", ["evaluate", "states", "goals", "report"])
def test_a_scheduler_gives_the_results_of_one_machine(cli, client, demo_file, tmp_path, monkeypatch, command):
    from distributed import Client

    def connect(address):
        return Client(address, security=client.security, set_as_default=False)

    monkeypatch.setattr("forehint.cluster.connect", connect)
    monkeypatch.chdir(tmp_path)
    there = cli(command, demo_file, "--json", "--scheduler", client.scheduler.address)
    assert json.loads(there.out) == json.loads(cli(command, demo_file, "--json").out)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--workers", 2, "--scheduler", "tcp://127.0.0.1:1"], "not both"),
        (["--worker-memory", 1000], "goes with --workers"),
        (["--workers", 1, "--worker-memory", 2], "in MB must be a whole number of at least 300"),
        (["--scheduler", "nonsense://"], "Cannot connect"),
    ],
)
def test_bad_options(cli, demo_file, options, message):
    result = cli("evaluate", demo_file, *options)
    assert result.code == 2
    assert message in result.err


def test_without_dask_the_extra_is_named(cli, demo_file, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("forehint.cluster")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "pip install '.[cluster]'" in cli("evaluate", demo_file, "--workers", 2).err
