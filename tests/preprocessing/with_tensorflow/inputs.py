"""Small files in the formats of the real ones. The same numbers come out on every run."""

import io
import pickle
import tarfile

import numpy as np
from PIL import Image

TEXTS = [
    "The cat sat on the mat.",
    "The dog, the DOG! It's 10% off-colour",
    "",
    "  tabs\tand\nlines\x0bend\x85here\xa0now  ",
    "École ÉCOLE naïve 猫 🙂 “cat”",
    "cat",
]


def write_texts(root):
    for i in range(11):
        folder = root / ("neg", "pos", "pos/deep", "pos-2", ".hidden")[i % 5]
        folder.mkdir(parents=True, exist_ok=True)
        text = f"review {i}\r\n{TEXTS[i % len(TEXTS)]}"
        (folder / f"{i}.{'TXT' if i == 1 else 'txt'}").write_bytes(text.encode())
    for stray in ("loose.txt", "neg/.DS_Store", "pos/notes.md"):
        (root / stray).write_bytes(b"stray")
    return str(root)


def write_images(root):
    """Colour, grey, palette, transparent and deep images of many sizes, and some other files."""
    state = np.random.RandomState(0)

    def noise(*shape):
        return Image.fromarray(state.randint(0, 256, shape, np.uint8))

    palette = Image.fromarray(state.randint(0, 4, (6, 9), np.uint8)).convert("P")
    palette.putpalette(bytes(state.randint(0, 256, 12, np.uint8)))
    for name in ("cats/more", "dogs"):
        (root / name).mkdir(parents=True)
    noise(9, 14, 3).save(root / "cats/colour.png")
    noise(2, 3).save(root / "cats/grey.PNG")
    noise(13, 5, 4).save(root / "cats/more/clear.png")
    noise(5, 5, 2).save(root / "cats/more/grey and clear.png")
    palette.save(root / "dogs/palette.png", transparency=1)
    palette.save(root / "dogs/film.gif", save_all=True, append_images=[palette.rotate(90)])
    noise(3, 4, 3).save(root / "dogs/plain.bmp")
    Image.fromarray(state.randint(0, 2**16, (4, 7), np.uint16)).save(root / "dogs/deep.png")
    Image.fromarray(state.rand(5, 6) < 0.5).save(root / "dogs/bits.png")
    Image.new("RGB", (16, 8), (128, 128, 128)).save(root / "dogs/photo.JPG")
    for stray in (".DS_Store", "cats/.DS_Store", "dogs/Thumbs.db"):
        (root / stray).write_bytes(b"stray")
    return str(root)


def downloads():
    """By name, the content of a small stand-in for each data set's file."""
    state = np.random.RandomState(0)

    def texts(count):
        rows = [state.randint(1, 20, state.randint(1, 8)).tolist() for _ in range(count)]
        return np.array(rows, object)

    def npz(**arrays):
        np.savez(file := io.BytesIO(), **arrays)
        return file.getvalue()

    def cifar(folder, sizes, **classes):
        with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz", compresslevel=1) as archive:
            for name, size in sizes.items():
                batch = {
                    key.encode(): state.randint(0, n, size).tolist() for key, n in classes.items()
                }
                batch[b"data"] = state.randint(0, 256, (size, 3072), np.uint8)
                member = tarfile.TarInfo(f"{folder}/{name}")
                member.size = len(content := pickle.dumps(batch, 3))
                archive.addfile(member, io.BytesIO(content))
        return file.getvalue()

    y_train, y_test, topics = (
        state.randint(0, 2, 9),
        state.randint(0, 2, 7),
        state.randint(0, 46, 12),
    )
    return {
        "imdb.npz": npz(x_train=texts(9), y_train=y_train, x_test=texts(7), y_test=y_test),
        "reuters.npz": npz(x=texts(12), y=topics),
        "boston_housing.npz": npz(x=state.rand(7, 2), y=state.rand(7)),
        "california_housing.npz": npz(
            x=np.float32(state.rand(610, 2)), y=np.float32(state.rand(610))
        ),
        "cifar-100-python.tar.gz": cifar(
            "cifar-100-python", {"train": 3, "test": 2}, fine_labels=100, coarse_labels=20
        ),
    }
