"""The loaders and the lookup layers against results recorded from Keras on TensorFlow.

    inputs.py         the files that the cases read
    cases.py          short scripts that run on either library
    models.py         models whose files cross between the two
    record.py         runs all that on Keras, and writes recorded.json and models.zip
    test_results.py   runs it on minigrad, and compares

To record again, install keras, tensorflow and pillow, and run from the top of the checkout:

    python -m tests.preprocessing.with_tensorflow.record
"""
