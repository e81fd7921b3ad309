"""A document as LaTeX, in plain ASCII and with only the packages that every installation has."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Iterable

from .blocks import Block, Equations, Figure, Heading, Math, Matrix, Paragraph, Piece, Table
from .tokens import Token, tokens

WIDE = 95  # characters in a table's row, beyond which the pages are turned on their side
MOST_COLUMNS = 64  # of a matrix

_GREEK = "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma "
_GREEK += "tau upsilon varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
_OTHERS = "partial cdot times neq leq geq infty to leftarrow otimes ldots langle rangle nabla pm "
_OTHERS += "approx ell surd backslash sim"
_COMMANDS = zip(
    "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ∂·×≠≤≥∞→←⊗…⟨⟩∇±≈ℓ√\\~",
    f"{_GREEK} {_OTHERS}".split(),
    strict=True,
)
# The characters that are set as mathematics wherever they stand.
_SIGNS = {sign: rf"\{command} " for sign, command in _COMMANDS}
_SIGNS |= {"−": "-", "½": r"\tfrac12 ", "′": r"{}^\prime ", "<": "<", ">": ">", "|": "|"}
_SIGNS |= {"{": r"\{", "}": r"\}", "‖": r"\|", "@": r"\mathbin{@}"}
_TEXT = {sign: f"\\{sign}" for sign in "#$%&_"} | {sign: f"{{{sign}}}" for sign in "-[]*"}
_TEXT |= {"^": r"\^{}", "`": r"\`{}", '"': r"\texttt{\char34}", "–": "--", "—": "---"}
_TEXT |= {"‘": "`", "’": "'", "“": "``", "”": "''", "ß": r"\ss{}", "ı": r"\i{}"}
_TEXT |= {"ø": r"\o{}", "Ø": r"\O{}", "ł": r"\l{}", "Ł": r"\L{}", "æ": r"\ae{}", "Æ": r"\AE{}"}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)

_PREAMBLE = r"""\documentclass[11pt]{article}
\usepackage[a4paper,margin=2cm%s]{geometry}
\usepackage{amsmath,array,graphicx,longtable}
\setcounter{MaxMatrixCols}{%d}
\setlength{\parindent}{0pt}
\setlength{\parskip}{6pt}
\setlength{\lineskip}{5pt}
\setlength{\lineskiplimit}{3pt}
\newcommand{\step}[1]{{\leftskip=3em\noindent\hspace*{-2em}$\displaystyle #1$\par}}
\newcommand{\drawing}[1]{\IfFileExists{#1}{\sbox0{\includegraphics[scale=.65]{#1}}%%
  \ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi
  \ifdim\ht0>.9\textheight\sbox0{\resizebox{!}{.9\textheight}{\usebox0}}\fi
  \medskip\centerline{\usebox0}}{[#1 is missing.]}}
\medmuskip=4mu
\begin{document}
\raggedright
"""


def _character(c: str) -> str:
    """One character of text. One that pdflatex has no shape for is given by its code."""
    if c in _SIGNS and c != "@":
        return rf"\ensuremath{{{_SIGNS[c]}}}"
    if c in _TEXT or (c.isascii() and c.isprintable()):
        return _TEXT.get(c, c)
    kind, plain = unicodedata.decomposition(c), unicodedata.normalize("NFKD", c)
    if kind.startswith(("<super>", "<sub>")):
        return rf"\text{kind[1 : kind.index('>')]}script{{{escape(plain)}}}"
    if len(plain) == 2 and plain[0].isascii() and plain[1] in _ACCENTS:
        return rf"\{_ACCENTS[plain[1]]}{{{plain[0]}}}"
    return " " if c.isspace() else f"{{[U+{ord(c):04X}]}}"


def escape(text: str) -> str:
    return "".join(map(_character, unicodedata.normalize("NFC", text)))


def _token(token: Token) -> str:
    kind, text, above, below = token
    if kind == "fraction":
        body = r"\frac{{{}}}{{{}}}".format(*map(formula, text.split("/")))
    elif kind == "space":
        body = r"\ "
    elif text in _SIGNS:
        body = _SIGNS[text]
    elif text == ",":
        body = r",\allowbreak "
    elif kind == "number" and "e" in text:
        digits, power = text.replace("−", "-").split("e")
        body = rf"{{{digits}\times10^{{{int(power)}}}}}"
    elif kind == "number" or (len(text) == 1 and text.isascii() and text not in "#$%&_^`\"'"):
        body = text if text.isprintable() else ""
    else:
        body = rf"\text{{{escape(text)}}}"
    scripts = [f"{mark}{{{formula(x)}}}" for mark, x in (("^", above), ("_", below)) if x]
    return f"{{{body}}}{''.join(scripts)}" if scripts else body


def formula(text: str) -> str:
    r"""A formula, for LaTeX's mathematics mode.

    >>> formula("∂L/∂w = 2 · x₁")
    '\\frac{\\partial L}{\\partial w}=2\\cdot {x}_{1}'
    """
    return "".join(map(_token, tokens(text)))


def _piece(piece: Piece) -> str:
    if isinstance(piece, Matrix):
        if len(piece.rows[0]) > MOST_COLUMNS:
            listed = "; ".join(", ".join(row) for row in piece.rows)
            return _piece(Math(f"{piece.name} = ({listed})"))
        rows = r" \\ ".join(" & ".join(map(formula, row)) for row in piece.rows)
        return rf"\mbox{{${formula(piece.name)} = \begin{{pmatrix}} {rows} \end{{pmatrix}}$}}"
    return rf"$\displaystyle {formula(piece)}$" if isinstance(piece, Math) else escape(piece)


def _widths(table: Table) -> list[int]:
    """The room that each column asks for, in characters. A longer cell is wrapped."""
    columns = zip(table.heads, *table.lines(), strict=True)
    return [min(max(map(len, column)), 45) + 3 for column in columns]


def _table(table: Table) -> str:
    widths = _widths(table)
    whole = max(sum(widths), WIDE)
    columns = "".join(
        rf">{{\raggedright\arraybackslash}}p{{\dimexpr{width / whole:.4f}\linewidth-6pt}}"
        for width in widths
    )
    heads = " & ".join(rf"\textbf{{{escape(head)}}}" for head in table.heads)
    cells = [[x and f"${formula(x)}$" for x in row] for row in table.lines()]
    rows = [" & ".join(row) + r" \\" for row in cells]
    return "\n".join(
        [
            table.title and rf"\subsection*{{{escape(table.title)}}}",
            r"{\small\setlength{\tabcolsep}{3pt}\renewcommand{\arraystretch}{1.35}\def\frac#1#2{#1/#2}",
            rf"\begin{{longtable}}[l]{{{columns}}}",
            rf"{heads} \\ \hline\endhead",
            *rows,
            r"\end{longtable}}",
        ]
    )


def latex(blocks: Iterable[Block], file_of: Callable[[Figure], str]) -> str:
    """A whole file for pdflatex. `file_of` gives the name of a figure's PDF."""
    parts: list[str] = []
    turned = False
    for block in blocks:
        match block:
            case Heading(text, level):
                if level == 1 and parts:
                    parts.append(r"\clearpage")
                parts.append(rf"\{'sub' * (level - 1)}section*{{{escape(text)}}}")
            case Paragraph(pieces):
                parts.append("".join(map(_piece, pieces)))
            case Equations(lines):
                parts.append("\n".join(rf"\step{{{formula(line)}}}" for line in lines))
            case Table():
                parts.append(_table(block))
                turned = turned or sum(_widths(block)) > WIDE
            case Figure():
                parts.append(rf"\drawing{{{file_of(block)}}}")
    start = _PREAMBLE % (",landscape" if turned else "", MOST_COLUMNS)
    return start + "\n\n".join(parts) + "\n\\end{document}\n"
