"""The peak memory of training a three-block CNN on 224 by 224 images, beside PyTorch. It is in MB.

python benchmarks/memory.py                       four networks, at batch 32
python benchmarks/memory.py --batch 8 eager       a smaller batch, and chosen columns
"""

import argparse

import numpy as np
import timing

FILTERS, SIDE, CLASSES, STEPS = (32, 64, 128), 224, 10, 2
RUNNERS = ["pytorch", "compiled", "eager"]
BLOCKS = {  # the convolutions in a block, and whether each is normalised
    "One convolution": (1, False),
    "One, with batch normalisation": (1, True),
    "Two convolutions": (2, False),
    "Two, with batch normalisation": (2, True),
}


def with_minigrad(x, y, batch: int, convolutions: int, normalised: bool, compiled: bool) -> None:
    import minigrad as mg
    from minigrad import layers

    model = mg.Sequential([mg.Input(x.shape[1:])])
    for filters in FILTERS:
        for _ in range(convolutions):
            model.add(layers.Conv2D(filters, 3, padding="same"))
            if normalised:
                model.add(layers.BatchNormalization())
            model.add(layers.ReLU())
        model.add(layers.MaxPooling2D())
    model.add(layers.GlobalAveragePooling2D())
    model.add(layers.Dense(CLASSES, "softmax"))
    model.compile("adam", "sparse_categorical_crossentropy", jit_compile=compiled)
    model.fit(x, y, batch_size=batch, verbose=0)


def with_torch(x, y, batch: int, convolutions: int, normalised: bool) -> None:
    import torch
    from torch import nn

    model, channels = nn.Sequential(), x.shape[-1]
    for filters in FILTERS:
        for _ in range(convolutions):
            model.append(nn.Conv2d(channels, channels := filters, 3, padding=1))
            if normalised:
                model.append(nn.BatchNorm2d(filters))
            model.append(nn.ReLU())
        model.append(nn.MaxPool2d(2))
    model.extend([nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, CLASSES)])
    optimizer = torch.optim.Adam(model.parameters())
    x, y = torch.from_numpy(x).permute(0, 3, 1, 2), torch.from_numpy(y)
    for images, labels in zip(x.split(batch), y.split(batch), strict=True):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(images), labels).backward()
        optimizer.step()


def peak(runner: str, block: str, batch: int) -> float:
    rng = np.random.default_rng(0)
    x = rng.random((STEPS * batch, SIDE, SIDE, 3), dtype=np.float32)
    y = rng.integers(CLASSES, size=len(x))
    if runner == "pytorch":
        with_torch(x, y, batch, *BLOCKS[block])
    else:
        with_minigrad(x, y, batch, *BLOCKS[block], compiled=runner == "compiled")
    return timing.peak_megabytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("runners", nargs="*", default=RUNNERS, help=", ".join(RUNNERS))
    parser.add_argument("--batch", type=int, default=32)
    options = parser.parse_args()
    if unknown := set(options.runners) - set(RUNNERS):
        parser.error(f"there is no column called {', '.join(sorted(unknown))}")
    timing.header("Each block", *options.runners)
    for block in BLOCKS:
        peaks = [timing.elsewhere(peak, runner, block, options.batch) for runner in options.runners]
        timing.row(block, *[f"{megabytes:,.0f}" for megabytes in peaks])


if __name__ == "__main__":
    main()
