"""Recurrent layers, their cells and wrappers, and attention."""

from itertools import product

from ..case import Case, data, layers
from .layers import call, randomize

STEPS, MASK, STATE = data.floats(2, 4, 2), data.mask(2, 4), data.floats(2, 3)
STATES = {"SimpleRNN": [STATE], "GRU": [STATE], "LSTM": [STATE, STATE]}
EVERYTHING = {"return_sequences": True, "return_state": True}


def stateful(library, layer, first, second):
    first, second = library.tensor(first), library.tensor(second)
    layer(first)
    randomize(library, layer)
    layer.reset_states()
    outputs = [layer(first), layer(second)]
    layer.reset_states()
    return {"outputs": outputs, "after a reset": layer(second)}


def cases():
    yield from recurrent()
    yield from wrappers()
    yield from attention()


def recurrent():
    for name, states in STATES.items():
        kind = getattr(layers, name)
        yield Case(call, kind(3), STEPS)
        yield Case(call, kind(3, "softsign", use_bias=False, return_state=True), STEPS)
        yield Case(call, kind(3, dropout=0.5, recurrent_dropout=0.5, unroll=True), STEPS)
        penalties = {"kernel_regularizer": "l1", "recurrent_regularizer": "l2"}
        yield Case(call, kind(3, bias_regularizer="l2", **penalties), STEPS)
        for backwards, options in product(
            (False, True), ({}, {"mask": MASK}, {"mask": MASK, "initial_state": states})
        ):
            yield Case(call, kind(3, go_backwards=backwards, **EVERYTHING), STEPS, **options)
        yield Case(call, kind(3), STEPS, initial_state=states)
        yield Case(call, kind(3), STEPS, mask=data.array([[1, 1, 0, 0], [0, 0, 1, 1]], "bool"))
        yield Case(stateful, kind(3, stateful=True), STEPS, STEPS)
        cell = getattr(layers, f"{name}Cell")(3)
        yield Case(call, cell, data.floats(2, 2), states)
        layer = layers.RNN(cell, return_sequences=True, zero_output_for_mask=True)
        yield Case(call, layer, STEPS, mask=MASK)
    for kind in (layers.GRU, layers.LSTM):
        yield Case(call, kind(3, recurrent_activation="hard_sigmoid"), STEPS)
    for use_bias in (True, False):
        layer = layers.GRU(3, reset_after=False, use_bias=use_bias, **EVERYTHING)
        yield Case(call, layer, STEPS, mask=MASK)
    cells = [layers.LSTMCell(3), layers.GRUCell(2)]
    yield Case(call, layers.RNN(cells), STEPS)
    yield Case(call, layers.RNN(layers.StackedRNNCells(cells), return_sequences=True), STEPS)


def wrappers():
    for name, states in STATES.items():
        kind = getattr(layers, name)
        yield Case(call, layers.Bidirectional(kind(2)), STEPS, mask=MASK)
        layer = layers.Bidirectional(kind(3, **EVERYTHING))
        yield Case(call, layer, STEPS, mask=MASK, initial_state=states * 2)
    for merge, options in product(("concat", "sum", "mul", "ave", None), ({}, EVERYTHING)):
        yield Case(call, layers.Bidirectional(layers.SimpleRNN(2, **options), merge), STEPS)
        layer = layers.Bidirectional(layers.GRU(2, use_bias=False, **options), merge)
        yield Case(call, layer, STEPS, mask=MASK)
    backward = layers.GRU(3, go_backwards=True)
    yield Case(call, layers.Bidirectional(layers.SimpleRNN(2), backward_layer=backward), STEPS)
    yield Case(call, layers.TimeDistributed(layers.Dense(3, "tanh")), STEPS)
    yield Case(call, layers.TimeDistributed(layers.Conv1D(2, 2)), data.floats(2, 2, 3, 2))


def attention():
    query, value, key = data.floats(2, 3, 2), data.floats(2, 3, 4), data.floats(2, 3, 2)
    scores = {"return_attention_scores": True}
    for scale, causal in product((False, True), repeat=2):
        layer = layers.Attention(scale)
        yield Case(call, layer, [query, value, key], use_causal_mask=causal, **scores)
        layer = layers.AdditiveAttention(scale)
        yield Case(call, layer, [query, value, key], use_causal_mask=causal, **scores)
    yield Case(call, layers.Attention(dropout=0.5), [query, STEPS])
    yield Case(call, layers.Attention(), [query, STEPS], mask=[None, MASK])
    yield Case(call, layers.Attention(), [query, STEPS], mask=[data.mask(2, 3), MASK])

    heads = layers.MultiHeadAttention
    yield Case(call, heads(2, 3), query, STEPS)
    for options in (
        *({"value_dim": 1}, {"use_bias": False}, {"dropout": 0.5}, {"kernel_regularizer": "l2"}),
        *({"output_shape": (3,)}, {"output_shape": (2, 3)}),
    ):
        yield Case(call, heads(2, 2, **options), query, value, key, **scores)
    masks = [{}, {"attention_mask": data.mask(2, 3, 3)}, {"value_mask": data.mask(2, 3)}]
    for causal, mask in product((False, True), masks):
        yield Case(call, heads(3, 2), query, value, use_causal_mask=causal, **mask, **scores)
