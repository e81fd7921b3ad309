"""`diagnose`: why a model does not learn, read from its graph and from a few trial steps.

Read in this order:

    checkup.py    the whole of it: take rows, measure, and judge
    patient.py    running a model on some rows, and leaving it as it was
    survey.py     each layer's activations and gradients
    units.py      dead, saturated and identical units
    memory.py     what the steps back in time do to a gradient
    signals.py    findings about units, inputs and the flow of gradients
    guessing.py   the loss of a guess, and whether the model beats it
    suiting.py    whether the loss suits the output and the targets
    rates.py      trial steps, and findings about the learning rate
    report.py     the table and the findings, as text
    picture.py    and as a picture
"""

from .checkup import diagnose as diagnose
from .report import Finding as Finding
from .report import LayerFigures as LayerFigures
from .report import Report as Report
