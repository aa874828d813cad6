"""Keeps the state within its budgets. The oldest go first, unless someone is hogging.

Users and ties go to the dormant tier, and are erased only when that is full too.
"""

from streamlda.dormant import footprint, vertices
from streamlda.graph import ties
from streamlda.ingest import consent, sleeping
from streamlda.kernels import linked_lists
from streamlda.kernels.jit.compiler import inline, routine
from streamlda.kernels.linked_lists import LinkedLists
from streamlda.kernels.slabs import ASIDE, USED
from streamlda.policy import blocks
from streamlda.sizing import BUDGETS
from streamlda.state import State
from streamlda.store import id_index, links, posts
from streamlda.text import vocabulary

_USERS, _WORDS, _TOKENS, _POSTS, _LINKS, _TIES, _TIES_IN = range(len(BUDGETS) + 1)
_HOG = 20  # whoever holds over a twentieth of a full budget makes room from their own
_BYSTANDERS = 4  # and so do bystanders, when they are over a quarter of the users
_ASIDE = 4  # beside a budget of ids, a quarter as many deleted ones are remembered
_FEWEST_ASIDE = 1000  # so that a tiny budget still knows a redelivery


@routine
def expire(state: State) -> bool:
    """Return False if it must be called again, once the dormant tier has reserved room."""
    _find_hogs(state)
    budgets, users = state.budgets, state.users
    while linked_lists.length(users.slab, USED) > budgets[_USERS]:
        flooded = linked_lists.length(users.bystanders, 0) > 1 + budgets[_USERS] // _BYSTANDERS
        user = (
            linked_lists.oldest(users.bystanders, 0)
            if flooded
            else linked_lists.oldest(users.slab, USED)
        )
        if not sleeping.sleep_user(state, user):
            return False
        state.expired[_USERS] += 1

    slab = state.posts.ids.slab
    for budget in _WORDS, _TOKENS, _POSTS:
        while _held(state, budget) > budgets[budget]:
            post = _hogged(state, budget, state.posts.by_author)
            _expire_post(state, post or linked_lists.oldest(slab, USED))
    while linked_lists.length(slab, ASIDE) > max(budgets[_POSTS] // _ASIDE, _FEWEST_ASIDE):
        _expire_post(state, linked_lists.oldest(slab, ASIDE))

    slab = state.ties.slab
    while linked_lists.length(slab, USED) > budgets[_TIES]:
        tie = _hogged(state, _TIES, state.ties.outgoing)
        tie = (
            tie or _hogged(state, _TIES_IN, state.ties.incoming) or linked_lists.oldest(slab, USED)
        )
        if not sleeping.sleep_tie(state, tie):
            return False
        state.expired[_TIES] += 1

    slab = state.links.ids.slab
    while linked_lists.length(slab, USED) > budgets[_LINKS]:
        link = _hogged(state, _LINKS, state.links.by_source)
        link = link or linked_lists.oldest(slab, USED)
        if not sleeping.is_follow_with_id(state, link):
            expire_link(state, link)
        elif sleeping.sleep_tie(state, state.links.rows[link].tie):
            state.expired[_TIES] += 1
        else:
            return False
    while linked_lists.length(slab, ASIDE) > max(budgets[_LINKS] // _ASIDE, _FEWEST_ASIDE):
        id_index.drop(state.links.ids, linked_lists.oldest(slab, ASIDE))
    return True


@routine
def erase_oldest(state: State) -> None:
    """Past the dormant tier's memory: those dormant longest; failing those, the others' ties."""
    slab = state.users.dormant.slab
    while footprint.bytes_with(state.ties.dormant, 0, 0) > state.dormant_bytes:
        vertex = linked_lists.oldest(slab, vertices.ASLEEP)
        sleeping.erase(state, vertex or linked_lists.oldest(slab, vertices.AWAKE))
        state.erased += 1


@routine
def expire_wishes(state: State) -> None:
    """Blocks, opt-outs and erasures never expire; nor do the members of a blocked list."""
    policy, most = state.policy, max(state.budgets[_TIES], _FEWEST_ASIDE)
    slab = policy.dismissals.ids.slab
    for held_in, budget in (USED, most), (ASIDE, most // _ASIDE):
        while linked_lists.length(slab, held_in) > budget:
            consent.drop_dismissal(state, linked_lists.oldest(slab, held_in))
    slab = policy.consents.ids.slab
    while linked_lists.length(slab, ASIDE) > max(state.budgets[_USERS], _FEWEST_ASIDE):
        id_index.drop(policy.consents.ids, linked_lists.oldest(slab, ASIDE))
    slab = policy.blocks.ids.slab
    while linked_lists.length(slab, ASIDE) > most:
        member = linked_lists.oldest(slab, ASIDE)
        if blocks.is_blocked_list(policy.blocks, policy.blocks.ends[member, 1]):
            id_index.hold(policy.blocks.ids, member, policy.blocks.ids.rows[member].identity)
        else:
            consent.remove_entry(state, member)


@routine
def expire_link(state: State, link: int) -> None:
    links.expire(state.links, link)
    state.expired[_LINKS] += 1


@routine
def _expire_post(state: State, post: int) -> None:
    """Unlike deletion, this leaves standing the links that the post carried."""
    words = vocabulary.size(state.vocabulary)
    state.expired[_POSTS] += state.posts.rows[post].author != 0
    state.expired[_TOKENS] += state.posts.rows[post].tokens
    posts.empty(state.posts, post)
    state.expired[_WORDS] += words - vocabulary.size(state.vocabulary)
    links.release_post(state.links, post)
    id_index.drop(state.posts.ids, post)


@inline
def _held(state: State, budget: int) -> int:
    if budget == _POSTS:
        return linked_lists.length(state.posts.ids.slab, USED)
    return state.tokens.total if budget == _TOKENS else vocabulary.size(state.vocabulary)


@inline
def _share(state: State, budget: int, user: int) -> int:
    """How much of the budget is the user's doing."""
    if budget == _WORDS:
        return int(state.posts.coined[user])
    if budget == _TOKENS:
        return int(state.tokens.lengths[user])
    if budget == _POSTS:
        return linked_lists.length(state.posts.by_author, user)
    if budget == _LINKS:
        return linked_lists.length(state.links.by_source, user)
    return ties.active_degree(state.ties, user, ties.OUT if budget == _TIES else ties.IN)


@routine
def _find_hogs(state: State) -> None:
    hogs, touched = state.hogs, state.users.touched
    for budget in range(_WORDS, len(hogs)):
        for user in touched.users[: touched.count]:
            if _share(state, budget, user) > _share(state, budget, hogs[budget]):
                hogs[budget] = user


@routine
def _hogged(state: State, budget: int, by_user: LinkedLists) -> int:
    """The oldest row of whoever is hogging the budget, or 0. Their newest row is never taken."""
    hog, fair = state.hogs[budget], state.budgets[min(budget, _TIES)] // _HOG
    hogging = _share(state, budget, hog) > fair and linked_lists.length(by_user, hog) > 1
    return linked_lists.oldest(by_user, hog) if hogging else 0
