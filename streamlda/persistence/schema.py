"""What a saved state holds. Each name on the left is part of the format, and the right is free.

To rename or move an attribute, change only the right. To add, drop or reshape what is saved, or
change what it means, also add to `migrations`.
"""

from typing import NamedTuple


class Saved(NamedTuple):
    path: str  # of attributes, from the state
    fields: str = ""  # of a record; `saved=attribute` where the two differ
    grows: bool = False  # its length is not fixed, though it is no slab's column


def _lists(name: str, path: str) -> dict[str, Saved]:
    """Linked lists, or a slab."""
    return {f"{name}.steps": Saved(f"{path}.steps"), f"{name}.ends": Saved(f"{path}.ends")}


def _table(name: str, path: str) -> dict[str, Saved]:
    return {
        f"{name}.entries": Saved(f"{path}.entries", "key value", grows=True),
        f"{name}.size": Saved(f"{path}.size"),
    }


def _id_index(name: str, path: str) -> dict[str, Saved]:
    return {
        **_lists(f"{name}.slab", f"{path}.slab"),
        **_table(f"{name}.table", f"{path}.table"),
        f"{name}.rows": Saved(f"{path}.rows", "key identity deleted held_in"),
    }


def _packed(name: str, path: str, fields: str = "") -> dict[str, Saved]:
    return {
        f"{name}.spans": Saved(f"{path}.spans", "start length"),
        f"{name}.entries": Saved(f"{path}.entries", fields, grows=True),
        **_each(name, path, "top count"),
    }


def _wishes(name: str, path: str) -> dict[str, Saved]:
    return _id_index(f"{name}.ids", f"{path}.ids") | _each(name, path, "times owners")


def _each(name: str, path: str, fields: str) -> dict[str, Saved]:
    """Plain arrays and numbers of one struct, as `saved` or `saved=attribute`."""
    return {f"{name}.{saved}": Saved(f"{path}.{own}") for saved, own in names_in(fields).items()}


def names_in(fields: str) -> dict[str, str]:
    return {each.partition("=")[0]: each.rpartition("=")[2] for each in fields.split()}


_CHOICE = "weights second_moment lessons"
_INTERACTION = "user seq"
_SNAPSHOT = "rows source logits users seq count head user"
_HISTORY = """received_at received_new_at sent_at sent_new_at posted_at joined_at returned_at
    received_time acted_time received sent posts last_length posts_unanswered posts_since_linking
    received_since_acting moments"""
_VERTEX = "key since joined_at acted_at received_at last_row earned spent sort attributes"

