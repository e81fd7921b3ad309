"""From a graph to numbers. A tensor's name is only ever a label here: it changes no number.

Start with walk.py, which runs the backward pass and notes what each edge carries.

For the op graph and `explain`:

1. snapshot.py copies the graph and that pass, keeping summaries.py's few numbers of each array.
2. formula.py writes each op and its rule as mathematics.
3. folding.py chooses which nodes share a box. data.py tells the inputs from the targets.

For backpropagation through time:

1. runs.py sorts the nodes into time steps.
2. loops.py finds the states that pass between the steps.
3. through_time.py adds up the gradients at each step, into the `Flow` of flow.py.
4. step_losses.py finds each step's own loss, and readouts.py its output and target.
5. meetings.py writes out the sum of the gradients that meet at a state.

inside/ opens one step into its gates.

For the other views:

- convolution.py finds the windows, kernels and maps of convolution and pooling, and windowed.py
  holds one such layer's numbers. volumes.py has what each layer of a CNN makes of one image.
- neurons.py finds a dense network's units and weights.

working.py rounds numbers so that they pass a hand check, and notation.py has the course's names.
wiring.py finds how a subclassed model joins its layers. links.py and text.py hold small helpers.
"""
