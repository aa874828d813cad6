"""What the runner asks of sources, sinks and watchers. Connectors implement these."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, Protocol

from msgspec import Struct, field

from streamlda.dump import Dump
from streamlda.events import Event
from streamlda.results import Outcome

MAX_RECORD_BYTES = 8 * 2**20
FILES = "files"  # the key of the position that all sources of files share


class Reject(Struct):
    """A record that was refused: what it held, where it came from, and why."""

    raw: str
    origin: str
    reason: str


class Batch(Struct):
    """About a hundred valid events. `origins[i]` is the place of `events[i]` in the source."""

    events: list[Event] = field(default_factory=list)
    origins: list[str] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)
    position: Any = None  # JSON; a source started from it continues right after this batch


# The records of one step by output name: scores, scores.KIND, popular, links, topics, rejects.
Outputs = dict[str, Sequence[Any]]


class ReadOptions(Struct, frozen=True, kw_only=True):
    """How records are turned into events."""

    format: str | None = None
    encoding: str | None = None
    time_format: str | None = None
    time_unit: str | None = None
    time_zone: str | None = None
    mapping: str | None = None  # the path of a TOML file
    columns: dict[str, str] = field(default_factory=dict)  # event field -> the user's own name
    constants: dict[str, str] = field(default_factory=dict)  # for records that lack the field
    keep_going: bool = False  # even if nearly every record is rejected
    resumable: bool = False  # a position is kept, so a later run can read what is half written
    static: bool = False  # a dump's links are not made past, whatever is read beside it


class Learner(Struct, frozen=True):
    """What the reading of a dump depends on, of the model that will learn it."""

    kinds: Sequence[str] = ()
    dated: bool = False  # whether it has learned an event with a time


class Source(Protocol):
    """Opened by `open_source(locations: Sequence[str], options: ReadOptions)`."""

    name: str  # stable and free of secrets: positions are saved under it
    live: bool  # False if the source has an end, and replays in the same batches every time

    def start(self, position: Any) -> None:
        """Begin after a saved position, or at the beginning if it is None."""

    def read(self, timeout: float) -> Batch | None:
        """The next batch, an empty one after `timeout` quiet seconds, or None at the end."""

    def commit(self, position: Any) -> None:
        """Everything up to `position` is now safe in a checkpoint."""

    def progress(self) -> float | None:
        """The share read so far, if the source has an end."""

    def lag(self) -> int | None:
        """Records waiting to be read, if the source can tell."""

    def close(self) -> None: ...


def key_of(source: Source) -> str:
    """What a position is saved under: the name, unless sources share one by having a `key`."""
    return getattr(source, "key", source.name)


def introduce(source: Source, learner: Learner) -> None:
    """Before it starts, tell a source who learns from it, if it asks by having a `learner`."""
    if hasattr(source, "learner"):
        source.learner = learner


def take_dumps(
    source: Source, position: Any, more_than: int, packed: Collection[str]
) -> list[Dump]:
    """Before it starts, a source that has a `take_dumps` gives up its largest dumps.

    They are the ones with `more_than` so many links, and the ones that were `packed` before.
    """
    take = getattr(source, "take_dumps", None)
    return take(position, more_than, packed) if take else []


def saved_position(
    source: Source,
    positions: dict[str, Any],
    saved_at: float = 0.0,
    clock: Callable[[], float | None] = lambda: None,
) -> Any:
    """Where to start. What 0.1.0 saved for each set of files first moves into the shared one.

    With it goes what a later checkpoint would not tell: when it was saved, and the time of the
    last event read, unless that may have come from another source.
    """
    is_alone = len(positions) == 1
    for name, position in list(positions.items()):
        if isinstance(position, dict) and position.keys() >= {"events", "rejects", "digest"}:
            count = positions.pop(name) | {"saved_at": saved_at}
            count["clock"] = clock() if is_alone else None
            positions.setdefault(FILES, {}).setdefault("counts", {})[name] = count
    return positions.get(key_of(source))


class Sink(Protocol):
    """Opened by `open_sink(location: str, overwrite: bool)`. One thread uses it at a time."""

    name: str  # stable and free of secrets: positions are saved under it

    def start(self, position: Any, kinds: Sequence[str]) -> Collection[str] | None:
        """Continue from a saved position, or begin if it is None. `kinds` have their own lists.

        Returns the users whose lists went out after `position` and cannot be taken back, or
        None if what came before it is not there. The runner publishes them, or everyone, again.
        """

    def held(self) -> Iterable[str]:
        """The users whose list a reader would find now. Asked only if `start` gave None.

        Those whom the model does not know, such as users forgotten meanwhile, get a tombstone.
        """

    def write(self, outputs: Outputs) -> None:
        """Send one step's records on their way, without waiting for more."""

    def flush(self) -> Any:
        """Return once all that was written is safe, with the position (JSON) after it."""

    def close(self) -> None: ...


class Watcher(Protocol):
    """Sees each batch on the runner's thread, while nobody else is using the engine."""

    def before(self, events: Sequence[Event]) -> None: ...

    def after(self, outcome: Outcome) -> None: ...
