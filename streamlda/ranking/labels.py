"""Labels each arriving link with what the state knew of it beforehand."""

import numpy as np

from streamlda.dormant import adjacency
from streamlda.graph import ties
from streamlda.graph.ties import ANY_KIND, Ties
from streamlda.kernels.jit.compiler import kernel, routine
from streamlda.kernels.structs import Array, Record, record
from streamlda.policy.rules import Policy, ignores_link
from streamlda.store import id_index, users
from streamlda.store.batch import FOLDED, LINK, POST
from streamlda.store.id_index import IdIndex
from streamlda.store.posts import Posts

_LABEL = record(
    event=np.int32,
    source=np.int32,  # a row; 0 for someone dormant, or not seen before
    target=np.int32,  # a number
    rank=np.int32,  # among new links; 0 if off the shortlist
    carrier=np.int16,  # the new post of this step that carries the link, or -1
    first=np.int16,  # the step's first label with the same source
    is_new=np.bool_,
    counts=np.bool_,  # drawn by its source's standing
    is_sampled=np.bool_,  # on a source's first label: drawn to teach the heads for all links
    repeats_at_once=np.bool_,  # its pair has linked at this very time already
    source_key=np.int64,
    target_key=np.int64,
    kind=np.int64,  # as a bit
    kinds_before=np.int64,
    time=np.float64,
    score=np.float64,
)


def labelled_links(
    events: Array, graph: Ties, posts: Posts, links: IdIndex, policy: Policy
) -> Array:
    """A label for each link that looks like being folded in."""
    labels = np.zeros(len(events), _LABEL)
    return labels[: _label(events, graph, posts, links, policy, labels)]


@kernel
def _label(
    events: Array,
    graph: Ties,
    posts: Posts,
    links: IdIndex,
    policy: Policy,
    labels: Array,
) -> int:
    count = 0
    for index, event in enumerate(events):
        if event.type != LINK or event.status != FOLDED or id_index.find(links, event.id):
            continue
        target_key = event.other or _author_of(posts, events[:index], event.target_post)
        carrier_gone = posts.ids.rows[id_index.find(posts.ids, event.post)].deleted
        if not target_key or target_key == event.actor or carrier_gone:
            continue
        if event.past or ignores_link(policy, event, target_key):
            continue
        if adjacency.source_of(graph.dormant, event.id):
            continue
        label = labels[count]
        label.event, label.kind, label.first = index, 1 << event.kind, count
        label.source_key, label.target_key = event.actor, target_key
        source = users.number(posts.users, event.actor)
        label.source, label.target = users.row_of(source), users.number(posts.users, target_key)
        tie = graph.rows[ties.find(graph, label.source, users.row_of(label.target))]
        label.kinds_before = tie.kinds or ties.dormant_summary(graph, source, label.target).kinds
        label.repeats_at_once = tie.time == event.time
        label.time = event.time
        label.carrier = _carrier_of(posts, events[:index], event)
        for earlier in labels[:count]:
            if earlier.source_key == label.source_key:
                label.first = earlier.first
                break
        label.is_new = is_example(labels, count, ANY_KIND, ANY_KIND)
        count += 1
    return count


@routine
def _author_of(posts: Posts, earlier_events: Array, post_key: int) -> int:
    author = posts.rows[id_index.find(posts.ids, post_key)].author
    if author:
        return int(posts.users.keys[author])
    for event in earlier_events:
        if event.type == POST and event.id == post_key:
            return int(event.actor)
    return 0


@routine
def _carrier_of(posts: Posts, earlier_events: Array, link: Record) -> int:
    """The post that the link names, or else its source's of the same time."""
    for index in range(len(earlier_events) - 1, -1, -1):
        post = earlier_events[index]
        is_own = post.type == POST and post.actor == link.actor and post.status == FOLDED
        if is_own and (post.id == link.post if link.post else post.time == link.time):
            return -1 if id_index.find(posts.ids, post.id) else index
    return -1


@routine
def is_example(labels: Array, number: int, predicted: int, excluded: int) -> bool:
    """Whether a head with these kinds predicts such a link. A pair counts once in a step."""
    label = labels[number]
    if not label.kind & predicted or label.kinds_before & excluded:
        return False
    for earlier in labels[label.first : number]:
        same_pair = earlier.first == label.first and earlier.target_key == label.target_key
        if same_pair and earlier.kind & predicted:
            return False
    return True
