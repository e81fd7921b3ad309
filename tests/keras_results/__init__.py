"""minigrad against results recorded from Keras, so that these tests need no Keras.

A case is a short script that runs on either library. Read in this order:

    case.py              what a case is, and how it names a class without choosing a library
    cases/               the cases, a file for each part of the API
    record.py            runs them on Keras, and writes recorded/
    test_results.py      runs them on minigrad, and compares
    test_signatures.py   compares the names, positions and defaults of arguments

After adding or changing a case, install the `peers` extra and run, from the top of the checkout:

    python -m tests.keras_results.record
"""
