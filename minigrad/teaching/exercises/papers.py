"""Many variants of one exercise, and their key."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from minigrad.drawing.documents import document
from minigrad.drawing.documents.blocks import Block, Heading, prose
from minigrad.drawing.worked.solution import listed, working

from .sheet import KINDS, Exercise, exercise

MOST_COPIES = 1000
MOST_REPEATS = 100  # seeds in a row that give a question again, before the search is given up


def variants(kind: Any, copies: int, seed: int, **options: Any) -> list[Exercise]:
    """Different exercises, from `seed` upward. A seed that repeats a question is passed over."""
    if not 1 <= copies <= MOST_COPIES:
        raise ValueError(f"The number of copies is from 1 to {MOST_COPIES:,}, but got {copies}.")
    found: dict[str, Exercise] = {}
    repeats = 0
    while len(found) < copies:
        made = exercise(kind, seed, **options)
        repeats = 0 if found.setdefault(made.question, made) is made else repeats + 1
        if repeats > MOST_REPEATS:
            raise ValueError(
                f"Only {len(found)} different question(s) were found, and not {copies}. "
                "Leave more variables without a value, or ask for fewer copies."
            )
        seed += 1
    return list(found.values())


def write_papers(
    kind: Any,
    copies: int,
    folder: str | os.PathLike[str],
    suffix: str = ".tex",
    seed: int = 1,
    **options: Any,
) -> list[Path]:
    """Write different papers with no solutions, and one key. Returns their paths, the key's last.

    Args:
        kind: As for `mg.exercise`.
        copies: The number of papers.
        folder: Where they go.
        suffix: ".tex", ".md" or ".html".
        seed: That of the first paper. The key gives each paper's seed; the papers do not.
        **options: As for `mg.exercise`.

    >>> [path.name for path in write_papers("som", 2, "exam", ".md")]
    ['som-01.md', 'som-02.md', 'som-key.md']
    """
    stem = kind if isinstance(kind, str) and kind in KINDS else "exercise"
    document.check_suffix(key_path := Path(folder, f"{stem}-key{suffix}"))
    paths: list[Path] = []
    key: list[Block] = []
    for number, made in enumerate(variants(kind, copies, seed, **options), 1):
        problem, steps = made.problem, made.problem.sheet.steps
        problem.title += f": paper {number}"
        name = f"{stem}-{number:0{max(len(str(copies)), 2)}}{suffix}"
        paths.append(made.save(Path(folder, name), solution=False))
        key += [Heading(problem.title, 1), prose(f"Its seed is {made.seed}. Given:")]
        key += [listed(problem.sheet.givens), Heading("Answers"), listed(steps), *working(steps)]
    return [*paths, document.save("Key", key, key_path)]
