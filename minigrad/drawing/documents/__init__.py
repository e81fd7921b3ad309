"""Text, formulas and tables, as Markdown, LaTeX or HTML with MathML. Read in this order.

1. blocks.py: what a document is made of. A formula is plain text, such as `∂L/∂w = δ · x₁`.
2. tokens.py: cuts such a formula into numbers, words, signs, scripts and fractions.
3. markdown.py, latex.py and web.py: one format each.
4. document.py: chooses the format, and writes the files.
"""
