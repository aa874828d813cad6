"""Function words, as the tokeniser cuts them."""

import functools

import regex
import stopwordsiso

from streamlda.text.segmentation import normalised

_ENGLISH = """
about above after again against ago all almost also although always am among an and another any
anyone anything are aren around as at be because been before being below between both but by can
cannot could couldn did didn do does doesn doing don done dont down during each either else even
ever every few for from further get gets getting go goes going got had hadn has hasn have haven
having he her here hers herself him himself his how however if im in into is isn it its itself just
let like ll many may me might more most much must my myself neither no nor not now of off oh ok on
once one only onto or other others our ours ourselves out over own per quite rather re really same
shall she should shouldn since so some someone something still such than that the their theirs them
themselves then there these they this those though through thus to too under until up upon us ve
very via was wasn we well were weren what when where whether which while who whom whose why will
with within without won would wouldn yeah yes yet you your yours yourself yourselves
arent cant couldnt didnt doesnt hasnt havent hes isnt ive shes shouldnt thats theres theyre wasnt
werent whats wont wouldnt youll youre youve
anybody everybody everyone everything nobody nothing somebody gonna gotta wanna yea yep
"""

_CHINESE = """
的 地 得 了 着 过 是 在 有 和 与 及 或 而 但 也 都 就 还 又 才 很 太 更 最 不 没 没有 别 要 会 能
可以 把 被 给 让 对 从 向 到 为 以 于 跟 比 用 我 你 您 他 她 它 我们 你们 他们 她们 自己 这 那
这个 那个 这些 那些 这样 那样 这么 那么 这种 这是 哪 谁 什么 怎么 为什么 一 个 一个 一些 一下 些
之 其 所 者 等 吗 呢 吧 啊 呀 哦 嘛 啦 么 哈 因为 所以 如果 但是 可是 而且 还是 就是 不是 只是 只
已 已经 再 却 上 下 中 里 后 时 来 去 说 多 好
不能 不会 不要 不用 不过 不如 不管 可能 能够 应该 需要 必须 现在 时候 以后 以前 之后 之前 然后 后来
还有 还要 还会 也是 都是 真是 真的 只要 只有 只能 就要 就会 有些 有的 有点 有人 一样 一点 一直 一定
一起 一种 一次 一切 所有 任何 每个 很多 许多 非常 比较 这里 那里 哪里 哪个 这次 怎样 怎么样 如何
如此 多少 是不是 有没有 是否 或者 虽然 然而 因此 于是 其实 当然 并且 以及 甚至 即使 无论 为了 由于
对于 关于 通过 根据 除了 其他 其中 另外 别人 大家 人家 咱们 它们 正在 起来 出来 的话 而已 之一
并 且 则 即 将 该 此 各 每 某 及其 由 因 如 若 使 令 当 至 往 按 般 挺 咱 俺 啥 咋 嗯 哎 唉 呵
"""

STOP_WORDS = (_ENGLISH + _CHINESE).split()

# Those of Stopwords ISO, whose English and Chinese lists take too much. A language's place here is
# saved, so add to the end. Where two tie, the earlier wins, so the most written come first.
LANGUAGES = """
es pt ja ar fr de id ru tr ko it hi th nl pl fa vi tl ms sv ur uk ca el he cs fi da no ro hu bn bg
hr sk sl lt lv et mr gu sw ha yo zu so st af eu gl ga br hy ku eo la
""".split()  # noqa: SIM905

# Its lists also hold these, which a topic could well be about.
_SUBJECTS = """
acuerdo embargo empleo estado estados pais trabajo valor verdad
apoio conselho grupo obra povo sistema trabalho verdade viagem área
état droite force parole gott mann mensch menschen ordnung recht rechte
anni casa città consiglio governo lavoro ministro mondo paese stato uomo vita
вода война город деньги дом дорога душа жена женщина жизнь земля книга мать машина мир мира москва
народ отец работа ребенок россия русский свет сила советский страна улица घर
"""
_ONE_WORD = regex.compile(r"[\p{L}\p{M}\u200c]+")


@functools.cache
def scannable() -> list[bytes]:
    """Our own list, and then each of LANGUAGES, as segmented text."""
    subjects, lists = set(_SUBJECTS.split()), [" ".join(STOP_WORDS)]
    for language in LANGUAGES:
        words = filter(_ONE_WORD.fullmatch, stopwordsiso.stopwords(language) - subjects)
        lists.append(normalised(" ".join(sorted(words))).lower())
    return [words.encode() for words in lists]
