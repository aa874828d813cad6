"""The examples in the manual's pages on commands and integrations."""

import shlex

from manual import blocks


def test_the_commands_run_in_order(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in "".join(
        [*blocks("docs/commands.md", "sh"), *blocks("docs/evaluation.md", "sh")]
    ).splitlines():
        if line != "streamlda demo":  # which has its own test, on a shorter stream
            cli(*shlex.split(line)[1:])
    made = {path.name for path in tmp_path.rglob("*")}
    assert {"report.json", "report.png", "graph.gexf", "suggestions.parquet"} <= made


def test_the_integrations_run(capsys):
    for example in blocks("docs/integrations.md", "python"):
        exec(example, {})
    printed = capsys.readouterr().out
    assert "['bo', 'cy']" in printed
    assert "'label': 'user7'" in printed
