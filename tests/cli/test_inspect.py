"""What `inspect`, `run` and `evaluate` say of how the input was read."""

import logging

import pytest
from click.testing import CliRunner

from streamlda.cli import streamlda

TABLE = """user_id,text,to,created_at,\x1b[2Jlikes
ann,Tea,bo,2024-02-14 09:30,1
bo,Cake,,2024-02-15 10:00,2
,Jam,,2024-02-16 10:00,3
"""


@pytest.fixture
def invoke(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.INFO, "streamlda")

    def invoke(*arguments, text=TABLE):
        (tmp_path / "t.csv").write_text(text)
        return CliRunner().invoke(streamlda, arguments, catch_exceptions=False)

    return invoke


def test_inspect(invoke):
    assert invoke("inspect", "t.csv").stdout.splitlines() == [
        "t.csv",
        "  format    CSV",
        "  fields    author=user_id, target=to, text=text, time=created_at",
        r"  unused    \x1b[2Jlikes",
        "  times     2024-02-14 09:30:00 to 2024-02-15 10:00:00 UTC",
        "  counts    2 posts, 1 link, 1 bad record",
        "  kinds     1 link",
        '  event     {"type":"post","author":"ann","text":"Tea","time":1707903000.0}',
        '  event     {"type":"link","source":"ann","target":"bo","time":1707903000.0}',
        '  event     {"type":"post","author":"bo","text":"Cake","time":1707991200.0}',
        "  rejected  t.csv:4: the row has no author or source",
    ]


def test_inspect_goes_on_past_a_file_that_cannot_be_read(invoke, tmp_path):
    (tmp_path / "a.csv").write_text("who,said\nann,tea\n")
    result = invoke("inspect", "a.csv", "t.csv")
    assert result.exit_code == 1
    assert "  error     a.csv: found neither" in result.stdout and "2 posts" in result.stdout


@pytest.mark.parametrize("command", ["run", "evaluate"])
def test_a_run_says_once_how_it_read(invoke, caplog, command):
    rows = "".join(f"{n % 9},{n % 7 + 9},{n}\n" for n in range(300))
    invoke(command, "t.csv", text=f"from,to,ts\n{rows}")
    assert [line for line in caplog.messages if line.startswith("Reading")] == [
        "Reading t.csv as CSV (source=from, target=to, time=ts): 300 links;"
        " 1970-01-01 00:00:00 to 1970-01-01 00:04:59 UTC."
    ]


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("", "t.csv: it is empty."),
        ("from,to\n", "t.csv: it holds no events."),
        ("user,text,replied\na,tea,b\n", "no links were read, though 'replied' may"),
        ("from,to,start,end\na,b,2020-01-02,2020-01-03\n", "though 'start' or 'end' may"),
        ("user,text\na,hi @bo\n", "--format tweets"),
        ("user,text,reply_count,user_created\na,tea,3,2020-01-02\n", None),
    ],
)
def test_warnings(invoke, caplog, text, warning):
    invoke("copy", "t.csv", "out.jsonl", text=text)
    warnings = [each.message for each in caplog.records if each.levelname == "WARNING"]
    assert [warning in each for each in warnings] == ([True] if warning else [])
