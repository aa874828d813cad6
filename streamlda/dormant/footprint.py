"""The most memory that the dormant tier can take for what it holds."""

from streamlda.dormant.adjacency import Adjacency
from streamlda.kernels.jit.compiler import kernel
from streamlda.kernels.packed_lists import MOST_SPREAD
from streamlda.kernels.table import MOST_BYTES_EACH

_SPREAD = MOST_SPREAD * 1.02  # an array is also kept a little ahead of its use
_LISTS_EACH = 4  # of a vertex: its name, its ties each way, and its links


@kernel
def bytes_with(ties: Adjacency, more_vertices: int, more_ties: int) -> int:
    """As it is, and with so many more."""
    vertices = ties.vertices
    columns = vertices.rows.itemsize + vertices.row_of.itemsize + vertices.slab.steps.strides[0]
    vertex = columns + _LISTS_EACH * ties.outgoing.spans.itemsize + MOST_BYTES_EACH
    tie = _SPREAD * (ties.outgoing.entries.itemsize + ties.incoming.entries.itemsize)
    link = _SPREAD * ties.links.entries.itemsize + MOST_BYTES_EACH
    return int(
        vertex * (vertices.table.size + more_vertices)
        + tie * (ties.outgoing.count + more_ties)
        + link * ties.links.count
        + _SPREAD * vertices.names.count
    )
