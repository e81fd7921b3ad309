"""Networks drawn neuron by neuron. Read in this order.

1. diagram.py: units and wires, and how they are drawn. layout.py finds their places.
2. example.py runs a model on one example, and dense.py draws its Dense layers.
   rules.py writes out the arithmetic of each neuron.
3. classic.py: the perceptron and its kin, and McCulloch-Pitts nets.
4. feedback.py: Maxnet, the Hopfield network and the Boltzmann machine.
"""
