"""What the API can be asked. A class's fields are its parameters, in a query or in a JSON body."""

from typing import Annotated, ClassVar

from msgspec import Meta, Struct

from streamlda.errors import InvalidQuestion
from streamlda.events import MAX_ID_LENGTH, MAX_KIND_LENGTH
from streamlda.interop import answers
from streamlda.interop.names import Names
from streamlda.web.monitor import Monitor

MOST_READERS = 200  # in a request: one for each question, or for each source that it gives
MOST_IDS = 1000  # in each of `target`, `exclude` and `among`
MOST_CONDITIONS = 200
LONGEST_DRAFT = 10_000

Text = Annotated[str, Meta(min_length=1, max_length=MAX_ID_LENGTH)]
Id = Text | int  # or a handle
Ids = Annotated[list[Id], Meta(max_length=MOST_IDS)]
Count = Annotated[int, Meta(ge=1, le=100)]
Value = str | int | bool
Where = (
    Annotated[list[Text], Meta(max_length=MOST_CONDITIONS)]
    | Annotated[dict[Text, Value | list[Value]], Meta(max_length=MOST_CONDITIONS)]
)


class Unknown(Exception):
    """What was asked about does not exist."""


class Question(Struct, forbid_unknown_fields=True, kw_only=True):
    gives: ClassVar[type]
    methods: ClassVar[tuple[str, ...]] = ("GET",)

    @property
    def readers(self) -> int:
        """How many users it ranks for, which is what costs time."""
        return 1

    def answer(self, monitor: Monitor) -> object:
        raise NotImplementedError


class Predicting(Question, kw_only=True):
    methods = "GET", "POST"

    linked: Annotated[bool, Meta(description="Whether existing ties compete too.")] = False
    kind: Annotated[
        Annotated[str, Meta(max_length=MAX_KIND_LENGTH)] | None,
        Meta(description="A kind that the engine was told to predict."),
    ] = None
    horizon: Annotated[
        answers.Horizon, Meta(description="The next link, or those of the coming period.")
    ] = "next"
    text: Annotated[
        Annotated[str, Meta(max_length=LONGEST_DRAFT)] | None,
        Meta(description="A draft of the post that will carry the link, or a newcomer's bio."),
    ] = None

    def link(self) -> answers.Question:
        return {
            "linked": self.linked,
            "kind": self.kind,
            "horizon": self.horizon,
            "text": self.text,
        }


class Ruled(Predicting, kw_only=True):
    where: Annotated[
        Where | None, Meta(description="Attributes to have: NAME:VALUE, or in a body an object.")
    ] = None
    exclude: Annotated[Ids, Meta(description="Not these users.")] = []
    among: Annotated[Ids | None, Meta(description="Only these users.")] = None

    def rules(self, names: Names) -> answers.Rules:
        where, among = self.where, self.among
        return {
            "where": (answers.attributes_of(where, ":") if isinstance(where, list) else where),
            "exclude": tuple(map(names.identify, self.exclude)),
            "among": None if among is None else tuple(map(names.identify, among)),
        }


class Suggest(Ruled, kw_only=True):
    """Whom a user will link to next, with the probability of each."""

    gives = answers.Suggestions

    user: Id
    k: Count = 20

    def answer(self, monitor: Monitor) -> answers.Suggestions:
        user, rules = monitor.names.identify(self.user), self.rules(monitor.names)
        return answers.suggestions(monitor.engine, user, self.k, self.link(), rules)


class Score(Ruled, kw_only=True):
    """Scores of given pairs. Give the targets, and one source or one for each."""

    gives = answers.Scores

    source: Id | Ids
    target: Id | Ids

    def __post_init__(self) -> None:
        if self.readers not in (1, len(_several(self.target))):
            raise InvalidQuestion("give one source, or as many sources as targets")

    @property
    def readers(self) -> int:
        return len(_several(self.source))

    def answer(self, monitor: Monitor) -> answers.Scores:
        sources, targets = (
            list(map(monitor.names.identify, _several(end))) for end in (self.source, self.target)
        )
        pairs = list(zip(sources * len(targets), targets, strict=False))
        return answers.scores(monitor.engine, pairs, self.link(), self.rules(monitor.names))


class Explain(Predicting, kw_only=True):
    """What two users share, and what each group of features adds to their score."""

    gives = answers.Explained

    source: Id
    target: Id

    def answer(self, monitor: Monitor) -> answers.Explained:
        source, target = map(monitor.names.identify, (self.source, self.target))
        return answers.explanation(monitor.engine, source, target, self.link())


class User(Question):
    """A user's topics, words, latest contacts and clique. An unknown user gives 404."""

    gives = answers.Described

    user: Id

    def answer(self, monitor: Monitor) -> answers.Described:
        if described := answers.description(monitor.engine, monitor.names.identify(self.user)):
            return described
        raise Unknown("unknown user")


class Search(Question):
    """Users whose id or handle contains the text."""

    gives = answers.Found

    text: Text
    limit: Count = 10

    def answer(self, monitor: Monitor) -> answers.Found:
        return answers.search(monitor.engine, self.text, self.limit)


class Topics(Question):
    """The topics, with their most telling words."""

    gives = answers.Topics

    words: Count = 10

    def answer(self, monitor: Monitor) -> answers.Topics:
        return answers.topics(monitor.engine, self.words)


PATHS: dict[str, type[Question]] = {
    f"/api/{question.__name__.lower()}": question
    for question in (Suggest, Score, Explain, User, Search, Topics)
}


def _several(ids: Id | list[Id]) -> list[Id]:
    return ids if isinstance(ids, list) else [ids]
