"""No row is lost, and none changes place, because of how a log spells its times or is cut into files and lines."""

import pytest

from forehint import InputError, read_log


def order(**columns):
    return "".join(read_log({"action": list("abc"), **columns}).actions.to_list())


@pytest.mark.parametrize(
    ("date", "time"), [("day", "time"), ("event_date", "event_time"), ("Start Date", "Start Time"), ("date", "ts")]
)
@pytest.mark.parametrize("spelling", ["2024-03-{}", "{}/03/2024", "202403{}", "{} March 2024"])
def test_a_date_and_a_time_of_day_in_two_columns(date, time, spelling):
    dates = [spelling.format(day) for day in (15, 14, 15)]
    assert order(**{date: dates, time: ["18:00", "17:00", "09:00"]}) == "bca"


def test_a_time_takes_the_date_that_is_named_like_it():
    columns = {"action": ["a"], "Start Date": ["1970-01-01"], "End Date": ["1970-01-02"], "End Time": ["00:01"]}
    assert read_log(columns).time.tolist() == [86460]


def test_times_of_day_pass_midnight():
    assert order(time=["23:58:00", "23:59:00", "00:01:00"], day=["Mon", "Mon", "Tue"]) == "abc"
    assert order(time=["00:01", "23:59", "23:58"]) == "cba"
    assert order(time=["00:10", "23:50", "23:55"]) == "abc"
    assert order(time=["08:00", "21:00", "20:00"]) == "acb"
    assert order(time=["23:00", "08:00", "09:00"], user=["ana", "bob", "bob"]) == "bca"


@pytest.mark.parametrize("first", ["21:00", "17:00"])
def test_times_of_day_that_may_be_shuffled_or_of_two_days_are_not_guessed(first):
    columns = {"action": list("abc"), "time": [first, "08:00", "14:00"]}
    with pytest.raises(InputError, match=f"from {first}:00 to 8:00:00.*one-day.*several-days"):
        read_log(columns)
    assert read_log(columns, time_format="one-day").actions.to_list() == list("bca")
    assert read_log(columns, time_format="several-days").time[1:].tolist() == [32 * 3600, 38 * 3600]


@pytest.mark.parametrize("durations", [[3.1, 0.2, 1.2], ["30ms", "2ms", "9ms"], ["00:03:00", "00:01:00", "00:02:00"]])
def test_a_duration_named_time_gives_way_to_a_moment(durations):
    assert order(time=durations, created_at=[f"2024-03-14T09:0{n}:00Z" for n in range(3)]) == "abc"


def test_seconds_from_the_start_do_not_give_way_to_a_date():
    assert order(time=[3, 1, 2], date=["2024-03-14"] * 3) == "bca"


@pytest.mark.parametrize("mark", "-/")
def test_a_short_year_that_may_come_first_is_not_guessed(mark):
    times = [date.replace("-", mark) for date in ("24-03-14", "24-04-01", "25-01-02")]
    with pytest.raises(InputError, match="year-first"):
        order(time=times)
    assert read_log({"action": list("abc"), "time": times}, time_format="year-first").time[0] == 1710374400
    assert order(time=[date.replace("-", mark) for date in ("14-03-24", "01-04-24", "02-01-24")]) == "cab"


def test_named_zones_are_read_or_refused_but_never_dropped():
    assert order(time=["2024-03-31 00:45 GMT", "2024-03-31 01:30 BST", "2024-03-31 02:00 BST"]) == "bac"
    with pytest.raises(InputError, match=r"row 3.*'IST'"):
        order(time=["2024-03-30 09:00 GMT", "2024-03-30 10:00 GMT", "2024-04-01 09:00 IST"])


def test_rotated_logs_are_read_oldest_first_and_other_files_are_named(write):
    for name, action in [("e.jsonl", "d"), ("e.jsonl.1", "c"), ("e.jsonl.2.gz", "b"), ("e.jsonl.10.gz", "a")]:
        folder = write(f"logs/{name}", f'{{"action": "{action}"}}\n').parent
    write("logs/more.txt", "action\nx\n")
    write("logs/_SUCCESS", "")
    log = read_log(folder)
    assert log.actions.to_list() == read_log(folder / "e.*").actions.to_list() == list("abcd")
    assert "Skipped 'more.txt'." in str(log.account)


