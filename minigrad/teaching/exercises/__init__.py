"""Hand calculations: set, worked out and marked. Read in this order.

1. problem.py: a question and the steps that answer it.
2. numbers.py: tidy numbers from a seed, drawn again until nothing is ambiguous.
3. gradients.py: the question "run this graph forward and backward".
4. networks.py and classical.py: the eight kinds.
5. own.py: a lecturer's own model or formula, which expression.py reads.
6. typed.py, slips.py and marking.py: reading a student's numbers, and judging them.
7. page.py: the web page that marks itself.
8. sheet.py: the `Exercise`, which holds all this together. papers.py writes many, and a key.

Every formula is read off the real layers and rules as they run; see drawing/worked/.
"""

from .marking import Mark as Mark
from .marking import Marks as Marks
from .papers import write_papers as write_papers
from .sheet import KINDS as KINDS
from .sheet import Exercise as Exercise
from .sheet import exercise as exercise
