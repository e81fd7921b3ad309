"""The `minigrad` command. Read in this order.

1. `main`, below: runs a command, and turns an error into one line.
2. commands.py: the arguments of `demo`, `play`, `explain`, `exercise`, `course` and `draw`.
3. demo.py: the demo.
4. play.py: the ready playgrounds, and digits.py: the data of one of them.
5. course.py: the course's folder, and notebook.py: a lesson, run cell by cell.
"""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Sequence

from .commands import parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. A fault in the input gets one line.

    Args:
        argv: The words after `minigrad`; by default those of the command line.

    >>> main(["explain", "x * x", "x=3"])
    Forward
    ...
    0
    """
    if isinstance(sys.stdout, io.TextIOWrapper):  # a text or a path may be in any script
        sys.stdout.reconfigure(errors="backslashreplace")
    words = sys.argv[1:] if argv is None else argv
    if words and words[0] in ("explain", "exercise"):  # with a space, "-log(p)" is no option
        words = [f" {w}" if w[:1] == "-" and w[:2] != "--" and w != "-h" else w for w in words]
    arguments = parser().parse_args(words)
    try:
        arguments.run(arguments)
        print(end="", flush=True)  # which, unlike `flush`, also works with no standard output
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
