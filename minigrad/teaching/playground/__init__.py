"""`playground`: a page in which a model trains, live. Read in this order.

1. page.py: the function itself, and the page that it returns.
2. data.py: the examples, as the page keeps them.
3. learner.py: a model's own train and test steps, compiled to WebAssembly.
4. answers.py: reading a model's output as classes or as values.
5. probes.py: functions of Tensors that look inside a model. They are compiled too.
6. writing.py: the program by which a language model writes.
7. views.py: which of those suit a model and its data.

The scripts that call these programs, and draw their results, are in drawing/pages/playing/.
"""

from .page import Playground, playground

__all__ = ["Playground", "playground"]