ARRAYS = {
    "expired": Saved("expired"),
    "hogs": Saved("hogs"),
    "statuses": Saved("statuses"),
    **_each("clock", "clock", "seq time is_set link_time link_times"),
    **_each("clock", "clock", "support dissent dissenter rival furthest"),
    # The store
    **_lists("users.slab", "users.slab"),
    **_table("users.table", "users.table"),
    **_lists("users.bystanders", "users.bystanders"),
    **_each("users", "users", "keys is_bystander"),
    **_lists("vocabulary.slab", "vocabulary.slab"),
    **_table("vocabulary.table", "vocabulary.table"),
    "vocabulary.rows": Saved("vocabulary.rows", "key tokens posts"),
    **_each("vocabulary", "vocabulary", "spellings coined"),
    **_each("languages", "vocabulary.languages", "of_user posts usual"),
    **_lists("tokens.slab", "tokens.slab"),
    **_lists("tokens.by_author", "tokens.by_author"),
    "tokens.chunks": Saved("tokens.chunks", "words topics author first size swept"),
    **_each("tokens", "tokens", "lengths total posts"),
    **_lists("tokens.counts.cliques", "tokens.counts.cliques"),
    **_each("tokens.counts", "tokens.counts", "totals by_word by_user by_clique clique_of"),
    **_id_index("posts.ids", "posts.ids"),
    **_lists("posts.by_author", "posts.by_author"),
    "posts.rows": Saved("posts.rows", "time author version delivery chunk tokens coined"),
    "posts.coined": Saved("posts.coined"),
    **_id_index("links.ids", "links.ids"),
    **_lists("links.by_source", "links.by_source"),
    **_lists("links.by_tie", "links.by_tie"),
    **_lists("links.by_post", "links.by_post"),
    "links.rows": Saved("links.rows", "source tie post kind"),
    "links.expired_kinds": Saved("links.expired_kinds"),
    # The graph
    **_lists("ties.slab", "ties.slab"),
    **_table("ties.table", "ties.table"),
    **_lists("ties.outgoing", "ties.outgoing"),
    **_lists("ties.incoming", "ties.incoming"),
    "ties.rows": Saved("ties.rows", "source target kinds seq time links pair"),
    "ties.targets": Saved("ties.targets", _INTERACTION),
    "ties.sources": Saved("ties.sources", _INTERACTION),
    **_lists("cliques.members", "cliques.members"),
    **_each("cliques", "cliques", "parents pivot credit counted_at"),
    # The dormant tier
    **_lists("dormant.slab", "users.dormant.slab"),
    **_table("dormant.table", "users.dormant.table"),
    "dormant.rows": Saved("users.dormant.rows", _VERTEX),
    **_each("dormant", "users.dormant", "of_row row_of"),
    **_packed("dormant.names", "users.dormant.names"),
    **_packed("dormant.outgoing", "ties.dormant.outgoing", "vertex summary"),
    **_packed("dormant.incoming", "ties.dormant.incoming", "vertex"),
    **_packed("dormant.links", "ties.dormant.links", "vertex key identity kind"),
    "dormant.summaries": Saved("ties.dormant.summaries", "kinds expired_kinds links ids", True),
    **_table("dormant.summary_of", "ties.dormant.summary_of"),
    **_table("dormant.source_of", "ties.dormant.source_of"),
    "dormant.erased": Saved("erased"),
    # The topic model
    **_each("model", "model", "awaits_seeds fresh_tokens refit_due refits"),
    **_each("model.priors", "model.priors", "alpha base beta base_alpha base_beta tilts pins"),
    **_each("model.profiles", "model.profiles", "topics latest words weights made_from centre"),
    **_each("model.regression", "model.regression", "bias eta_mean tau_mean eta tau_offsets"),
    **_lists("model.regression.slab", "model.regression.slab"),
    **_lists("model.regression.by_source", "model.regression.by_source"),
    **_lists("model.regression.by_target", "model.regression.by_target"),
    "model.regression.pairs": Saved("model.regression.pairs", "source target tie lexical"),
    "model.random": Saved("model.sampler.random.state"),
    **_each("model.schedule", "model.schedule", "round cursor rolled rolled_count"),
    # Features and retrieval
    **_each("activity", "features.activity", "counts counted_at timeline"),
    "activity.histories": Saved("features.activity.histories", _HISTORY),
    "activity.strengths": Saved("features.activity.strengths", "counted_at short long"),
    "standing.accounts": Saved("features.standing.accounts", "earned spent"),
    **_each("keywords", "features.keywords", "words weights"),
    **_each("post_outcomes", "features.post_outcomes", "biases posts odds"),
    "post_outcomes.signs": Saved("features.post_outcomes.signs", "weights uses"),
    "post_outcomes.pending": Saved("features.post_outcomes.pending", "seq author size signs"),
    **_each("embedding", "features.embedding", "directions mean marks"),
    "indexes.by_word": Saved("indexes.by_word", _INTERACTION),
    "indexes.led_to": Saved("indexes.led_to", _INTERACTION),
    "indexes.by_topic": Saved("indexes.by_topic", _INTERACTION),
    "indexes.by_attribute": Saved("indexes.by_attribute", _INTERACTION),
    "indexes.popular": Saved("indexes.popular"),
    # The policy
    **_id_index("blocks.ids", "policy.blocks.ids"),
    **_table("blocks.pairs", "policy.blocks.pairs"),
    "blocks.ends": Saved("policy.blocks.ends"),
    "blocks.entries": Saved("policy.blocks.entries", "time blocker sort"),
    **_id_index("blocks.blockers", "policy.blocks.blockers"),
    **_lists("blocks.of_users", "policy.blocks.of_users"),
    **_lists("blocks.of_lists", "policy.blocks.of_lists"),
    **_wishes("wishes.erasures", "policy.erasures"),
    **_wishes("wishes.consents", "policy.consents"),
    **_wishes("wishes.dismissals", "policy.dismissals"),
    **_table("wishes.reasons", "policy.reasons"),
    **_table("users.guards", "policy.flags"),
    "users.marks": Saved("policy.marks"),
    **_each("sorts", "policy.sorts", "of_user links totals acted used items changed"),
    "attributes.values": Saved("policy.attributes.values"),
    # The ranker
    **_each("network", "ranker.network", "weights biases tallies draft_tallies"),
    **_each("draft_new", "ranker.network.draft_new", _CHOICE),
    **_each("draft_all", "ranker.network.draft_all", _CHOICE),
    **_each("tail", "ranker.network.tail", _CHOICE),
    **_each("next_actor", "ranker.next_actor", _CHOICE),
    **_each("periods", "ranker.periods", "time links began_at is_apart are_coarse"),
    **_each("periods", "ranker.periods", "sources ended repeats repeats_at_once"),
    "snapshots.kept": Saved("ranker.snapshots.kept", _SNAPSHOT, grows=True),
    **_each("snapshots", "ranker.snapshots", "place_of taken owed of_strangers strangers"),
    "replay.examples": Saved("ranker.replay.examples", "rows source offsets head outcome", True),
    **_each("replay", "ranker.replay", "count means variances random=random.state"),
    **_each("trainer", "ranker.trainer", "parameters first_moment second_moment"),
    **_each("trainer", "ranker.trainer", "paid seen owed steps"),
    **_each("drift", "ranker.drift", "readings count loss links alarms"),
    # Publishing
    **_each("published", "publisher.published", "lists at expiries popular advantages life"),
    **_each("priority", "publisher.priority", "watched count is_watched log_total lost usual_rank"),
    **_each("priority", "publisher.priority", "weights means second_moment"),
    "exposure.allowed": Saved("publisher.exposure.allowed"),
    **_lists("queues.members", "publisher.queues.members"),
    **_each("queues", "publisher.queues", "queue_of invalidated to_search searching unsearched"),
}

