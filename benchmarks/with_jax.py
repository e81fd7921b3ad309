"""A workload in JAX: one jitted step with donated buffers, and `scan` over time.

`WholeEpoch` also scans over the batches, so that Python runs only once an epoch.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from workloads import GATES, Workload


def weights(workload: Workload) -> list[list[jax.Array]]:
    rng, result = np.random.default_rng(0), []
    layers = [*workload.layers, ("dense", workload.classes)]
    for (kind, *sizes), shape in zip(layers, workload.shapes(), strict=True):
        n, width = sizes[0] if sizes else 0, shape[-1]
        if kind in GATES:
            wide = GATES[kind] * n
            shapes = [(width, wide), (n, wide), (wide,), (wide,)]
        else:
            shapes = {
                "dense": [(width, n), (n,)],
                "conv": [(*sizes[1:] * 2, width, n), (n,)],
                "embedding": [tuple(sizes)],
                "block": [(width, 3 * width), (3 * width,), (width, width), (width, 2 * width)]
                + [(2 * width,), (2 * width, width)]
                + [(width,)] * 6,
            }.get(kind, [])
        result.append([jnp.asarray(rng.normal(0, 0.05, s), jnp.float32) for s in shapes])
    return result


def cell(kind, recurrent, bias, state, z):
    h, c = state
    r = h @ recurrent
    if kind == "rnn":
        h = jnp.tanh(z + r)
    elif kind == "gru":
        (xz, xr, xh), (hz, hr, hh) = jnp.split(z, 3, -1), jnp.split(r + bias, 3, -1)
        update = jax.nn.sigmoid(xz + hz)
        h = update * h + (1 - update) * jnp.tanh(xh + jax.nn.sigmoid(xr + hr) * hh)
    else:
        i, f, g, o = jnp.split(z + r, 4, -1)
        c = jax.nn.sigmoid(f) * c + jax.nn.sigmoid(i) * jnp.tanh(g)
        h = jax.nn.sigmoid(o) * jnp.tanh(c)
    return (h, c), None


def block(x, heads, w):
    q, k, v = jnp.split((x @ w[0] + w[1]).reshape(*x.shape[:2], 3 * heads, -1), 3, 2)
    x = x + jax.nn.dot_product_attention(q, k, v).reshape(x.shape) @ w[2] + w[6]
    x = jax.nn.standardize(x) * (1 + w[7]) + w[8]
    x = x + jax.nn.relu(x @ w[3] + w[4]) @ w[5] + w[9]
    return jax.nn.standardize(x) * (1 + w[10]) + w[11]


def forward(workload: Workload, params, x):
    for (kind, *sizes), w in zip(workload.layers, params, strict=False):
        if kind == "dense":
            x = jax.nn.relu(x @ w[0] + w[1])
        elif kind == "conv":
            x = jax.lax.conv_general_dilated(
                x, w[0], (1, 1), "VALID", None, None, ("NHWC", "HWIO", "NHWC")
            )
            window = (1, 2, 2, 1)
            x = jax.lax.reduce_window(
                jax.nn.relu(x + w[1]), -np.inf, jax.lax.max, window, window, "VALID"
            )
        elif kind == "flatten":
            x = x.reshape(len(x), -1)
        elif kind == "embedding":
            x = w[0][x]
        elif kind == "block":
            x = block(x, sizes[0], w)
        elif kind == "average":
            x = x.mean(1)
        else:
            zeros = jnp.zeros((len(x), sizes[0]))
            step = functools.partial(cell, kind, w[1], w[3])
            (x, _), _ = jax.lax.scan(step, (zeros, zeros), x.swapaxes(0, 1) @ w[0] + w[2])
    return x @ params[-1][0] + params[-1][1]


def cross_entropy(logits, y):
    return -jnp.take_along_axis(jax.nn.log_softmax(logits), y[:, None], 1).mean()


def adam(loss):
    """A jitted step `(state, *batch) -> state` for `loss(params, *batch)`."""

    def step(state, *batch):
        params, m, v, t = state
        g = jax.grad(loss)(params, *batch)
        m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, m, g)
        v = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, v, g)
        rate = 0.001 * jnp.sqrt(1 - 0.999**t) / (1 - 0.9**t)
        params = jax.tree.map(lambda p, m, v: p - rate * m / (jnp.sqrt(v) + 1e-7), params, m, v)
        return params, m, v, t + 1

    return jax.jit(step, donate_argnums=0)


def start(params):
    return params, *[jax.tree.map(jnp.zeros_like, params) for _ in range(2)], jnp.float32(1)


class Contender:
    def __init__(self, workload: Workload):
        def loss(params, x, y):
            return cross_entropy(forward(workload, params, x), y)

        self.batch, self.state = workload.batch, start(weights(workload))
        self.step, self.loss = adam(loss), jax.jit(loss)
        self.forward = jax.jit(functools.partial(forward, workload))

    def fit(self, x, y):
        for rows in np.random.default_rng().permutation(len(x)).reshape(-1, self.batch):
            self.state = self.step(self.state, x[rows], y[rows])
        jax.block_until_ready(self.state)

    def evaluate(self, x, y):
        n, params = self.batch, self.state[0]
        losses = [self.loss(params, x[i : i + n], y[i : i + n]) for i in range(0, len(x), n)]
        return np.mean(list(map(float, losses)))

    def predict(self, x):
        n, params = self.batch, self.state[0]
        if len(x) <= n:
            return np.asarray(self.forward(params, x))
        return np.concatenate([self.forward(params, x[i : i + n]) for i in range(0, len(x), n)])


class WholeEpoch(Contender):
    def __init__(self, workload: Workload):
        super().__init__(workload)

        def epoch(state, x, y, batches):
            def step(state, rows):
                return self.step(state, x[rows], y[rows]), None

            return jax.lax.scan(step, state, batches)[0]

        self.epoch, self.given = jax.jit(epoch, donate_argnums=0), None

    def fit(self, x, y):
        if x is not self.given:  # a JAX user moves the data once, and not in every epoch
            self.given, self.data = x, jax.device_put((x, y))
        batches = np.random.default_rng().permutation(len(x)).reshape(-1, self.batch)
        self.state = jax.block_until_ready(self.epoch(self.state, *self.data, batches))
