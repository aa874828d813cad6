"""Counts the published lists that name each account, if the setting `max_exposure` bounds that."""

import numpy as np

from streamlda.kernels.jit.compiler import inline, routine
from streamlda.kernels.structs import Struct
from streamlda.policy.filters import NO_LIMIT
from streamlda.publishing.published import PublishedLists
from streamlda.publishing.queues import URGENT, Queues, invalidate


class Exposure(Struct):
    def __init__(self, published: PublishedLists, share: float) -> None:
        self.published = published
        self.share = float(share)
        self.readers = 0  # users who hold a list
        self.allowed = 0  # the highest limit under which a list still held may have been made

    def recount(self) -> None:
        """The counts are not saved, as the settings may have changed since."""
        lists, exposures = self.published.lists, self.published.policy.attributes.exposures
        if self.share < 1:
            self.readers = int(np.count_nonzero(lists[:, 0]))
            for number, own in enumerate(np.split(lists, exposures.shape[1], axis=1)):
                exposures[1:, number] = np.bincount(own[own > 0], minlength=len(lists))[1:]


@inline
def limit(exposure: Exposure) -> int:
    """The most lists of a kind that may name one account, with the one that is being made."""
    return NO_LIMIT if exposure.share == 1 else max(int(exposure.share * (exposure.readers + 1)), 1)


@routine
def count(exposure: Exposure, user: int, change: int) -> None:
    """Count the user's lists in or out."""
    published = exposure.published
    if exposure.share < 1 and user:
        exposure.allowed = max(exposure.allowed, limit(exposure))
        exposure.readers += change * (published.lists[user, 0] != 0)
        for place, target in enumerate(published.lists[user]):
            if target > 0:
                published.policy.attributes.exposures[target, place // published.list_size] += (
                    change
                )


@routine
def enforce(exposure: Exposure, waiting: Queues) -> None:
    """When readers have left, the limit falls, and the lists of those above it are made again."""
    most = limit(exposure)
    if most < exposure.allowed:
        for user, counts in enumerate(exposure.published.policy.attributes.exposures):
            for named in counts:
                if named > most:
                    invalidate(waiting, user, URGENT)
    exposure.allowed = most
