"""The arguments of each command, and what it does with them."""

from __future__ import annotations

import argparse
import webbrowser
from pathlib import Path

import minigrad as mg
from minigrad.teaching.exercises import KINDS, write_papers
from minigrad.teaching.exercises.expression import evaluate

from . import course, demo, play

PICTURE = "a .svg, .png, .pdf, .dot or .html file"
TEXTS = ".txt, .md or .tex for the tables"


def parser() -> argparse.ArgumentParser:
    """The parser of the command line. The `run` of its result is the command's function."""
    top = argparse.ArgumentParser(prog="minigrad", description=mg.__doc__)
    top.add_argument("--version", action="version", version=f"minigrad {mg.__version__}")
    top.set_defaults(run=lambda _: top.print_help())
    commands = top.add_subparsers(title="commands")

    def command(name: str, run: object, summary: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        sub.set_defaults(run=run)
        return sub

    add = command("demo", _demo, "learn a text, write some more, and draw the gradients")
    add.add_argument("text_file", nargs="?", type=Path, help="by default, Python's own manual")
    add.add_argument("--out", type=Path, default="minigrad-demo", metavar="DIR", help="%(default)s")
    add.add_argument("--encoding", default="utf-8-sig", help="that of the file, if not UTF-8")
    add.add_argument("--no-open", action="store_true", help="do not open the page in a browser")

    add = command("play", _play, "write a page in which a network trains while you watch")
    add.add_argument("task", choices=(*play.MADE_UP, "text"))
    add.add_argument(
        "text_file", nargs="?", type=Path, help="for text; by default, Python's own manual"
    )
    add.add_argument("--out", type=Path, metavar="FILE", help="by default minigrad-TASK.html")
    add.add_argument("--encoding", help="that of the file, if not UTF-8")
    add.add_argument("--no-open", action="store_true", help="do not open the page in a browser")

    add = command("explain", _explain, "show the chain rule at work on an expression")
    add.add_argument("expression", help='such as "tanh(w*x + b)"')
    add.add_argument("values", nargs="*", metavar="NAME=NUMBER", help="such as w=0.5 x=2 b=1")
    add.add_argument(
        "--out", type=Path, metavar="FILE", help=f"{PICTURE} for the graph; or {TEXTS}"
    )

    add = command("exercise", _exercise, "write papers for a hand calculation, and their key")
    source = add.add_mutually_exclusive_group(required=True)
    source.add_argument("kind", nargs="?", help=f'{", ".join(KINDS)}, or such as "tanh(w*x + b)"')
    source.add_argument("--model", type=Path, metavar="FILE", help="a small saved model instead")
    add.add_argument("values", nargs="*", metavar="NAME=NUMBER", help="variables to keep fixed")
    add.add_argument("--copies", type=int, default=1, metavar="N", help="different papers")
    add.add_argument("--seed", type=int, default=1, help="that of the first paper; by default 1")
    add.add_argument(
        "--format", choices=("tex", "md", "html"), default="tex", help="by default tex"
    )
    add.add_argument("--out", type=Path, default="exercises", metavar="DIR", help="%(default)s")

    add = command("course", _course, "write the lessons as notebooks, with slides and exercises")
    add.add_argument("folder", type=Path, metavar="DIR", help="where they go")
    add.add_argument("--only", type=int, nargs="+", metavar="N", help="just these lessons")
    add.add_argument("--overwrite", action="store_true", help="replace files that you changed, too")
    add.add_argument("--install", metavar="URL", help="where the notebooks install minigrad from")

    add = command("draw", _draw, "draw the layers of a saved model")
    add.add_argument("model", type=Path, help="a .keras file")
    add.add_argument("--out", type=Path, metavar="FILE", help=f"{PICTURE}; by default MODEL.svg")
    return top


def _demo(arguments: argparse.Namespace) -> None:
    _open(demo.run(arguments.text_file, arguments.out, arguments.encoding), arguments)


def _play(arguments: argparse.Namespace) -> None:
    task, file, encoding = arguments.task, arguments.text_file, arguments.encoding
    if task != "text" and (file or encoding):
        raise ValueError(f"play {task} makes its own data. Only play text reads a file.")
    if task == "text":
        page = play.text(demo.read(file, encoding or "utf-8-sig") if file else demo.python_manual())
    else:
        page = play.MADE_UP[task]()
    print(path := page.save(arguments.out or f"minigrad-{task}.html"))
    _open(path, arguments)


def _open(page: Path, arguments: argparse.Namespace) -> None:
    if not arguments.no_open and demo.on_a_desktop():
        webbrowser.open(page.resolve().as_uri())


def _values(words: list[str]) -> dict[str, float]:
    values: dict[str, float] = {}
    for word in words:
        name, _, number = word.partition("=")
        if name in values:
            raise ValueError(f"{name} was given two values.")
        try:
            values[name] = float(number)
        except ValueError:
            raise ValueError(
                f"Expected NAME=NUMBER, as in w=0.5, but got {word!r:.60}. "
                "An expression with spaces goes in quotes."
            ) from None
    return values


def _explain(arguments: argparse.Namespace) -> None:
    result = evaluate(arguments.expression, _values(arguments.values))
    text = mg.explain(result)
    if arguments.out and arguments.out.suffix.lower() in (".txt", ".md", ".tex"):
        text.save(arguments.out)
    elif arguments.out:
        mg.draw(result).save(arguments.out)
    print(text)


def _exercise(arguments: argparse.Namespace) -> None:
    *papers, key = write_papers(
        mg.models.load_model(arguments.model) if arguments.model else arguments.kind,
        arguments.copies,
        arguments.out,
        f".{arguments.format}",
        arguments.seed,
        values=_values(arguments.values) or None,
    )
    print(*papers, key, sep="\n")


def _course(arguments: argparse.Namespace) -> None:
    course.run(arguments.folder, arguments.only, arguments.overwrite, arguments.install)


def _draw(arguments: argparse.Namespace) -> None:
    model = mg.models.load_model(arguments.model, compile=False)
    print(mg.draw(model).save(arguments.out or arguments.model.with_suffix(".svg")))
