"""Text that is written a token at a time is what the whole model would choose at each step."""

import numpy as np
import pytest

from minigrad import models


def with_random_weights(model):
    """Weights large enough that what is written depends on all that came before it."""
    rng = np.random.default_rng(0)
    model.set_weights([rng.normal(size=w.shape) for w in model.weights])
    return model


def test_each_sample_starts_from_a_blank_state():
    model = with_random_weights(models.LanguageModel("abcdef", units=8, dtype="float64"))
    for prompt in "abcdef":
        ids = [0, *model.encode(prompt)]
        for _ in range(6):
            ids.append(model(np.array([ids])).numpy()[0, -1, 1:].argmax() + 1)
        assert model.sample(prompt, length=6, temperature=0) == model.decode(ids[1:])


def test_an_answer_stays_ended_while_others_in_its_batch_go_on():
    model = with_random_weights(models.EncoderDecoder(6, 4, units=16, dtype="float64"))
    sources, wanted, would_go_on = [[a, b] for a in range(1, 6) for b in range(1, 6)], [], False
    for source in sources:
        ids = [0]
        for _ in range(5):
            ids.append(model([np.array([[*source, 0]]), np.array([ids])]).numpy()[0, -1].argmax())
        end = [*ids, 0].index(0, 1)
        wanted.append(ids[1:end])
        would_go_on |= any(ids[end:])
    assert would_go_on
    assert model.decode(sources, max_length=5) == wanted


@pytest.mark.parametrize("seed", range(4))
def test_sampling_stops_at_the_first_end_token_that_it_draws(seed):
    model = models.LanguageModel(list("abcdefghijklmnopqrstuvwxyz."), units=4)
    whole = model.sample("a.b", 400, seed=seed)
    stop = whole.index(".", 3)
    assert model.sample("a.b", 10**12, seed=seed, end=".") == whole[: stop + 1]
    assert model.sample("a.b", stop - 3, seed=seed, end=".") == whole[:stop]
    with pytest.raises(ValueError, match="one token of its vocabulary, not 'ab'"):
        model.sample(end="ab")
