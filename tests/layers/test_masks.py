import numpy as np

import minigrad as mg
from minigrad import layers


def test_a_masked_step_passes_no_gradient_across_a_truncation():
    x = mg.Tensor(np.ones((1, 3, 1), "float32"), requires_grad=True)
    layer = layers.SimpleRNN(2, truncate=2)
    layer(x, mask=np.array([[True, True, False]])).sum().backward()
    assert not x.grad.any()
