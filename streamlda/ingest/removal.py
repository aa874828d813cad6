"""Takes posts, links, ties and users out of every part of the state that knows of them."""

from streamlda.graph import cliques, ties
from streamlda.graph.ties import IN, OUT
from streamlda.ingest import observe
from streamlda.kernels import linked_lists, slabs
from streamlda.kernels.jit.compiler import routine
from streamlda.publishing import publisher
from streamlda.state import State
from streamlda.store import id_index, links, posts, users
from streamlda.topics import regression


@routine
def set_kinds(state: State, tie: int, kinds: int) -> bool:
    """Change which kinds of link a tie holds; with none, it goes. Return if it became modelled."""
    row = state.ties.rows[tie]
    source, target, was_modelled = row.source, row.target, ties.is_modelled(state.ties, tie)
    row.kinds = kinds
    is_modelled = ties.is_modelled(state.ties, tie)
    if row.pair and not is_modelled:
        regression.drop_pair(state.model.regression, row.pair)
    if not kinds:
        ties.hide(state.ties, tie)
        slabs.release(state.ties.slab, tie)
    if was_modelled and not is_modelled:
        cliques.tie_removed(state.cliques, source, target)
    if is_modelled and not was_modelled:
        cliques.tie_added(state.cliques, source, target)
    return is_modelled and not was_modelled


@routine
def delete_link(state: State, link: int) -> None:
    tie, kind = state.links.rows[link].tie, state.links.rows[link].kind
    links.empty(state.links, link)
    id_index.retire(state.links.ids, link)
    if tie:
        row = state.ties.rows[tie]
        row.links -= 1
        users.touch(state.users, row.source, users.RETRACTED)
        if not links.has_kind(state.links, tie, kind):
            set_kinds(state, tie, row.kinds & ~(1 << kind))


@routine
def unlink(state: State, tie: int, kinds: int) -> None:
    """Delete all of a tie's links that are of the given kinds."""
    following, row = linked_lists.newest(state.links.by_tie, tie), state.ties.rows[tie]
    while following:
        link, following = following, linked_lists.older(state.links.by_tie, following)
        if kinds >> state.links.rows[link].kind & 1:
            links.empty(state.links, link)
            id_index.retire(state.links.ids, link)
            row.links -= 1
    state.links.expired_kinds[tie] &= ~kinds
    if not state.links.expired_kinds[tie]:
        row.links = linked_lists.length(state.links.by_tie, tie)
    set_kinds(state, tie, row.kinds & ~kinds)


@routine
def withdraw_text(state: State, post: int) -> None:
    author, count = state.posts.rows[post].author, state.posts.rows[post].tokens
    posts.empty(state.posts, post)
    words = state.vocabulary.reading.words[:count]
    observe.withdrawal(state, author, words)


@routine
def delete_post(state: State, post: int) -> None:
    withdraw_text(state, post)
    while linked_lists.newest(state.links.by_post, post):
        delete_link(state, linked_lists.newest(state.links.by_post, post))
    id_index.retire(state.posts.ids, post)


@routine
def erase_user(state: State, user: int) -> None:
    """From the active tier."""
    while linked_lists.oldest(state.posts.by_author, user):
        delete_post(state, linked_lists.oldest(state.posts.by_author, user))
    for direction in OUT, IN:
        chain = ties.side(state.ties, direction)
        while linked_lists.oldest(chain, user):
            unlink(state, linked_lists.oldest(chain, user), ties.ANY_KIND)
    regression.drop_pairs_of(state.model.regression, user)
    cliques.user_removed(state.cliques, user)
    publisher.user_left(state.publisher, user)
    users.retire(state.users, user)
