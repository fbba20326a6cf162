import json

import pytest

import forehint as fh

TRIP = "{0},{0},home,shop,cart\n{0},{0},cart,pay,paid\n"
LINKS = "state,action,next_state\nhome,shop,cart\ncart,pay,paid\nhome,ask,help\ncart,back,home\n"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "log.csv").write_text("user,session,state,action,next_state\n" + "".join(map(TRIP.format, range(6))))
    (tmp_path / "more.csv").write_text("user,action\nana,search\nana,search\n")
    (tmp_path / "links.csv").write_text(LINKS)


def test_the_default_is_a_predictor(cli):
    assert json.loads(cli("learn", "log.csv", "--json").out) == {
        "model": "Predictor",
        "events": 12,
        "output": "model.fh",
    }
    assert fh.load("model.fh").predict("home")[0].label == "shop"


def test_goals_are_learned_and_serve_suggest(cli):
    assert cli("learn", "log.csv", "--model", "goals").code == 0
    assert fh.load("model.fh").goals == ["paid"]
    assert "paid" in cli("suggest", "model.fh", "--at", "home").out


def test_a_world_implies_goals(cli):
    assert cli("learn", "log.csv", "--world", "links.csv").code == 0
    assert "help" in fh.load("model.fh").world.states


def test_update_adds_to_the_saved_model(cli):
    cli("learn", "log.csv")
    assert cli("learn", "more.csv", "--update").code == 0
    model = fh.load("model.fh")
    assert (model.predict("home")[0].label, model.predict(user="ana")[0].label) == ("shop", "search")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["log.csv", "-o", "more.csv"], "not a forehint model"),
        (["log.csv", "-o", "nowhere/model.fh"], "no folder"),
        (["log.csv", "--update", "-o", "new.fh"], "no model file"),
        (["log.csv", "--update", "--model", "goals"], "another kind"),
        (["log.csv", "--update", "--world", "links.csv"], "its own world"),
        (["log.csv", "--model", "markov", "--world", "links.csv"], "--world is for"),
        (["more.csv", "--world", "links.csv"], "None of the log's steps"),
    ],
)
def test_a_refusal_changes_no_file(cli, tmp_path, arguments, message):
    cli("learn", "log.csv")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = cli("learn", *arguments)
    assert result.code == 2
    assert message in result.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
