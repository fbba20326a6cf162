import json

import pytest


@pytest.fixture
def log(tmp_path):
    steps = [("inbox", "open"), ("mail", "[bold]reply\x1b[2J"), ("editor", "send")]
    rows = [f"user{n % 4},{n},{state},{action}" for n in range(40) for state, action in steps]
    (tmp_path / "log.csv").write_text("\n".join(["user,session,state,action", *rows]))
    return tmp_path / "log.csv"


@pytest.mark.parametrize(("options", "events"), [([], 120), (["--folds", 4], 80), (["--test", "LOG"], 120)])
def test_evaluate(cli, log, options, events):
    options = [log if option == "LOG" else option for option in options]
    result = json.loads(cli("evaluate", log, *options, "--json").out)
    assert result["events"] == events
    assert result["scores"][0]["top1"]["value"] > 0.9 > result["scores"][-1]["top1"]["value"]
    assert cli("evaluate", log, *options).out.splitlines()[-1] == result["verdict"]


def test_a_missing_action_column_lists_the_columns_and_the_option(cli, tmp_path):
    (tmp_path / "log.csv").write_text("ken,asia\na,b\n")
    result = cli("evaluate", tmp_path / "log.csv")
    assert result.code == 2
    assert all(word in result.err for word in ("ken", "asia", "--action"))
    assert cli("evaluate", tmp_path / "log.csv", "--action", "asia").code == 0


def test_learn_then_predict(cli, log, tmp_path):
    assert cli("learn", log, "-o", tmp_path / "m").code == 0
    asked = ("predict", tmp_path / "m", "open", "--state", "inbox", "--state", "mail", "--steps", 5, "--explain")
    result = json.loads(cli(*asked, "--json").out)
    assert result["guesses"][0]["label"] == "[bold]reply\x1b[2J"
    assert [step["label"][:6] for step in result["steps"]] == ["[bold]", "send"]
    assert result["evidence"][0]["times"] > 30
    shown = cli(*asked).out
    assert "[bold]reply\\x1b[2J" in shown
    assert "\x1b" not in shown
    assert json.loads(cli("predict", tmp_path / "m", "--prefix", "s", "--json").out)["guesses"][0]["label"] == "send"
    assert cli("predict", tmp_path / "m", "--prefix", "zzz").out.startswith("No guess.")
    warned = cli("predict", tmp_path / "m", "open", "rpely").err
    assert "never seen the action 'rpely'" in warned
    assert "'open'" not in warned
    assert "not 3" in cli(*asked, "--state", "one too many").err


def test_predict_from_something_that_is_no_model(cli, log):
    result = cli("predict", log)
    assert (result.code, result.out) == (2, "")
    assert "not a forehint model" in result.err


def test_the_demo_predicts_and_ends_with_its_report(cli, tmp_path):
    result = cli("demo", "-o", tmp_path / "demo.html")
    assert "points more than the best baseline" in result.out
    assert "Try your own log" in result.out
    assert result.out.rstrip().endswith(str(tmp_path / "demo.html"))
    assert "A simulated help desk" in (tmp_path / "demo.html").read_text()


def test_keystrokes(cli, log):
    result = json.loads(cli("evaluate", log, "--keystrokes", "--json").out)
    assert [score["model"] for score in result["scores"]] == ["Predictor", "Frecency", "Most recent match"]
    assert result["keystrokes"] == 40 * len("open[bold]reply\x1b[2Jsend")
    assert cli("evaluate", log, "--keystrokes").out.splitlines()[-1] == result["verdict"]
    assert "Leave out" in cli("evaluate", log, "--keystrokes", "--folds", 2).err


@pytest.fixture
def model(cli, tmp_path):
    steps = [("Open Customer", 0), ("Open Customer", 500), ("Send Invoice", 0)]
    rows = [f"user{n % 4},{n},{action},{n + offset}" for n in range(40) for action, offset in steps]
    (tmp_path / "args.csv").write_text("\n".join(["user,session,action,customer", *rows, "user0,99,hunter2,"]))
    assert cli("learn", tmp_path / "args.csv", "--args", "customer", "-o", tmp_path / "m").code == 0
    return tmp_path / "m"


def guessed(cli, *arguments):
    return [guess["label"] for guess in json.loads(cli("predict", *arguments, "--json").out)["guesses"]]


def test_predict_gives_arguments_and_ranks_a_palette(cli, model):
    asked = ("predict", model, "Open Customer", "Open Customer")
    assert "customer: 1234 (" in cli(*asked, "--arg", "1:customer=1234", "--arg", "customer=77").out
    assert "step 3" in cli(*asked, "--arg", "3:customer=1").err
    assert "NAME=VALUE" in cli(*asked, "--context", "pdf").err
    assert guessed(cli, model, "--query", "inv") == ["Send Invoice"]
    assert guessed(cli, model, "--query", "hunt") == []
    assert guessed(cli, model, "--query", "nt", "--allowed", "New Thing", "--allowed", "Quit") == ["New Thing"]


def test_correct(cli, model):
    assert cli("correct", model, "--forget-action", "hunter2", "--user", "user0").code == 0
    assert b"hunter2" not in model.read_bytes()
    assert cli("correct", model, "--rename", "Open Customer", "Open").code == 0
    assert guessed(cli, model, "--user", "user1")[0] == "Open"
    for _ in range(6):
        assert cli("correct", model, "--dismiss", "Open", "--user", "user1").code == 0
    assert [guessed(cli, model, "--user", user)[0] for user in ("user1", "user2")] == ["Send Invoice", "Open"]
    before = model.read_bytes()
    for wrong in (
        [],
        ["--dismiss", "Opne"],
        ["--dismiss", "Open", "--user", "x"],
        ["--rename", "a", "b", "--user", "x"],
    ):
        assert cli("correct", model, *wrong).code == 2
    assert model.read_bytes() == before
