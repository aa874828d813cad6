import csv
import io
import json
import math

import networkx as nx
import pyarrow.parquet as pq
import pytest
import society

from streamlda import Account, Engine, InvalidQuestion, StreamldaError

DRAFT = " ".join(society.trained().topics()[0].words)


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ([], {}),
        (["--linked"], {"linked": True}),
        (["--kind", "follow"], {"kind": "follow"}),
        (["--horizon", "long"], {"horizon": "long"}),
        (["--text", DRAFT], {"text": DRAFT}),
    ],
)
def test_suggest_gives_the_engines_list_in_every_form(cli, saved, flags, keywords):
    expected = [(s.target, s.score) for s in society.trained().suggest("user5", k=4, **keywords)]
    ask = "suggest", "user5", "--state", saved, "-k", 4, *flags
    as_json = json.loads(cli(*ask, "--json"))["suggestions"]
    assert [(each["target"], each["score"]) for each in as_json] == expected
    assert [(row["target"], float(row["score"])) for row in rows(cli(*ask, "--csv"))] == expected
    assert [line.split()[1] for line in cli(*ask).splitlines()[3:]] == [t for t, _ in expected]


def targets(cli, state, flags):
    found = rows(cli("suggest", "newcomer", "--state", state, "--csv", *flags.split()))
    return {row["target"] for row in found}


def test_where_takes_any_value_of_every_attribute(cli, saved, tmp_path):
    engine = Engine.load(saved)
    engine.learn_many(
        Account(f"user{n}", attributes={"tier": n % 3, "paid": n < 4}) for n in range(9)
    )
    engine.save(state := tmp_path / "model")
    assert targets(cli, state, "--where tier=1") == {"user1", "user4", "user7"}
    flags = "--where tier=0 --where tier=1 --where paid=true"
    assert targets(cli, state, flags) == {"user0", "user1", "user3"}


@pytest.mark.parametrize(("rule", "cause"), [("lang", "NAME=VALUE"), ("lang=en", "'lang'")])
def test_a_bad_where_names_its_cause(cli, saved, rule, cause):
    with pytest.raises(InvalidQuestion, match=cause):
        targets(cli, saved, f"--where {rule}")


def test_among_and_exclude_take_ids_and_handles(cli, saved, caplog):
    among = "--among wren.example --among user3 --among user4"
    assert targets(cli, saved, among) == {"user1", "user3", "user4"}
    assert targets(cli, saved, f"{among} --exclude @wren.example --exclude user4") == {"user3"}
    assert targets(cli, saved, "--among nobody") == set()
    assert "no user 'nobody', so they cannot be suggested" in caplog.text


def test_explain_and_export_take_the_long_horizon(cli, saved, tmp_path):
    (best,) = society.trained().suggest("user5", k=1, horizon="long")
    assert best.score != pytest.approx(society.trained().score("user5", [best.target])[0])
    long = "--state", saved, "--horizon", "long"
    why = json.loads(cli("explain", "user5", best.target, *long, "--json"))["explanation"]
    cli("export", *long, "--to", tmp_path, "-k", 1, "--predicted", 1)
    table = rows((tmp_path / "suggestions.csv").read_text("utf-8"))
    (row,) = (row for row in table if row["user"] == "user5")
    graph = nx.read_gexf(tmp_path / "graph.gexf")
    node = {user: node for node, user in graph.nodes(data="user")}
    edge = graph[node["user5"]][node[best.target]]
    assert [why["score"], float(row["score"]), edge["score"]] == pytest.approx([best.score] * 3)


def test_a_handle_finds_its_user_and_is_shown(cli, saved):
    assert "user1 (Wren.example)" in cli("suggest", "@wren.example", "--state", saved)


def test_an_unknown_user_is_said_to_be_so(cli, saved, caplog):
    answer = json.loads(cli("suggest", "USER239", "--state", saved, "--json"))
    assert answer["known"] is False
    assert answer["suggestions"]
    assert "similar: user239" in caplog.text
    with pytest.raises(StreamldaError, match="no user 'nobody'"):
        cli("explain", "user1", "nobody", "--state", saved)


def test_a_kind_that_is_not_predicted_is_an_error(cli, saved):
    with pytest.raises(StreamldaError, match="reply"):
        cli("suggest", "user1", "--kind", "reply", "--state", saved)


def test_ids_cannot_drive_the_terminal(cli, saved):
    assert r"red\x1b[31m[bold]" in cli("suggest", society.ESCAPE, "--state", saved)


def test_an_explanation_adds_up_to_the_score(cli, saved):
    (best,) = society.trained().suggest("user5", k=1)
    ask = "explain", "user5", best.target, "--state", saved
    why = json.loads(cli(*ask, "--json"))["explanation"]
    product = why["baseline"] * math.exp(sum(why["contributions"].values()))
    assert product == pytest.approx(best.score, rel=1e-3)
    assert float(rows(cli(*ask, "--csv"))[0]["value"]) == why["score"]
    assert cli(*ask).count(f"{best.score:.2%}") >= 2


def test_explaining_an_existing_tie_points_to_linked(cli, saved):
    assert "--linked" in cli("explain", society.FORMULA, society.CHINESE, "--state", saved)


def test_topics_come_largest_first(cli, saved):
    topics = json.loads(cli("topics", "--state", saved, "--json", "--words", 3))["topics"]
    shares = [topic["share"] for topic in topics]
    assert shares == sorted(shares, reverse=True)
    words = " ".join(topics[0]["words"])
    assert rows(cli("topics", "--state", saved, "--csv", "--words", 3))[0]["words"] == words
    assert words in cli("topics", "--state", saved)


def test_export_writes_everyone_and_no_formula(cli, saved, tmp_path):
    engine = society.trained()
    cli("export", "--state", saved, "--to", tmp_path, "-k", 3, "--predicted", 1)
    tables = {path.stem: rows(path.read_text("utf-8")) for path in tmp_path.glob("*.csv")}
    assert len(tables["suggestions"]) == 3 * len(engine.users())
    assert len(tables["topic_shares"]) == len(engine.users())
    assert len(tables["cliques"]) == sum(map(len, engine.cliques()))
    cells = {cell for table in tables.values() for row in table for cell in row.values()}
    assert {"'=1+1", society.CHINESE} <= cells
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)

    graph = nx.read_gexf(tmp_path / "graph.gexf")
    assert graph.number_of_edges() == len(list(engine.ties())) + len(engine.users())
    assert {society.MARKUP, society.CHINESE} <= {user for _, user in graph.nodes(data="user")}
    with pytest.raises(StreamldaError, match="--overwrite"):
        cli("export", "--state", saved, "--to", tmp_path)


def test_parquet_keeps_ids_exactly(cli, saved, tmp_path):
    cli("export", "--state", saved, "--to", tmp_path, "--format", "parquet", "--no-graph")
    assert {path.suffix for path in tmp_path.iterdir()} == {".parquet"}
    table = pq.read_table(tmp_path / "topic_shares.parquet").to_pydict()
    assert table["user"] == society.trained().users()
    assert table["topic_3"][0] == society.trained().profile(table["user"][0]).topics[3]