# One JSON object. Beside it are saved "format", the "settings", and the features' "labels".
DIRECTORY = names_in(
    "kinds attributes names handles tombstones sent_popular sent_topics topics_sent_at resend"
)

# Not state: these follow from the settings, or are tuning that a later release may change.
NOT_SAVED = {
    *("budgets", "dormant_bytes", "spare_ids", "ties.dormant.is_short"),
    *(f"ties.dormant.{name}.wanted" for name in ("outgoing", "incoming", "links")),
    "users.dormant.names.wanted",
    *("policy.follows", "policy.sorts.predicted", "policy.sorts.suggested", "ties.mutual_kinds"),
    *("policy.attributes.exposures", "publisher.exposure.readers", "publisher.exposure.share"),
    *("publisher.is_long", "publisher.matched", "publisher.published.has_rules"),
    *("ranker.learns", "features.post_outcomes.learns"),
    *(
        f"ranker.{model}.{name}"
        for model in ("next_actor", "network.draft_new", "network.draft_all", "network.tail")
        for name in ("first_lessons", "rate")
    ),
    "ties.modelled_kinds",
    "tokens.counts.topics",
    *(f"vocabulary.languages.{name}" for name in ("table.entries", "table.size", "lists")),
    *(f"model.priors.{name}" for name in ("clique_strength", "post_alpha", "is_tilted")),
    "model.profiles.rescaled",
    *(f"model.regression.{name}" for name in ("relational", "lexical", "max_margin")),
    *(f"model.regression.{name}" for name in ("link_weight", "spread")),
    *(f"model.sampler.{name}" for name in ("track_count", "refresh", "most_pairs")),
    *(f"model.given.{name}" for name in ("keys", "topics")),
    *(f"ranker.network.{name}" for name in ("predicted", "excluded", "gains")),
    "publisher.published.list_size",
}
