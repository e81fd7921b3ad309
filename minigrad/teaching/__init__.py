"""Tools for a course, which read the same graph as the pictures do.

Read in this order:

    exercises/   set a hand calculation, work it out, and mark an answer
    diagnosis/   say why a model does not learn
    playground/  train a model live, in a web page
"""
