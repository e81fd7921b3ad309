"""The views that users call. Read in this order.

1. explain.py: the backward pass as a table. text_slides.py puts its lines on slides.
2. draw.py: `draw`, which chooses among the next three.
3. graph.py: the ops behind a Tensor. op_graph.py makes its boxes, and insides.py opens them.
4. model.py: a model's layers. model_slide.py puts them on a slide.
5. neurons/: dense and classical networks, neuron by neuron.
6. conv/: convolution and pooling.
7. step.py: the inside of one time step. cell/ draws its diagram.
8. bptt/: backpropagation through time.
9. films.py: a map that unfolds, a perceptron's line, and a Hopfield network's recall.

decks.py makes one picture of several slides.
"""
