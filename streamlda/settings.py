"""Every setting of the engine, defined once for Python, flags, the environment and TOML."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from streamlda.errors import InvalidSetting
from streamlda.events import MAX_ATTRIBUTES, Kind

Model = Literal[
    "LDA", "I-LDA", "RTM", "IS-RTM", "Lex-IS-RTM", "MED-RTM", "IS-MED-RTM", "Lex-IS-MED-RTM"
]
Priors = Literal["fixed", "SS", "SA", "AS", "AA", "ASO"]
FeatureGroup = Literal["popularity", "activity", "history", "graph", "text"]

# These shaped all that has been learned, so a saved model cannot take other values.
FIXED = (
    *("seed", "topics", "model", "rescaled", "priors", "alpha", "beta"),
    *("mutual", "model_kind", "seed_words", "stop_words", "keep_stop_words"),
)
MOST_HELD = 2**30
_SIZE = re.compile(r"(\d{1,15}(?:\.\d+)?) ?(?:([KMGT])(I?))?B?")


def bytes_in(size: str | int) -> int:
    """Of a number of bytes, or a size such as "12GB" or "512MiB"."""
    if not (found := _SIZE.fullmatch(str(size).strip().upper())):
        raise ValueError(f"memory should be a size such as '12GB', but is {size!r:.40}")
    number, prefix, is_binary = found.groups()
    return int(float(number) * (1024 if is_binary else 1000) ** " KMGT".index(prefix or " "))


def _budget(what: str) -> Meta:
    return Meta(ge=1, le=MOST_HELD, description=f"Most {what} held; the oldest go first.")


def _positive(description: str) -> Meta:
    return Meta(gt=0, le=1e6, description=description)


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """The keywords of `Engine`."""

    seed: Annotated[int, Meta(ge=0, description="Seed of all randomness.")] = 0
    topics: Annotated[int, Meta(ge=1, le=2000, description="Number of topics.")] = 50
    kinds: Annotated[
        tuple[Kind, ...], Meta(max_length=7, description="Kinds of link that get their own lists.")
    ] = ()
    list_size: Annotated[int, Meta(ge=1, le=100, description="Length of a published list.")] = 20
    lists_per_event: Annotated[
        Annotated[float, Meta(ge=0, le=100)] | None,
        Meta(description="Lists refreshed for each event, at most. By default, 1."),
    ] = None
    horizon: Annotated[
        Literal["next", "long"],
        Meta(description="Whether published lists are for the next link, or the coming period."),
    ] = "next"
    match: Annotated[
        tuple[Kind, ...],
        Meta(
            max_length=MAX_ATTRIBUTES,
            description="Attributes in which a published list's accounts must equal its reader.",
        ),
    ] = ()
    max_exposure: Annotated[
        float,
        Meta(gt=0, le=1, description="Largest share of published lists that one account is in."),
    ] = 1.0
    mutual: Annotated[
        tuple[Kind, ...],
        Meta(max_length=8, description="Kinds of link that tie both ways, as friendship does."),
    ] = ()

    model: Annotated[Model, Meta(description="Topic model, as named by Yang et al.")] = (
        "Lex-IS-MED-RTM"
    )
    rescaled: Annotated[
        bool, Meta(description="Rescaled features, and topics by post; off is the paper's form.")
    ] = True
    priors: Annotated[Priors, Meta(description="Priors, as named by Wallach et al.")] = "ASO"
    alpha: Annotated[float, _positive("Starting concentration of a user's topics.")] = 5.0
    beta: Annotated[float, _positive("Starting prior count of each word in a topic.")] = 0.01
    post_alpha: Annotated[
        float, _positive("Concentration of a post's topics about its author's, if rescaled.")
    ] = 16.0
    clique_alpha: Annotated[float, _positive("Prior count of each topic in a clique.")] = 15.0
    link_weight: Annotated[float, _positive("Weight c of the max-margin loss.")] = 1.0
    weight_spread: Annotated[float, _positive("Prior deviation ν of a regression weight.")] = 1.0
    model_kind: Annotated[
        Kind | None, Meta(description="The one kind of link that the topic model sees.")
    ] = None
    seed_words: Annotated[
        tuple[tuple[str, ...], ...],
        Meta(description="Words pinned to topic 0, 1 and so on, in place of word2vec's."),
    ] = ()
    stop_words: Annotated[
        tuple[str, ...], Meta(description="Words to drop, beside each language's function words.")
    ] = ()
    keep_stop_words: Annotated[bool, Meta(description="Keep function words.")] = False
    sweeps: Annotated[
        int,
        Meta(
            ge=1,
            le=1000,
            description="Gibbs sweeps over each step's new tokens; older ones in proportion.",
        ),
    ] = 2
    without: Annotated[
        tuple[FeatureGroup, ...], Meta(description="Groups of features hidden from the ranker.")
    ] = ()
    freeze: Annotated[
        bool, Meta(description="Keep the ranker's weights as they are; all else still learns.")
    ] = False

    memory: Annotated[
        str | int | None,
        Meta(description="Most memory to use, such as 12GB. It sizes the budgets left unset."),
    ] = None
    max_users: Annotated[int, _budget("active users")] = 1_000_000
    max_words: Annotated[int, _budget("distinct words")] = 500_000
    max_tokens: Annotated[int, _budget("tokens")] = 20_000_000
    max_posts: Annotated[int, _budget("posts")] = 2_000_000
    max_links: Annotated[int, _budget("retractable links")] = 3_000_000
    max_ties: Annotated[int, _budget("active linked pairs")] = 4_000_000

    def __post_init__(self) -> None:
        if self.memory is not None:
            bytes_in(self.memory)
        if len(self.seed_words) > self.topics:
            raise ValueError("seed_words has more groups than there are topics")
        if len(set(self.kinds)) < len(self.kinds):
            raise ValueError("kinds names one kind twice")
        # In one order, as a set gives another in each process, and saved settings are compared.
        msgspec.structs.force_setattr(self, "stop_words", tuple(sorted(set(self.stop_words))))

    def changed(self, values: Mapping[str, Any]) -> "Settings":
        """For a saved model. Raises `InvalidSetting` if one of the values cannot change."""
        new = self.checked(msgspec.structs.asdict(self) | dict(values))
        for name in FIXED:
            if (saved := getattr(self, name)) != (given := getattr(new, name)):
                raise InvalidSetting(
                    f"the saved model was learned with {name} = {saved!r}, which cannot change "
                    f"to {given!r}: leave the setting out, or start a new model"
                )
        return new

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> "Settings":
        """Raises `InvalidSetting` for a bad value, or for an unknown name with the likely one."""
        for name in values.keys() - cls.__struct_fields__:
            likely = get_close_matches(name, cls.__struct_fields__, n=1)
            hint = f"; did you mean {likely[0]!r}?" if likely else ""
            raise InvalidSetting(f"unknown setting {name!r}{hint}")
        try:
            plain = msgspec.to_builtins(dict(values), enc_hook=lambda value: value.tolist())
            return msgspec.convert(plain, cls, strict=False)
        except (msgspec.ValidationError, AttributeError) as error:
            raise InvalidSetting(f"bad setting: {error}") from None