@pytest.mark.parametrize("header", ["user,action\n", '"user","action"\r\n'])
def test_joined_files_that_each_start_with_a_byte_order_mark(write, header):
    log = read_log(write("a.csv", f"\ufeff{header}ana,a\n\ufeff{header}bob,b\n"))
    assert (log.actions.to_list(), log.account.reasons) == (["a", "b"], {"repeated header": 1})


@pytest.mark.parametrize("name", [".bash_history", "commands"])
def test_a_history_with_a_byte_order_mark(write, name):
    log = read_log(write(name, "\ufeff#1700000000\nls\n"))
    assert (log.actions.to_list(), log.time.tolist()) == (["ls"], [1700000000])


@pytest.mark.parametrize(
    "command",
    [
        "pwd",
        "echo if for { # it's",
        "echo it's",
        "echo $(date) ${HOME} $((1 << 2)) <<< done",
        'echo \'a\nb\' "c\\"\nd"',
        "make \\\n all",
        "ls |\n\n wc &&\n pwd",
        "for f in *; do\n if x; then\n echo done\n fi\ndone",
        "case $x in\n a) ls;;\nesac",
        "f() {\n ls\n}",
        "x=$(\nls\n)",
        "cat <<'END' > a\nit's\nEND",
    ],
)
def test_untimed_commands_after_a_timed_one_stay_apart(write, command):
    log = read_log(write(".bash_history", f"#1700000000\n{command}\ngit status\nmake\n"), whole_lines=True)
    assert log.actions.to_list() == [command, "git status", "make"]


@pytest.mark.parametrize("text", ["ls -la\ngit status\n", "    1  ls -la\n    2  git status\n"])
def test_shell_lines_in_a_text_file_get_a_hint(write, text):
    path = write("history.txt", text)
    assert "--format bash" in str(read_log(path).account)
    assert read_log(path, format="bash").actions.to_list() == ["ls", "git"]
    assert not read_log(write("visits.txt", "open reply\nopen close\n")).account.cautions


def test_times_that_a_spreadsheet_cut_short_are_refused():
    with pytest.raises(InputError, match="only minutes and seconds"):
        order(time=["59:58.1", "00:01.5", "10:01.5"])


def test_a_second_header_in_another_order_is_refused(tmp_path):
    (tmp_path / "log.csv").write_text("user,action,time\nana,a,1700000000\naction,user,time\nb,bob,1700000001\n")
    with pytest.raises(InputError, match="line 3 is a second header"):
        read_log(tmp_path / "log.csv")


def test_a_mongodb_export_keeps_its_users_and_times():
    log = read_log(
        [
            {"action": action, "timestamp": {"$date": f"2024-01-0{day}T00:00:00Z"}, "user": {"$oid": f"id{day}"}}
            for action, day in [("b", 2), ("a", 1)]
        ]
    )
    assert (log.actions.to_list(), log.user.to_list()) == (["a", "b"], ["id1", "id2"])


def test_fish_history(tmp_path):
    lines = [r"- cmd: echo a\\n\nb", "  when: 1700000009", "  paths:", "    - a", "- cmd: ls -l", "  when: 1700000001"]
    (tmp_path / "fish_history").write_text("\n".join(lines))
    assert read_log(tmp_path / "fish_history").actions.to_list() == ["ls", "echo"]
    assert read_log(tmp_path / "fish_history", whole_lines=True).actions[1] == "echo a\\n\nb"


@pytest.mark.parametrize("time", ["1700077186.328285", "1700077186.5", "1700077186328.5", "1700077186,5"])
def test_epoch_times_with_a_fraction_beside_an_empty_one(time):
    log = read_log({"action": ["a", "b"], "time": [time, ""]})
    assert log.time[0] == pytest.approx(1700077186.4, abs=0.11)


def test_spaces_around_a_time_of_day_or_a_shell_timestamp(write):
    assert read_log(write("a.csv", "action, time\na, 08:00:05\n")).time.tolist() == [8 * 3600 + 5]
    assert read_log(write("commands", "#1700000000 \nls \n")).time.tolist() == [1700000000]


def test_a_cost_that_is_left_out_is_in_the_line_that_every_command_prints():
    assert "'cost' is not taken as the cost" in str(read_log({"action": ["a"], "cost": ["3 kg"]}).account)


def test_json_without_a_record_names_its_first_fault(write):
    with pytest.raises(InputError, match="line 1: not a JSON object"):
        read_log(write("a.json", '// export\n[\n {\n  "action": "a"\n }\n]\n'))
