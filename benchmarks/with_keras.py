"""A workload in the Keras API, which serves both Keras and minigrad."""

from workloads import Workload


def build(keras, workload: Workload, **options):
    layers = keras.layers
    tokens = workload.layers[0][0] == "embedding"
    stack = [keras.Input(workload.shape, dtype="int32" if tokens else "float32")]
    for (kind, *sizes), shape in zip(workload.layers, workload.shapes(), strict=False):
        if kind == "dense":
            stack.append(layers.Dense(sizes[0], "relu"))
        elif kind == "conv":
            stack += [layers.Conv2D(*sizes, activation="relu"), layers.MaxPooling2D()]
        elif kind == "block":
            x = keras.Input(shape)
            y = layers.MultiHeadAttention(sizes[0], shape[1] // sizes[0])(x, x)
            y = layers.LayerNormalization()(x + y)
            z = layers.Dense(shape[1])(layers.Dense(2 * shape[1], "relu")(y))
            stack.append(keras.Model(x, layers.LayerNormalization()(y + z)))
        else:
            name = {
                "rnn": "SimpleRNN",
                "gru": "GRU",
                "lstm": "LSTM",
                "average": "GlobalAveragePooling1D",
            }
            stack.append(getattr(layers, name.get(kind, kind.title()))(*sizes))
    model = keras.Sequential([*stack, layers.Dense(workload.classes)])
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile("adam", loss, **options)
    return model


class Contender:
    def __init__(self, keras, workload: Workload, **options):
        self.model, self.batch = build(keras, workload, **options), workload.batch

    def fit(self, x, y):
        self.model.fit(x, y, batch_size=self.batch, verbose=0)

    def evaluate(self, x, y):
        return self.model.evaluate(x, y, batch_size=self.batch, verbose=0)

    def predict(self, x):
        return self.model.predict(x, batch_size=self.batch, verbose=0)
