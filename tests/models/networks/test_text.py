import re
import tracemalloc
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from minigrad.models.networks.text import join, split

from minigrad import models

WORDS = {
    "tamil": ["நான்", "தமிழ்", "படிக்கிறேன்"],
    "bengali": ["আমি", "বাংলায়", "গান", "গাই"],
    "arabic": ["كَتَبَ", "الوَلَدُ"],
    "persian": ["می\u200cخواهم", "بروم"],
    "sinhala": ["ශ්\u200dරී", "ලංකා"],
    "thai": ["ฉันกินข้าว", "ที่บ้าน"],
    "korean": ["나는", "학생이다"],
    "decomposed": ["e\u0301te\u0301", "l'e\u0301le\u0300ve", "n’a"],
    "emoji": ["👩\u200d👩\u200d👧", "👋🏾", "🇯🇵", "❤\ufe0f", "7\ufe0f\u20e3"],
}
TEXTS = [
    *(" ".join(words) for words in WORDS.values()),
    "我喜欢猫。你呢？「好」",
    "वह घर गया। फिर सो गया।",
    "The boys' \"well-known\" (3.14) trick: 'tis ok!👍🏽🇫🇷🇩🇪",
    "Quoi\u202f? Non !",
]


@pytest.mark.parametrize("words", WORDS.values(), ids=WORDS)
def test_a_word_is_one_token(words):
    assert models.LanguageModel.for_text(" ".join(words), True, units=1).vocabulary == sorted(words)


@pytest.mark.parametrize("words", [False, True])
@pytest.mark.parametrize("text", TEXTS)
def test_text_comes_back(text, words):
    model = models.LanguageModel.for_text(text, words, units=1)
    assert model.decode(model.encode(text)) == model.sample(text, length=0) == text


@settings(max_examples=300)
@given(st.text() | st.text("ab .,-'。\n\u0301\u200d\u200b\xa0👋🏾🇯"))
def test_any_text_comes_back_but_for_runs_of_spaces(text):
    assert join(split(text, True), True) == re.sub("[ \t\n\r\f\v]+", " ", text.strip())


@pytest.mark.parametrize("words", [False, True])
@pytest.mark.parametrize(("learned", "asked"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_both_spellings_of_an_accent_are_known(learned, asked, words, tmp_path):
    text, other = (unicodedata.normalize(form, "Việt señor 한글") for form in (learned, asked))
    models.LanguageModel.for_text(text, words, units=1).save(tmp_path / "m.keras")
    model = models.load_model(tmp_path / "m.keras")
    assert model.decode(model.encode(other)) == text != other


def test_a_vocabulary_that_lists_marks_alone_gets_words_cut_at_them():
    text = "நான் தமிழ் (co-op) 👋🏾"
    pieces = re.findall(r"\w+|\S", text)
    model = models.LanguageModel(sorted(set(pieces)), words=True, units=1)
    assert [model.vocabulary[i - 1] for i in model.encode(text)] == pieces


def test_hidden_ids_are_not_decoded():
    with pytest.raises(ValueError, match="masked"):
        models.LanguageModel("ab", units=1).decode(np.ma.masked_equal([1, 2], 2))


@pytest.mark.parametrize("cell", ["rnn", "gru", "simplified_gru", "lstm"])
def test_a_long_text_is_scored_in_parts_with_the_same_result(cell):
    tokens = [str(i) for i in range(6000)]
    model = models.LanguageModel(tokens, units=4, embedding_dim=3, cell=cell, depth=2)
    random = np.random.default_rng(0)
    model.set_weights([random.normal(0, 0.5, w.shape) for w in model.weights])
    ids = random.integers(1, 6001, 130)
    p = model(np.append(0, ids[:-1])[None]).numpy()[0, np.arange(130), ids]
    got = model.log_probability([tokens[i - 1] for i in ids])
    assert got == pytest.approx(np.log(p.astype(float)).sum(), abs=1e-3)


def test_memory_does_not_grow_with_tokens_times_vocabulary():
    tokens = [str(i) for i in range(8000)]
    model, translator = models.LanguageModel(tokens, units=4), models.EncoderDecoder(3, 2000, 4)
    tracemalloc.start()
    model.log_probability(tokens[:700])
    translator.decode([[1, 2]] * 4000, max_length=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 15e6  # either whole table of probabilities would take over 22e6
