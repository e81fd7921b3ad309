"""Five plain Keras scripts on real data, each against the score that it should reach.

    python benchmarks/real_data.py DATA_FOLDER [TASK ...]

The folder holds mnist_5k.npz, tinyshakespeare.txt, sentence_polarity.tsv, ud_ewt_pos.tsv and
sunspots.csv.
"""

import argparse
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

import minigrad as keras
from minigrad import layers


def digits(folder: Path) -> float:
    with np.load(folder / "mnist_5k.npz") as data:
        x, y = data["x"][..., None], data["y"]
    model = keras.Sequential(
        [
            keras.Input((28, 28, 1)),
            layers.Rescaling(1 / 255),
            layers.Conv2D(32, 3, activation="relu"),
            layers.MaxPooling2D(),
            layers.Conv2D(64, 3, activation="relu"),
            layers.MaxPooling2D(),
            layers.Flatten(),
            layers.Dropout(0.5),
            layers.Dense(10, activation="softmax"),
        ]
    )
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    model.fit(x[:4000], y[:4000], epochs=5, verbose=0)
    return 100 * model.evaluate(x[4000:], y[4000:], verbose=0)[1]


def shakespeare(folder: Path) -> float:
    text = (folder / "tinyshakespeare.txt").read_text(encoding="utf-8")
    alphabet, ids = np.unique(list(text), return_inverse=True)
    end = (len(ids) - 1) // 50 * 50
    x, y = ids[:end].reshape(-1, 50), ids[1 : end + 1].reshape(-1, 50)
    model = keras.Sequential(
        [
            layers.Embedding(len(alphabet), 32),
            layers.LSTM(128, return_sequences=True),
            layers.Dense(len(alphabet), activation="softmax"),
        ]
    )
    model.compile(keras.optimizers.Adam(0.005), "sparse_categorical_crossentropy")
    history = model.fit(x, y, epochs=2, validation_split=0.1, verbose=0)
    return history.history["val_loss"][-1]


def read_table(path: Path) -> list[list[str]]:
    return [line.split("\t") for line in path.read_text(encoding="utf-8").split("\n")[1:] if line]


def encode(sentences: Iterable[list[str]], known: list[str], length: int) -> np.ndarray:
    """Words as ids: 0 is padding, and 1 any word that is not known."""
    ids = {word: i + 2 for i, word in enumerate(known)}
    rows = [[ids.get(word, 1) for word in sentence] for sentence in sentences]
    return keras.utils.pad_sequences(rows, length, padding="post")


def repeated_words(sentences: Iterable[list[str]]) -> list[str]:
    counts = Counter(word for sentence in sentences for word in sentence)
    return [word for word, count in counts.items() if count > 1]


def sentiment(folder: Path) -> float:
    rows = read_table(folder / "sentence_polarity.tsv")
    sentences, y = [text.split() for _, text in rows], np.array([int(label) for label, _ in rows])
    known = repeated_words(sentences[:9000])
    x = encode(sentences, known, 40)
    model = keras.Sequential(
        [
            layers.Embedding(len(known) + 2, 32, mask_zero=True),
            layers.GRU(32),
            layers.Dense(1, activation="sigmoid"),
        ]
    )
    model.compile("adam", "binary_crossentropy", metrics=["accuracy"])
    stop = keras.callbacks.EarlyStopping(patience=1, restore_best_weights=True)
    model.fit(x[:9000], y[:9000], epochs=10, validation_split=0.1, callbacks=[stop], verbose=0)
    return 100 * model.evaluate(x[9000:], y[9000:], verbose=0)[1]


def tagging(folder: Path) -> float:
    words: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    tags: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for split, sentence, word, tag, _ in read_table(folder / "ud_ewt_pos.tsv"):
        words[split][sentence].append(word.lower())
        tags[split][sentence].append(tag)
    known, names = repeated_words(words["dev"].values()), repeated_words(tags["dev"].values())
    length = max(len(sentence) for split in words.values() for sentence in split.values())
    x = {split: encode(words[split].values(), known, length) for split in words}
    y = {split: encode(tags[split].values(), names, length) for split in tags}
    model = keras.Sequential(
        [
            layers.Embedding(len(known) + 2, 32, mask_zero=True),
            layers.Bidirectional(layers.LSTM(32, return_sequences=True)),
            layers.Dense(len(names) + 2, activation="softmax"),
        ]
    )
    optimizer = keras.optimizers.Adam(0.01)
    model.compile(optimizer, "sparse_categorical_crossentropy", metrics=["accuracy"])
    model.fit(x["dev"], y["dev"], epochs=5, verbose=0)
    return 100 * model.evaluate(x["test"], y["test"], verbose=0)[1]  # padding is not counted


def sunspots(folder: Path) -> float:
    counts = np.loadtxt(folder / "sunspots.csv", delimiter=",", skiprows=1)[:, 1]
    windows = np.lib.stride_tricks.sliding_window_view(counts / 100, 13)
    x, y = windows[:, :12, None], windows[:, 12]
    model = keras.Sequential([keras.Input((12, 1)), layers.SimpleRNN(16), layers.Dense(1)])
    model.compile("adam", "mse", metrics=[keras.metrics.RootMeanSquaredError()])
    model.fit(x[:-57], y[:-57], batch_size=16, epochs=100, verbose=0)
    return 100 * model.evaluate(x[-57:], y[-57:], verbose=0)[1]


TASKS = {
    "digits": (digits, "accuracy %", "over", 94),
    "shakespeare": (shakespeare, "validation loss", "under", 1.95),
    "sentiment": (sentiment, "accuracy %", "over", 72),
    "tagging": (tagging, "accuracy %", "over", 80),
    "sunspots": (sunspots, "RMSE", "under", 26),
}


def main() -> int:
    parser = argparse.ArgumentParser(description="Train on real data, and check the scores.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("tasks", nargs="*", help=f"any of {', '.join(TASKS)}; by default all")
    arguments = parser.parse_args()
    if unknown := set(arguments.tasks) - set(TASKS):
        parser.error(f"there is no task {unknown.pop()!r}")
    missed = 0
    for name in arguments.tasks or TASKS:
        task, measure, side, target = TASKS[name]
        keras.utils.set_random_seed(0)
        start = time.perf_counter()
        score = task(arguments.folder)
        reached = score > target if side == "over" else score < target
        missed += not reached
        verdict = f"{'reached' if reached else 'MISSED'}: {side} {target}"
        seconds = time.perf_counter() - start
        print(f"{name:<12} {measure:<16} {score:6.2f}  ({verdict})  {seconds:.1f} s", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
