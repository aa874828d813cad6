"""What it is worth to know the post that will carry a link, as an editor knows a draft."""

from collections.abc import Sequence

from msgspec import Struct

from streamlda.evaluation.figures import Estimate, Users
from streamlda.evaluation.trials import Trial
from streamlda.events import Event, Link, Post

FEWEST_LINKS = 30


class DraftFigures(Struct, frozen=True):
    """MRR within a list, and the ratio of the two. There is none if the plain lists never hit."""

    links: int
    without_text: Estimate
    with_text: Estimate
    lift: Estimate | None


def carried_texts(events: Sequence[Event]) -> dict[int, str]:
    """By a link's position, the text of the post that it names, or directly follows."""
    by_id = {str(event.id): event for event in events if isinstance(event, Post)}
    texts, last = {}, None
    for position, event in enumerate(events):
        if isinstance(event, Post):
            last = event
        elif isinstance(event, Link):
            if event.post is not None:
                post = by_id.get(str(event.post))
            else:
                post = last if last and event.time is not None and last.time == event.time else None
            if post and post.text and str(post.author) == str(event.source):
                texts[position] = post.text
            else:
                last = None
    return texts


def draft_figures(trials: Sequence[Trial]) -> dict[str, DraftFigures]:
    """For known sources and for newcomers, where there are enough of their links."""
    found = {}
    for name, is_newcomer in ("known sources", False), ("newcomers", True):
        rows = [
            (trial.source, _reciprocal(trial.hit), _reciprocal(trial.draft.hit))
            for trial in trials
            if trial.draft and trial.draft.is_newcomer == is_newcomer
        ]
        if len(rows) >= FEWEST_LINKS:
            sources, plain, drafted = zip(*rows, strict=True)
            users = Users(sources)
            lift = users.ratio(drafted, plain) if any(plain) else None
            found[name] = DraftFigures(len(rows), users.mean(plain), users.mean(drafted), lift)
    return found


def _reciprocal(place: int | None) -> float:
    return 0 if place is None else 1 / (1 + place)
