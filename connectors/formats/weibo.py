"""Weibo's rules, which hold whatever tool saved the posts. A mention gives a name, not an id."""

import re

from streamlda.connectors.formats.cells import Person
from streamlda.connectors.formats.rows import Row

_LETTER = r"[一-龥\w-]"  # \w has the Chinese ones too, but is slower to find them
_MENTION = re.compile(rf"@({_LETTER}{{1,30}})")
_REPLY = re.compile(rf"回复@({_LETTER}{{1,30}})[:：]")
# What the site itself writes for a repost with no comment, and in place of a video's link.
_BARE = "转发微博", "轉發微博", "Repost"
_VIDEO_WORDS = re.compile("的(?:微博|秒拍)视频")
_VIDEO = re.compile(rf"(?<!{_LETTER}){_LETTER}{{1,30}}{_VIDEO_WORDS.pattern}")


def post(row: Row) -> bool:
    """A repost carries on with what earlier reposters said, after `//@`, which is left out."""
    if row.text is None:
        return True
    text, listed, row.mentions = row.text, row.mentions, ()
    if "@" in text:
        text = text.partition("//@")[0]
        if text.startswith("回复") and (addressed := _REPLY.match(text)):
            row.reply, text = row.reply or [Person(None, addressed[1])], text[addressed.end() :]
        parts = _MENTION.split(text)
        # A name may run into the next word, so the crawler's own list is better, if there is one.
        names = parts[1::2] if listed is None else [person.id for person in listed]
        row.mentions = [Person(None, name) for name in names if f"@{name}" in text]
        text = " ".join(parts[::2])
    if "视频" in text and (video := _VIDEO_WORDS.search(text)):
        start = max(video.start() - 31, 0)  # no name begins so early, and looking for one is slow
        text = text[:start] + _VIDEO.sub(" ", text[start:])
    text = text.replace("网页链接", " ").replace("查看图片", " ").strip()
    row.text = "" if text in _BARE else text
    return True
