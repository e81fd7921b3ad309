"""A document as one web page. Browsers set its MathML themselves, with no script or network."""

from __future__ import annotations

import base64
from collections.abc import Iterable
from html import escape

from .blocks import Block, Equations, Figure, Heading, Math, Matrix, Paragraph, Piece, Table
from .tokens import Token, tokens

SHORT = 20  # characters in a formula that is never broken inside a sentence

_STYLE = """
body { max-width: 62rem; margin: 0 auto; padding: 0 1rem 2rem; background: #fff; color: #1f2933;
  font: 16px/1.6 "DejaVu Sans", Verdana, Helvetica, Arial, sans-serif }
h1 { font-size: 1.5em } h2 { font-size: 1.15em; margin-top: 1.6em }
math { font-family: "Latin Modern Math", "STIX Two Math", "Cambria Math", "DejaVu Serif", math;
  margin-block: 0.15em; font-size: 1.12em }
mfrac { math-style: normal }
.line { margin: 0.4em 0; padding-left: 2em; text-indent: -1em }
.line math { text-indent: 0 }
.line, .table, p { overflow: auto hidden }
table { border-collapse: collapse }
th, td { padding: 0.2em 0.7em; text-align: left; vertical-align: top; white-space: nowrap }
th { border-bottom: 1px solid #1f2933 } tbody tr:nth-child(even) { background: #f5f7f9 }
mtable.matrix { border-inline: 1.5px solid; border-radius: 0.6em }
mtd { text-align: right; padding: 0.15em 0.45em }
img { display: block; max-width: 100%; margin: 1em auto }
"""


def _token(token: Token) -> str:
    kind, text, above, below = token
    if kind == "fraction":
        body = f"<mfrac>{''.join(map(_row, text.split('/')))}</mfrac>"
    elif kind == "space":
        body = '<mspace width="0.3em"></mspace>'
    elif kind == "number" and "e" in text:
        digits, power = text.replace("−", "-").split("e")
        power = _row(str(int(power)))
        body = f"<mrow><mn>{digits}</mn><mo>×</mo><msup><mn>10</mn>{power}</msup></mrow>"
    elif kind == "sign" and text not in "∂∞…½":
        body = f'<mo stretchy="false">{escape(text)}</mo>'
    else:
        tag = "mn" if kind == "number" else "mi"
        body = f"<{tag}>{escape(text)}</{tag}>"
    if not (above or below):
        return body
    tag = "msubsup" if above and below else "msup" if above else "msub"
    return f"<{tag}>{body}{''.join(_row(x) for x in (below, above) if x)}</{tag}>"


def _runs(text: str) -> list[str]:
    """The MathML of a formula, cut before each sign at which a line may break."""
    runs, before = [""], None
    for token in tokens(text):
        joins = before is not None and (before.kind != "sign" or before.text in ")]")
        if token.kind == "sign" and token.text in "=+−·" and not (token.above or token.below):
            form = "infix" if joins else "prefix"
            if joins:
                runs.append("")
            runs[-1] += f'<mo form="{form}">{token.text}</mo>'
        else:
            runs[-1] += _token(token)
        before = token
    return runs


def _row(text: str) -> str:
    return f"<mrow>{''.join(_runs(text))}</mrow>"


def formula(text: str) -> str:
    """A formula as MathML. A browser never breaks a <math>, so a long formula has several.

    >>> formula("x₁")
    '<math><msub><mi>x</mi><mrow><mn>1</mn></mrow></msub></math>'
    """
    return "<wbr>".join(f"<math>{run}</math>" for run in _runs(text) if run)


def _piece(piece: Piece) -> str:
    if not isinstance(piece, Matrix):
        if isinstance(piece, Math) and len(piece) <= SHORT:
            return f"<math>{_row(piece)}</math>"
        return formula(piece) if isinstance(piece, Math) else escape(piece)
    rows = ["".join(f"<mtd>{_row(x)}</mtd>" for x in row) for row in piece.rows]
    table = f'<mtable class="matrix"><mtr>{"</mtr><mtr>".join(rows)}</mtr></mtable>'
    return f"<math>{_row(piece.name)}<mo>=</mo>{table}</math>"


def _table(table: Table) -> str:
    def cell(text: str) -> str:
        lines = (f"<math>{_row(line)}</math>" for line in text.split("\n") if line)
        return f"<td>{'<br>'.join(lines)}</td>"

    heads = "".join(f"<th>{escape(head)}</th>" for head in table.heads)
    rows = "".join(f"<tr>{''.join(map(cell, row))}</tr>\n" for row in table.rows)
    title = table.title and f"<h2>{escape(table.title)}</h2>"
    return (
        f'{title}<div class="table"><table>'
        f"<thead><tr>{heads}</tr></thead>\n<tbody>{rows}</tbody></table></div>"
    )


def fragment(blocks: Iterable[Block]) -> str:
    """The HTML of some blocks, to go inside a page."""
    parts = []
    for block in blocks:
        match block:
            case Heading(text, level):
                parts.append(f"<h{level}>{escape(text)}</h{level}>")
            case Paragraph(pieces):
                parts.append(f"<p>{''.join(map(_piece, pieces))}</p>")
            case Equations(lines):
                parts += [f'<div class="line">{formula(line)}</div>' for line in lines]
            case Table():
                parts.append(_table(block))
            case Figure(picture, description):
                source = base64.b64encode(picture.svg().encode()).decode()
                parts.append(
                    f'<img alt="{escape(description)}" src="data:image/svg+xml;base64,{source}">'
                )
    return "\n".join(parts)


def page(title: str, body: str, style: str = "") -> str:
    """A whole page around the HTML `body`."""
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(title)}</title>\n<style>{_STYLE}{style}</style>\n{body}\n</html>\n"
    )
