import json
import random

from click.testing import CliRunner

from streamlda.cli import streamlda
from streamlda.evaluation.drafts import carried_texts
from streamlda.events import Link, Post


def test_a_post_carries_the_links_that_name_it_or_follow_it():
    events = [
        Post("a", "tea", id="p", time=1),
        Link("a", "x", time=1),
        Link("a", "y", time=1),
        Link("b", "x", time=1),
        Link("a", "z", time=1),
        Post("a", "cake", time=2),
        Link("a", "v", post="p", time=2),
        Link("a", "w", time=3),
        Link("a", "u", post="learned already", time=3),
    ]
    assert carried_texts(events) == {1: "tea", 2: "tea", 6: "tea"}


def test_a_draft_helps_where_only_it_tells_the_target(tmp_path):
    """Each expert has a subject, and is asked about it by anyone, once."""
    rng, events = random.Random(0), []
    for time in range(1500):
        expert, asker = rng.randrange(50), rng.choice([f"old{rng.randrange(200)}", f"new{time}"])
        subject = f"subject{expert}a subject{expert}b"
        author = f"expert{expert}" if time < 300 or time % 3 == 0 else asker
        events.append({"type": "post", "author": author, "text": subject, "time": time})
        if author == asker:
            events.append(
                {"type": "link", "source": asker, "target": f"expert{expert}", "time": time}
            )
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, events)))
    arguments = ["evaluate", tmp_path / "a.jsonl", "--json", tmp_path / "r.json", "--topics", 4]
    out = CliRunner().invoke(streamlda, list(map(str, arguments)), catch_exceptions=False).stdout
    drafts = json.loads((tmp_path / "r.json").read_text())["drafts"]
    assert set(drafts) == {"known sources", "newcomers"}
    for group in drafts.values():
        assert group["with_text"]["value"] > 2 * group["without_text"]["value"]
        assert f"{group['lift']['value']:.2f}" in out
