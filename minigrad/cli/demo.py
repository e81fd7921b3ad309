"""`minigrad demo`: an LSTM learns a text, writes some of its own, and draws its gradients."""

from __future__ import annotations

import os
import sys
import unicodedata
from pathlib import Path

import numpy as np

import minigrad as mg

from . import play

SHORTEST, LONGEST = 100, 2_000_000  # characters; what follows is not read
MAX_TOKENS = 1000  # rarer characters count as one
STEPS, BATCH = 32, 24
WORK = 10**11  # weights times characters trained on, so that any text takes about as long
SHOWN = 8  # steps in the picture


def run(text_file: Path | None, out: Path, encoding: str = "utf-8-sig") -> Path:
    """Write the model, its pictures and a playground into `out`. Returns the stepper's path."""
    text = python_manual() if text_file is None else read(text_file, encoding)
    out.mkdir(parents=True, exist_ok=True)
    mg.random.seed(0)
    model = mg.models.LanguageModel.for_text(
        text, max_tokens=MAX_TOKENS, units=96, embedding_dim=24, name="demo"
    )
    print(
        f"Training an LSTM of {model.count_params():,} weights on {len(text):,} characters of "
        f"{text_file or 'the Python manual'}."
    )
    train(model, text)

    sample = model.sample(length=400, temperature=0.5)
    print("\nIt writes:\n")
    print("".join(c if c.isprintable() or c == "\n" else " " for c in sample), end="\n\n")

    x, y = model.examples(text.lstrip()[: SHOWN + 1], SHOWN + 1)
    loss = model.compute_loss(x[:, 1:], y[:, 1:])
    picture = mg.draw_bptt(loss, labels=model.decode(x[0, 1:]))
    page = picture.save(out / "bptt.html")
    print(f"Backpropagation through time: {picture.save(out / 'bptt.svg')}")
    print(f"The same, to step through:    {page}")
    try:
        model.save(out / "model.keras")
        print(f"The trained model:            {out / 'model.keras'}")
    except ImportError:
        print("To save the trained model too: pip install h5py")
    try:
        print(f"Three networks train, live:   {play.sequences().save(out / 'sequences.html')}")
    except ImportError:
        print("For a page in which networks train live: pip install llvmlite")
    return page


def train(model: mg.models.LanguageModel, text: str) -> None:
    """A fixed amount of training, on runs of characters from random places in the text."""
    batches = WORK // (model.count_params() * STEPS * BATCH)
    rate = mg.optimizers.schedules.CosineDecay(0.025, batches)
    model.compile(mg.optimizers.Adam(rate, beta_2=0.99), "sparse_categorical_crossentropy")
    rows = batches * BATCH
    x, y = model.examples(text, STEPS, stride=max(1, len(text) // rows))
    chosen = np.resize(mg.random.stream().numpy().permutation(len(x)), rows)
    model.fit(x[chosen], y[chosen], BATCH)


def read(path: Path, encoding: str) -> str:
    """The start of a text file, or an error that says why the demo cannot learn from it."""
    try:
        with path.open(encoding=encoding) as file:
            text = unicodedata.normalize("NFC", file.read(LONGEST))  # é as one character
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise ValueError(
            f"{path} cannot be decoded as {encoding.removesuffix('-sig').upper()} text. "
            "If it is text, name its encoding, as in --encoding utf-16 or --encoding cp1252."
        )
    if (length := len(text.strip())) < SHORTEST:
        fault = f"too short, with {length} characters" if length else "empty"
        raise ValueError(f"{path} is {fault}. A model needs at least {SHORTEST} characters.")
    return text


def python_manual() -> str:
    """The prose of the language reference, which comes with Python for its `help()`."""
    from pydoc_data.topics import topics

    paragraphs = (" ".join(p.split()) for topic in topics.values() for p in topic.split("\n\n"))
    prose = (p for p in paragraphs if len(p) > 80 and p[0].isupper() and p.endswith("."))
    return "\n".join(dict.fromkeys(prose)).replace("*", "")


def on_a_desktop() -> bool:
    """Whether someone sits at this terminal, with a screen on which a page can open."""
    screen = sys.platform in ("win32", "darwin") and "SSH_CONNECTION" not in os.environ
    display = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    return sys.stdout is not None and sys.stdout.isatty() and bool(screen or display)
