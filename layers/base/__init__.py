"""What every layer stands on. Each file imports only those that are listed after it.

1. layer.py: the Layer, and what happens when it is called.
2. weights.py: making weights, and finding those of the layers inside a layer.
3. shapes.py: finding the shape of a layer's output, by running it on zeros.
4. options.py: the kinds of setting that several layers have, such as a regularizer.
5. tensors.py: converting inputs, and handing masks on.
6. checks.py: checks on arguments and inputs, with errors that say how to mend them.

repeated.py builds on these. It compiles a layer that prepares batch after batch of data.
"""
