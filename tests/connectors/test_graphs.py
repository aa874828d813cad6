"""Graph files, and the headers and signs of edge lists."""

import json

import networkx
import pytest
import scipy.io
from source_helpers.reading import handles, links, read, write_lines

from streamlda.errors import StreamldaError
from streamlda.events import Dismiss, Link


def pairs(path, **options):
    batch = read(path, **options)
    assert not batch.rejects
    return sorted(f"{source}>{target}" for source, _, target in links(batch.events))


def write_node_link(graph, path):
    path.write_text(json.dumps(networkx.node_link_data(graph)))


WRITERS = [getattr(networkx, f"write_{name}") for name in ("graphml", "gexf", "gml", "pajek")]


@pytest.mark.parametrize("write", [*WRITERS, write_node_link])
@pytest.mark.parametrize("is_directed", [True, False])
def test_what_networkx_writes(tmp_path, write, is_directed):
    graph = networkx.DiGraph() if is_directed else networkx.Graph()
    graph.add_weighted_edges_from([("Lee, Ann", "bo", 2.0), ("bo", "cy", -1.0)])
    write(graph, path := tmp_path / "graph")
    assert pairs(path) == ["Lee, Ann>bo", "bo>Lee, Ann"][: 2 - is_directed]
    assert Dismiss("bo", "cy") in read(path).events


def test_a_pajek_arc_with_a_no_break_space(tmp_path):
    (path := tmp_path / "g.net").write_text("*vertices 2\n*arcs\n1\u00a02\n", "utf-8")
    assert pairs(path) == ["1>2"]


def test_graphml_after_a_comment_with_a_bracket_in_it(tmp_path):
    text = "".join(networkx.generate_graphml(networkx.DiGraph([("a", "b")])))
    (path := tmp_path / "graph").write_text(f"<!-- who -> whom -->\n{text}")
    assert pairs(path) == ["a>b"]


def test_an_edges_attributes_are_columns_and_a_nodes_label_is_its_handle(tmp_path):
    graph = networkx.DiGraph([("n0", "n1", {"relation": "Follow", "when": "x", "since": 5})])
    graph.nodes["n0"]["name"] = "ann"
    networkx.write_graphml(graph, path := tmp_path / "g.graphml")
    events = read(path, columns={"time": "since"}).events
    assert events[1:] == [Link("n0", "n1", "follow", time=5)] and handles(events) == {"n0": "ann"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('% note\n*Vertices 3\n1 "a"\n*Arcs\n1 2\n\n*Edges\n2 3', "2>3 3>2 a>2"),
        ("*Vertices 3\n*Arcslist\n1 2 3\n*Edgeslist\n2 3", "1>2 1>3 2>3 3>2"),
        ("*Vertices 2\r*Matrix\r0 1\r0 0", "1>2"),
        ("*Vertices 4 2\n*Matrix\n0 1\n1 0", "1>4 2>3"),
        (
            "graph [ directed 1 node [ id 1 ] node [ id 2 ]"
            + " edge [ source 1 target 2 ]" * 2
            + " ]",
            "1>2 1>2",
        ),
        ("%MatrixMarket matrix coordinate pattern symmetric\n3 3 1\n2 1", "1>2 2>1"),
        ("% sym unweighted\n% 1 2 2\n1 2", "1>2 2>1"),
        ("% bip unweighted\n1 1\n2 1", "1>item:1 2>item:1"),
        ("% asym signed\n1 2\t1\t7\n1 3\t-1\t8", "1>2"),
        ("ann bo {'weight': 2}\nbo cy {}\ncy ann {'weight': -1}", "ann>bo bo>cy"),
        ("source,target,rating\n1,2,4\n1,3,-10", "1>2"),
        (
            "user_id,item_id,timestamp,state_label,comma_separated_list_of_features\n0,0,0.0,0,.1,.2",
            "0>item:0",
        ),
        (",u,i,ts,label,idx\n0,1,2,30000.0,0,1", "1>2"),
        ("t\tid1\tid2\n20\t1\t2", "1>2"),
    ],
)
def test_headers_sides_and_signs(tmp_path, text, expected):
    assert pairs(write_lines(tmp_path / "graph", [text])) == expected.split()


def test_a_matrix_that_is_not_square_has_two_sides(tmp_path):
    scipy.io.mmwrite(path := tmp_path / "m.mtx", scipy.sparse.coo_array([[0, 2, 0], [1, 0, -1]]))
    assert pairs(path) == ["1>item:2", "2>item:1"]


@pytest.mark.parametrize(("name", "header"), [("a", "Id,Label,timeset"), ("nodes", "id,name,type")])
def test_gephis_nodes_beside_its_edges(tmp_path, name, header):
    write_lines(tmp_path / f"{name}.csv", [header, "1,Ann,", "2,Bo,"])
    write_lines(tmp_path / "edges.csv", ["Source,Target,Type,Id,Label", "1,2,Undirected,0,"])
    assert pairs(tmp_path) == ["1>2", "2>1"]
    assert handles(read(tmp_path).events) == {"1": "Ann", "2": "Bo"}


def test_a_trace_that_begins_with_the_time_is_asked_about(tmp_path):
    path = write_lines(tmp_path / "t.dat", [f"{100 + 20 * n} {n} {n + 1}" for n in range(9)])
    with pytest.raises(StreamldaError, match="source or the time"):
        read(path)
    columns = {"time": "1", "source": "2", "target": "3"}
    assert read(path, columns=columns).events[0] == Link("0", "1", time=100)


def test_edges_are_suggested_only_where_that_would_be_right(tmp_path):
    path = write_lines(tmp_path / "n.csv", ["Ann Lee,Bo Chan", "Bo Chan,Cy"])
    with pytest.raises(StreamldaError, match="give --format edges"):
        read(path)
    assert pairs(path, format="edges") == ["Ann Lee>Bo Chan", "Bo Chan>Cy"]
    with pytest.raises(StreamldaError) as raised:
        read(write_lines(path, ["slot,left,right", "20,1,2", "40,2,3"]))
    assert "edges" not in str(raised.value)


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b"From ann@example.org Thu Jan  2 10:00:00 2020\nFrom: ann\n", "is a mailbox"),
        (b'<?xml version="1.0"?>\n<posts>\n</posts>', "is XML"),
        (b"digraph G {\n a -> b;\n}", "is a Graphviz"),
        (b"SQLite format 3\0", "is an SQLite"),
        (b"1/2/21, 10:00 - Ann: Tea\n", "is a WhatsApp"),
        (b'<?xml version="1.0"?>\n<graphml><graph>', "cannot read f as GraphML"),
        (b",a,b\na,0,1\nb,1,0\n", "is an adjacency matrix"),
        (b"Just some words\n", "is not JSON, a table"),
    ],
)
def test_other_formats_are_named(tmp_path, content, named):
    (tmp_path / "f").write_bytes(content)
    with pytest.raises(StreamldaError, match=named) as raised:
        read(tmp_path / "f")
    assert "--" not in str(raised.value)
