"""How far an account's links count: it may link as much as the standing that it has earned allows.

Standing comes from age, as a share of the stream, and from links by accounts that have standing.
A first few links are free, so newcomers count in full. Fresh accounts that link mostly to one
another, or to very many, soon count for little, and are ranked lower.
"""

import math

import numpy as np

from streamlda.features.activity import Activity
from streamlda.kernels.jit.compiler import inline, routine
from streamlda.kernels.structs import Struct, record
from streamlda.store.users import Users

# All are in new links to accounts of no standing, which cost 1 each.
_FREE = 3.0  # more than most real newcomers make before someone links to them
_CHEAP = 0.25  # a link to a trusted account, or a repeat: rings gain nothing by those
_FOR_A_LINK = 4.0  # from a trusted account
_FOR_A_FIRST_LINK = 3.0  # is paid back, as on a help desk all are new; it gives no trust
_FOR_AGE = 20.0  # once an account has been there for half of the stream
_TRUSTED = 10.0  # the standing at which an account's links count in full towards others'
_PENALTY = 3.0  # the power of credibility in a score, as the ranker takes any activity for good

_ACCOUNT = record(earned=np.float32, spent=np.float32)


class Standing(Struct):
    def __init__(self, users: Users, activity: Activity) -> None:
        self.dormant = users.dormant
        self.activity = activity
        self.accounts = users.slab.column(self, "accounts", _ACCOUNT)


@inline
def _of(standing: Standing, user: int) -> float:
    joined_at = standing.activity.histories[user].joined_at
    return _with_age(standing, standing.accounts[user].earned, joined_at)


@inline
def _with_age(standing: Standing, earned: float, joined_at: int) -> float:
    return float(earned + _FOR_AGE * ((standing.activity.clock.seq - joined_at) / (joined_at + 1)))


@inline
def _trust(standing: Standing, user: int) -> float:
    """From 0 to 1. It is squared, so that a ring cannot lift itself from next to nothing."""
    return min(_of(standing, user) / _TRUSTED, 1.0) ** 2


@inline
def _credibility(standing: Standing, user: int) -> float:
    """The share of the user's linking that their standing covers."""
    if user >= 0:
        account, joined_at = standing.accounts[user], standing.activity.histories[user].joined_at
        earned, spent = account.earned, float(account.spent)
    else:
        kept = standing.dormant.rows[-user]
        earned, spent, joined_at = kept.earned, float(kept.spent), kept.joined_at
    if spent <= _FREE:
        return 1.0
    return min((_FREE + _with_age(standing, earned, joined_at)) / spent, 1.0)


@inline
def weight(standing: Standing, user: int) -> float:
    """What the user's next link counts as. Squared, these sum to little however many follow."""
    return _credibility(standing, user) ** 2


@inline
def penalty(standing: Standing, user: int) -> float:
    """What is added to the user's logit as a candidate, in bits."""
    share = _credibility(standing, user)
    return 0.0 if share == 1 else _PENALTY * math.log2(share)


@routine
def linked(standing: Standing, source: int, target: int, is_new: bool) -> None:
    """Call once the link has been counted as activity."""
    doubt, theirs = 1 - _trust(standing, target), standing.accounts[target]
    if is_new:
        theirs.earned += _FOR_A_LINK * _trust(standing, source) * weight(standing, source)
        if standing.activity.histories[source].sent == 1:
            theirs.spent = max(theirs.spent - _FOR_A_FIRST_LINK, 0)
    standing.accounts[source].spent += _CHEAP + (1 - _CHEAP) * doubt if is_new else _CHEAP * doubt
