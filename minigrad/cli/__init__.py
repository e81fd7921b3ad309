"""The `minigrad` command."""

from __future__ import annotations

import argparse
import io
import os
import sys
import webbrowser
from collections.abc import Sequence
from pathlib import Path

import minigrad as mg

PICTURE = "a .svg, .png, .pdf, .dot or .html file"


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. A fault in the input gets one line."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal has ∂ and ²
    words = sys.argv[1:] if argv is None else argv
    if words and words[0] == "explain":  # a space keeps "-log(p)" from looking like an option
        words = [f" {w}" if w[:1] == "-" and w[:2] != "--" and w != "-h" else w for w in words]
    arguments = parser().parse_args(words)
    try:
        arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (OSError, ValueError, LookupError, ImportError, RuntimeError) as error:
        path = getattr(error, "filename", None)
        message = f"{path}: {error.strerror}." if isinstance(error, OSError) and path else error
        print("minigrad:", *str(message).splitlines(), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="minigrad", description=mg.__doc__)
    top.add_argument("--version", action="version", version=f"minigrad {mg.__version__}")
    top.set_defaults(run=lambda _: top.print_help())
    commands = top.add_subparsers(title="commands")

    def command(name: str, run: object, summary: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        sub.set_defaults(run=run)
        return sub

    add = command("demo", run_demo, "learn a text, write some more, and draw the gradients")
    add.add_argument("text_file", nargs="?", type=Path, help="by default, Python's own manual")
    add.add_argument("--out", type=Path, default="minigrad-demo", metavar="DIR", help="%(default)s")
    add.add_argument("--encoding", default="utf-8-sig", help="that of the file, if not UTF-8")
    add.add_argument("--no-open", action="store_true", help="do not open the page in a browser")

    add = command("explain", run_explain, "show the chain rule at work on an expression")
    add.add_argument("expression", help='such as "tanh(w*x + b)"')
    add.add_argument("values", nargs="*", metavar="NAME=NUMBER", help="such as w=0.5 x=2 b=1")
    add.add_argument("--out", type=Path, metavar="FILE", help=f"{PICTURE} for the graph, or .txt")

    add = command("draw", run_draw, "draw the layers of a saved model")
    add.add_argument("model", type=Path, help="a .keras file")
    add.add_argument("--out", type=Path, metavar="FILE", help=f"{PICTURE}; by default MODEL.svg")
    return top


def run_demo(arguments: argparse.Namespace) -> None:
    from . import demo

    page = demo.run(arguments.text_file, arguments.out, arguments.encoding)
    if not arguments.no_open and demo.on_a_desktop():
        webbrowser.open(page.resolve().as_uri())


def run_explain(arguments: argparse.Namespace) -> None:
    from minigrad.drawing import draw, explain

    from .expression import evaluate

    values: dict[str, float] = {}
    for word in arguments.values:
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
    result = evaluate(arguments.expression, values)
    text = explain(result)
    if arguments.out and arguments.out.suffix.lower() == ".txt":
        arguments.out.write_text(f"{text}\n", encoding="utf-8")
    elif arguments.out:
        draw(result).save(arguments.out)
    print(text)


def run_draw(arguments: argparse.Namespace) -> None:
    from minigrad.drawing import draw
    from minigrad.models import load_model

    model = load_model(arguments.model, compile=False)
    print(draw(model).save(arguments.out or arguments.model.with_suffix(".svg")))
