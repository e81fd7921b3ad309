"""`predict`, `evaluate`, sampling and a hand-written loop under `jit`, beside the peers."""

import numpy as np
import timing
import workloads

WORDS, WIDTH, UNITS, TOKENS = 65, 32, 64, 500  # of the language model that is sampled


def use(library: str, job: str, name: str) -> float:
    workload = workloads.find(name)
    contender = timing.contender(library, workload)
    x, y = workload.data(1 if job == "predict one row" else 100 * workload.batch)
    if job == "evaluate 100 batches":
        return timing.seconds(lambda: contender.evaluate(x, y))
    return timing.seconds(lambda: contender.predict(x))


def sample(library: str) -> float:
    """One token from an LSTM: embed, step, project, and draw."""
    module = timing.load(library)
    if module.__name__ == "minigrad":
        vocabulary = [chr(33 + i) for i in range(WORDS - 1)]
        model = module.models.LanguageModel(vocabulary, units=UNITS, embedding_dim=WIDTH)
        return timing.seconds(lambda: model.sample(length=TOKENS)) / TOKENS

    if module.__name__ == "torch":
        nn = module.nn
        embed, cell, head = (
            nn.Embedding(WORDS, WIDTH),
            nn.LSTMCell(WIDTH, UNITS),
            nn.Linear(UNITS, WORDS),
        )
        first = module.zeros(1, dtype=int), None

        @module.inference_mode()
        def step(token, state):
            state = cell(embed(token), state)
            return module.multinomial(head(state[0]).softmax(-1), 1)[0], state
    else:
        import with_jax

        layers = (("embedding", WORDS, WIDTH), ("lstm", UNITS))
        (table,), w, head = with_jax.weights(workloads.Workload((1,), layers, 1, WORDS))
        first = 0, ((np.zeros(UNITS, "f"),) * 2, module.random.key(0))

        @module.jit
        def step(token, state):
            key, subkey = module.random.split(state[1])
            new, _ = with_jax.cell("lstm", w[1], w[3], state[0], table[token] @ w[0] + w[2])
            return module.random.categorical(subkey, new[0] @ head[0] + head[1]), (new, key)

    def write():
        token, state = first
        for _ in range(TOKENS):
            token, state = step(token, state)
            token.item()

    return timing.seconds(write) / TOKENS


def by_hand(library: str) -> float:
    """One Adam step of a 24-unit RNN written as a Python loop over 20 steps, batch 16."""
    module, rng = timing.load(library), np.random.default_rng(0)
    shapes = [(20, 16, 4), (16, 1), (4, 24), (24, 24), (24,), (24, 1)]
    x, y, *weights = (rng.normal(0, 0.2, shape).astype("f") for shape in shapes)
    tanh = module.numpy.tanh if module.__name__ == "jax" else module.tanh

    def loss(weights, x, y):
        W, U, b, V = weights
        h = tanh(x[0] @ W + b)
        for t in range(1, len(x)):
            h = tanh(x[t] @ W + h @ U + b)
        return ((h @ V - y) ** 2).mean()

    if module.__name__ == "minigrad":
        weights, adam = [module.Variable(w) for w in weights], module.optimizers.Adam()
        step = module.jit(lambda x, y: adam.minimize(loss(weights, x, y), weights))
    elif module.__name__ == "torch":
        weights = [module.tensor(w, requires_grad=True) for w in weights]
        adam = module.optim.Adam(weights, fused=True)

        def step(x, y):
            adam.zero_grad()
            loss(weights, module.from_numpy(x), module.from_numpy(y)).backward()
            adam.step()
    else:
        import with_jax

        state, update = (
            [with_jax.start(list(map(module.numpy.array, weights)))],
            with_jax.adam(loss),
        )

        def step(x, y):
            state[0] = update(state[0], x, y)

    def hundred():
        for _ in range(100):
            step(x, y)
        if module.__name__ == "jax":
            module.block_until_ready(state)

    return timing.seconds(hundred) / 100


def main() -> None:
    jobs = [
        (f"{job}: {name}", use, (job, name), timing.PEERS)
        for job in ("predict one row", "predict 100 batches", "evaluate 100 batches")
        for name in ("spiral", "lstm_small", "lenet")
    ]
    jobs += [("sample one token", sample, (), timing.PEERS[:3])]
    jobs += [("hand-written RNN step under jit", by_hand, (), timing.PEERS[:3])]
    timing.header("Job", "minigrad, µs", "Fastest peer, µs", "Ratio")
    for label, function, args, peers in jobs:
        t = {name: timing.elsewhere(function, name, *args) for name in ["minigrad", *peers]}
        peer = timing.fastest(t)
        theirs = f"{timing.micro(t[peer])} ({peer.partition(':')[0]})"
        timing.row(label, timing.micro(t["minigrad"]), theirs, f"{t[peer] / t['minigrad']:.1f}×")


if __name__ == "__main__":
    main()
