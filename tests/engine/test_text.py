"""From text to words."""

import pytest
from engine.acts import delete, learned, post
from engine.twin import audit, word_counts

from streamlda import Engine
from streamlda.text.segmentation import normalised, segmented
from streamlda.text.vocabulary import MAX_POST_TOKENS

CASES = {
    "The QUICK fox, and the quick-witted dog's 3 tails!": "quick fox quick witted dog tails",
    "Don’t say “python3” or #Rust in 2024…": "say python3 rust",
    "see https://a.example/x?y=zz, www.b.example @bob @al@c.example. Awww.nice": "see awww nice",
    "CAFÉ cafe\u0301 naïve Straße ＡＢＣ ﬁne co\u00adop": "café café naïve straße abc fine coop",
    "我们今天去北京吃火锅，真好吃！": "今天 北京 吃火锅 真 好吃",
    "@王小明：用Python写代码http://t.example/a很快": "python 写 代码 很快",
    "开心[哈哈][bm抓狂] [patch]": "开心 patch",
    "東京でラーメンを食べる": "東京 ラーメン 食べる",
    "@annさん昨日は寿司を食べました。@bo映画が好き": "昨日 寿司 食べる 映画 好き",
    "@annกาแฟอร่อย น้ำ": "กาแฟ อร่อย น้ำ",
    "@Tom小明 火锅": "火锅",
    "C++, c# or F#? i+j 2++ bug#": "c++ c# f# bug",
    "#climate_change __init__ a_ 1_000": "climate_change init",
    "کتاب\u200cخانه کتابخانه 👩\u200d🔬": "کتاب\u200cخانه کتاب\u200cخانه",
    "İstanbul istanbul ㅋㅋ Acme™ ¯\\_(ツ)_/¯ don´t 1️⃣": "istanbul istanbul ㅋㅋ acme",
    "சுதந்திரப்போராட்டம்": "சுதந்திரப்போராட்டம்",
    "ฉันชอบกินข้าว": "ฉัน ชอบ กิน ข้าว",
    "Привет, МИР": "привет мир",
    "Καλημέρα κόσμε": "καλημέρα κόσμε",
    "مرحبا، بالعالم": "مرحبا بالعالم",
    "नमस्ते दुनिया।": "नमस्ते दुनिया",
    "안녕하세요 세계": "안녕하세요 세계",
    "great👍🏽news❤️ half\ud83demoji nul\0byte": "great news half emoji nul byte",
    "salt &amp; pepper &lt;caf&eacute;&gt; &#x66;ox&#39;s R&D;": "salt pepper café fox",
    "see HTTP://A.EXAMPLE/path ftp://b.example": "see",
    "المدرسةِ المدرسة المـــدرسة": "المدرسة المدرسة المدرسة",
    'שָׁלוֹם שלום צה"ל צה״ל "ספר"': "שלום שלום צה״ל צה״ל ספר",
    "м'ясо м’ясо мʼясо 'яблуко'": "мʼясо мʼясо мʼясо яблуко",
    "yep, everyone is gonna dance": "dance",
    "": "",
}


@pytest.mark.parametrize("text", CASES, ids=range(len(CASES)))
def test_words_in_many_scripts(text):
    found = word_counts(learned(post("ann", text)))
    assert sorted(found.elements()) == sorted(CASES[text].split())


def test_stop_words_can_be_kept():
    assert set(word_counts(learned(post("ann", "the 的"), keep_stop_words=True))) == {"the", "的"}


FUNCTION_WORDS = {
    "El perro de mi vecino no come con los gatos": "perro vecino come gatos",
    "Eu não sei se você gosta de futebol": "gosta futebol",
    "Die Katze war nicht auf dem Sofa": "katze sofa",
    "यह फ़िल्म बहुत अच्छी है और गाने भी": "फ़िल्म अच्छी गाने",
    "Это война, и она уже здесь": "война",
    "People die in a war": "people die war",
    "die hard war movie": "die hard war movie",
    "war war war die die": "war war war die die",
}


@pytest.mark.parametrize("text", FUNCTION_WORDS, ids=range(len(FUNCTION_WORDS)))
def test_a_post_loses_the_function_words_of_its_own_language(text):
    found = word_counts(learned(post("ann", text)))
    assert sorted(found.elements()) == sorted(normalised(FUNCTION_WORDS[text]).split())


def test_a_short_post_is_in_its_authors_language_or_else_the_streams():
    german, english = "Die Katze ist nicht auf dem Sofa", "The cat is not on the sofa"
    engine = learned(post("uwe", german), post("ute", german), post("ann", english))
    for author, kept in ("uwe", 0), ("stranger", 0), ("ann", 1):
        engine.learn_one(post(author, "war"))
        assert word_counts(engine)["war"] == kept


@pytest.mark.parametrize(("keep", "left"), [(False, {"cat"}), (True, {"the", "cat"})])
def test_more_stop_words_can_be_given(keep, left, tmp_path):
    given = {"RT", "Café", "a", "two words"}
    learned(stop_words=given, keep_stop_words=keep).save(tmp_path / "saved")
    engine = Engine.load(tmp_path / "saved", stop_words=sorted(given, reverse=True))
    engine.learn_one(post("ann", "rt the CAFÉ cat"))
    assert set(word_counts(engine)) == left


def test_a_very_long_japanese_run_is_read():
    assert word_counts(learned(post("ann", "猫が走る" * 10_000)))["猫"] > 2000


def test_long_words_stay_distinct_and_long_posts_are_cut():
    engine = learned(post("ann", f"{'é' * 50}a {'é' * 50}b"), post("bo", "word " * 100_000))
    assert engine.stats().held["words"] == 3
    assert engine.stats().held["tokens"] == 2 + MAX_POST_TOKENS


@pytest.mark.parametrize("text", ["@" * 60_000, "a" + "\u0316\u0301" * 30_000], ids=["at", "marks"])
def test_piles_of_signs_are_dropped(text):
    assert len(segmented(text)) <= 1


def test_a_step_full_of_new_words_has_room():
    texts = [" ".join(chr(0x400 + n) + chr(0x400 + m) for m in range(96)) for n in range(96)]
    audit(learned(*(post("ann", text) for text in [*texts, "\ufdfa" * 2000, "é " * 5000])))


def test_the_id_of_a_word_that_has_left_is_reused():
    engine = learned(post("ann", "apple", "p"))
    apple = engine._state.vocabulary.find("apple")
    engine.learn_many([delete("p"), post("bo", "banana")])
    assert engine._state.vocabulary.spelling(apple) == "banana"
