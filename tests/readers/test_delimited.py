import gzip
import io
import sys
import zipfile

import pytest

from forehint import InputError, read_log
from forehint.readers import read_table
from forehint.readers.formats import lines

CLEAN = "user,time,action\n007,2024-03-14T09:00:00,open mail\n7,2024-03-14T09:01:00,NA\n7,2024-03-14T09:02:00,null\n"

VARIANTS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.rstrip(),
    "title": "Events, March\nUser:,ana\n\n" + CLEAN,
    "details above": "User,ana\n\n" + CLEAN,
    "empty lines above": "\n" * 60 + CLEAN,
    "excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n7", "\n\n  \n,,\n7") + "\n\n",
    "spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": CLEAN.replace(",open mail", ', "open mail"'),
    "quoted": "\ufeff" + "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "capitals": CLEAN.replace("user,time,action", "User ID,TIMESTAMP (UTC),Event Name"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator below the header": CLEAN.replace("\n", ",\n").replace("action,", "action"),
    "unused last column left off": CLEAN.replace("action", "action,note"),
    "totals": CLEAN + "Total,,\n",
    "joined end to end": CLEAN.replace("NA\n", "NA\nuser,time,action\n"),
    "no-break space": CLEAN.replace("open mail", "open\xa0mail"),
}


@pytest.mark.parametrize("name", ["log.csv", "log.txt", "LOG.CSV.gz"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_files_as_people_save_them_give_the_same_log(write, variant, name):
    log = read_log(write(name, VARIANTS[variant]))
    assert log.actions.to_list() == ["open mail", "NA", "null"]
    assert log.user.to_list() == ["007", "7", "7"]
    assert log.time.tolist() == [1710406800, 1710406860, 1710406920]


def test_every_dropped_row_has_a_reason_and_its_line(write):
    text = 'Title\nuser,time,action\na,1,"two\nlines"\n\na,2,\na,soon,x\na,3\na,4,x,y\na,5,None\n'
    account = read_log(write("log.csv", text)).account
    assert (account.rows, account.events, account.dropped) == (7, 2, 5)
    assert {drop.reason: drop.lines for drop in account.drops} == {
        "empty row": [5],
        "no action": [6],
        "unreadable time": [7],
        "too few fields": [8],
        "too many fields": [9],
    }


def test_a_row_of_data_is_not_taken_for_the_header(write):
    log = read_log(write("log.csv", "who,action\nana,open\nuser,view\n"))
    assert log.actions.to_list() == ["open", "view"]
    with pytest.raises(InputError, match="'ken', 'mikä'"):
        read_log(write("log.csv", "ken,mikä\nana,page\nbob,open\n"))


@pytest.mark.parametrize("first", ["7", "about 7"])
def test_a_file_with_no_header_keeps_its_first_row(write, first):
    log = read_log(write("log.csv", f"{first},view,1700000000\n" + "8,pay,1700000001\n" * 5), action="2", time="3")
    assert (len(log), log.actions[0], log.rows[0]) == (6, "view", 0)


def test_labels_that_look_like_json_stay_labels(write):
    assert read_log(write("log.csv", 'action\n{}\n"{""a"": 1}"\n')).actions.to_list() == ["{}", '{"a": 1}']


def test_accents_are_the_same_however_they_are_stored(write):
    assert read_log(write("log.csv", "action\ncaf\u00e9\ncafe\u0301\n")).actions.labels == ["café"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named_in_the_message_and_then_read(write, encoding):
    path = write("log.csv", "user,action\nana,café\n".encode(encoding))
    with pytest.raises(InputError, match=f"--encoding {encoding}"):
        read_log(path)
    assert read_log(path, encoding=encoding).actions.labels == ["café"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ('user,action\na,x\na,"open\nb,y\n', "line 3: a quote opens"),
        ("action\nx\n" + "y" * 70_000 + "\n", "line 3.*limit"),
        ("colour,size\nred,2\n", "--action"),
    ],
    ids=["empty", "open quote", "long label", "no action"],
)
def test_unusable_files_are_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        read_log(write("log.csv", text))


@pytest.mark.parametrize("text", ["action\n" + "open\n" * 999, '{"action": "open"}\n' * 999], ids=["csv", "json"])
@pytest.mark.parametrize("cut", [1, 8, 20])
def test_a_cut_off_gzip_file_is_an_error(write, text, cut):
    with pytest.raises(InputError, match="cut off"):
        read_log(write("log", gzip.compress(text.encode())[:-cut]))


def test_a_header_alone_is_an_empty_log(write):
    assert len(read_log(write("log.csv", "user,time,action\n"))) == 0


def test_several_files_a_folder_a_pattern_and_an_archive(write, tmp_path):
    first = write("logs [1]/a.csv", "user,time,action\nana,30,c\nana,10,a\n")
    second = write("logs [1]/deep/b.jsonl.gz", '{"User ID": "ana", "ts": 20, "event": "b"}\n{"ts": 5}\n')
    write("logs [1]/README.txt", "Not a log")
    write("logs [1]/.hidden.csv", "action\nno\n")
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.write(first, "a.csv")
        archive.write(second, "b.json.gz")
    for source in ([first, second, first], first.parent, f"{tmp_path}/*/**/[ab].*", tmp_path / "export.zip"):
        log = read_log(source)
        assert (log.actions.to_list(), log.user.to_list()) == (["a", "b", "c"], ["ana"] * 3)
        assert [(drop.lines, "b.json" in drop.file) for drop in log.account.drops] == [([2], True)]
    with pytest.raises(InputError, match="No such file"):
        read_log(tmp_path / "*.parquet")


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN.encode()))))
    assert len(read_log("-")) == 3


@pytest.mark.parametrize("block", [1, 16, lines.BLOCK])
def test_a_session_on_each_line(write, monkeypatch, block):
    monkeypatch.setattr(lines, "BLOCK", block)
    first, second = write("a.txt", "home page view\n\nnews  home \n"), write("b.txt.gz", "home\n")
    log = read_log(first)
    assert log.actions.to_list() == ["home", "page", "view", "news", "home"]
    assert log.session.to_list() == ["1", "1", "1", "3", "3"]
    assert len(read_log([first, second]).sessions) == 3


def test_read_table_finds_columns_in_any_spelling(write):
    names = ["state", "next_state", "probability", "cost"]
    table = read_table(write("t.csv", "State;Next State;Probability\n007;b;0,25\n;;\nb;;x\n"), names)
    assert list(table.columns) == names[:3]
    assert table.labels("next_state").to_list() == ["b", None]
    with pytest.raises(InputError, match=r"line 4.*'x' is not a number"):
        table.numbers("probability")
    with pytest.raises(InputError, match="line 3: too many fields"):
        read_table(write("t.csv", "state,cost\na,1\na,1,2\n"), names)
