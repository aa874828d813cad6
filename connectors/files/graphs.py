"""Graphs: networkx's, and the files that it or SciPy reads."""

import re
import warnings
from collections.abc import Callable, Iterator
from io import BytesIO
from itertools import chain
from typing import Any

from msgspec.structs import replace

from streamlda.connectors.chunks import Chunk
from streamlda.connectors.formats import NOT_UTF8, Decoder
from streamlda.connectors.formats.mapping import Mapping
from streamlda.errors import StreamldaError

ITEM = "item:"  # before the ids of a two-sided graph's second side

_ACCOUNTS = Mapping("table", {"user": "node", "handle": "label"}, {"type": "account"})
# networkx knows only some spellings of the namespace.
_NEW, _GEXF = re.compile(rb"(www\.)?gexf\.net/1\.[23](draft)?"), b"www.gexf.net/1.2draft"
_XML = rb"(?s)\s*(<[?!].{,5000}?)?"  # what may come before the root
_SECTION = re.compile(r"^(?=\s*\*)", re.MULTILINE)


def graph_chunks(
    graph: Any, decoder: Decoder, names: dict[str, str] | None = None
) -> Iterator[Iterator[Chunk]]:
    """Tables of the nodes' handles, of their posts and of the edges, whose attributes are columns.

    With `names` for the text, the kind and the time, no other attribute is read but a `weight`.
    """
    text, time = (names or {}).get("text", "text"), (names or {}).get("time", "time")
    nodes = [{**data, "node": str(node)} for node, data in graph.nodes(data=True)]
    labels = [node | {"label": _label(node)} for node in nodes if _label(node) != node["node"]]
    posts = [node | {"text": node[text], "time": node.get(time)} for node in nodes if text in node]
    both_ways = not graph.is_directed()
    edges = [
        {**data, "source": str(source), "target": str(target), "undirected": both_ways}
        for source, target, data in graph.edges(data=True)
    ]
    header = list(dict.fromkeys(str(name) for edge in edges for name in edge))
    given = decoder.mapping_of(())
    fields = {name: name for name in ("source", "target", "undirected")}
    if names:
        fields |= {"kind": names["kind"], "time": time, "weight": "weight"}
    elif "start" in header:  # as GEXF calls the time
        fields["time"] = "start"
    leave_out = ["*"] if names else ["id", "key", *given.leave_out]
    first = 1
    for columns, rows, mapping in (
        (["node", "label"], [] if names else labels, _ACCOUNTS),
        (["node", "text", "time"], posts, replace(given, fields={"author": "node"}, rules=[])),
        (header, edges, replace(given, fields=fields | given.fields, leave_out=leave_out)),
    ):
        if rows:
            yield decoder.rows(columns, enumerate(rows, first), mapping)
            first += len(rows)


def _label(node: dict[str, Any]) -> str:
    return str(node.get("label") or node.get("Label") or node.get("name") or node["node"])


def read_graph(data: bytes, layout: str, name: str, decoder: Decoder) -> Iterator[Chunk]:
    import networkx  # slow to import

    try:
        with warnings.catch_warnings(action="ignore"):
            graph = GRAPHS[layout][1](networkx, b"\n".join([*data.splitlines(), b""]))
    except Exception as error:  # the readers let through whatever a damaged file causes
        cause = NOT_UTF8 if isinstance(error, UnicodeError) else error
        raise StreamldaError(f"cannot read {name} as {layout}: {cause}") from None
    return chain.from_iterable(graph_chunks(graph, decoder))


def _gml(networkx: Any, data: bytes) -> Any:
    """Nodes go by their labels, if each has one of its own. Many files repeat an edge."""
    text = data.decode()
    if "multigraph" not in text:
        text = re.sub(r"\bgraph\s*\[", "graph [ multigraph 1", text, count=1)
    graph = networkx.parse_gml(text, label="id")
    labels = {node: str(label) for node, label in graph.nodes(data="label") if label is not None}
    is_named = len(set(labels.values())) == len(graph)
    return networkx.relabel_nodes(graph, labels) if is_named else graph


def _pajek(networkx: Any, data: bytes) -> Any:
    """networkx takes every link for the first section's sort, and misreads lists of neighbours."""
    graph, vertices = networkx.MultiDiGraph(), []
    for section in _SECTION.split(data.decode()):
        title, *lines = [s for line in section.splitlines() if (s := line.strip())] or [""]
        sort, *counts = title.lower().split() or [""]
        lines = [line for line in lines if not line.startswith("%")]
        if sort == "*vertices":
            named = {line.split()[0]: line for line in lines if line.split()[1:]}
            numbers = map(str, range(1, int(counts[0]) + 1))
            vertices = [f"*vertices {counts[0]}", *(named.get(n, f"{n} {n}") for n in numbers)]
        elif sort in ("*arcs", "*edges", "*arcslist", "*edgeslist", "*matrix"):
            rows = list(map(str.split, lines))
            lines = list(map(" ".join, rows))  # it would skip a line with other spaces
            if sort.endswith("list"):
                lines = [f"{ends[0]} {end}" for ends in rows for end in ends[1:]]
            elif sort == "*matrix":  # with two sides, its columns are the last of the vertices
                cells = (
                    (i, *c)
                    for i, row in enumerate(rows, 1)
                    for c in enumerate(row, len(vertices) - len(row))
                )
                lines = [f"{i} {j} {weight}" for i, j, weight in cells if float(weight)]
            part = networkx.parse_pajek(
                [*vertices, "*edges" if "edges" in sort else "*arcs", *lines]
            )
            graph.add_edges_from(part.to_directed().edges(data=True))
    return graph


def _matrix_market(networkx: Any, data: bytes) -> Any:
    """Rows link to columns, each counted from 1. SciPy fills in a symmetric matrix's other half."""
    import scipy.io

    # The Network Repository's files have one % too few.
    matrix = scipy.sparse.coo_array(scipy.io.mmread(BytesIO(b"%%" + data.lstrip(b"%"))))
    side = "" if matrix.shape[0] == matrix.shape[1] else ITEM
    cells = zip(matrix.row.tolist(), matrix.col.tolist(), matrix.data.real.tolist(), strict=True)
    edges = [(i + 1, f"{side}{j + 1}", {"weight": weight}) for i, j, weight in cells if weight]
    return networkx.MultiDiGraph(edges)


# How each format begins, and its reader.
GRAPHS: dict[str, tuple[bytes, Callable[[Any, bytes], Any]]] = {
    "GraphML": (_XML + rb"<graphml\b", lambda nx, data: nx.read_graphml(BytesIO(data))),
    "GEXF": (_XML + rb"<gexf\b", lambda nx, data: nx.read_gexf(BytesIO(_NEW.sub(_GEXF, data)))),
    "GML": (rb"\s*((#|Creator|Version).*\s+)*graph\s*\[", _gml),
    "Pajek": (rb"(?i)\s*((%|\*network).*\s+)*\*vertices\s", _pajek),
    "Matrix Market": (rb"%+MatrixMarket", _matrix_market),
}
