"""A student who reads each question's text, and solves it with the textbook's formulas."""

import ast
import functools
import re

import numpy as np
import pytest

import minigrad as mg


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def numbers_in(question):
    line = next(x for x in question.splitlines() if re.match(r"\S+ = [-−\[\d].*, \S+ = ", x))
    found = re.findall(r"(\S+) = (.+?)(?=, \S+ = |$)", line.replace("−", "-"))
    return {name: np.array(ast.literal_eval(text), float) for name, text in found}


def chain_rule(question, put, slip):
    a, b, c = map(numbers_in(question).get, "abc")
    formula = dict(re.findall(r"^- (\w) = (.*)$", question, re.MULTILINE))
    u, slopes = {
        "a · b + c": (a * b + c, (b, a, 1)),
        "a · b − c": (a * b - c, (b, a, -1)),
        "a² + b · c": (a * a + b * c, (2 * a, c, b)),
        "a · (b + c)": (a * (b + c), (b + c, a, a)),
    }[formula["u"]]
    u, is_tanh = put("u", u), formula["v"] == "tanh(u)"
    v = put("v", np.tanh(u) if is_tanh else sigmoid(u))
    loss, to_a, to_u, to_v = {
        "a · v": (a * v, v, 0, a),
        "u · v": (u * v, 0, v, u),
        "v² + a · u": (v * v + a * u, u, a, 2 * v),
        "(v − a) · u": ((v - a) * u, -u, v - a, u),
    }[formula["L"]]
    put("L", loss)
    du = put("dL/du", to_u + put("dL/dv", to_v) * (1 - v * v if is_tanh else v * (1 - v)))
    for name, direct, slope in zip("abc", (to_a, 0, 0), slopes, strict=True):
        put(f"dL/d{name}", direct + du * slope)


def descend(put, rate, weights, gradients):
    gradients = [put(f"dL/d{name}", g) for name, g in zip(weights, gradients, strict=True)]
    for (name, w), g in zip(weights.items(), gradients, strict=True):
        put(f"{name}_new", w - rate * g)


def two_layers(n):
    return {"W1": n["W⁽¹⁾"], "b1": n["b⁽¹⁾"], "W2": n["W⁽²⁾"], "b2": n["b⁽²⁾"]}


def backpropagation(question, put, slip):
    n = numbers_in(question)
    x, (W, b, V, c) = n["x"], two_layers(n).values()
    h = put("h", sigmoid(put("z1", x @ W + b)))
    y = put("y", sigmoid(put("z2", h @ V + c)))
    e = put("e", n["t"] - y)
    put("L", e * e / 2)
    out = put("delta2", e if slip == "slope" else e * y * (1 - y))
    back = V + n["η"] * out * h if slip == "early" else V
    hidden = put("delta1", out * back * h * (1 - h))
    descend(put, n["η"], two_layers(n), [-np.outer(x, hidden), -hidden, -h * out, -out])


def convolution(question, put, slip):
    n = numbers_in(question)
    x, (K, b, V, c) = n["x"], two_layers(n).values()
    z = put("z", [[(x[i : i + 2, j : j + 2] * K).sum() + b for j in range(3)] for i in range(3)])
    h = put("h", np.maximum(z, 0))
    p = put("p", [[h[i : i + 2, j : j + 2].max() for j in range(2)] for i in range(2)])
    e = put("e", n["t"] - put("y", p.ravel() @ V + c))
    put("L", e * e / 2)
    dy = put("dL/dy", -e)
    dp, dz = put("dL/dp", dy * V.reshape(2, 2)), np.zeros((3, 3))
    for i, j in np.ndindex(2, 2):
        row, column = divmod(h[i : i + 2, j : j + 2].argmax(), 2)
        dz[i + row, j + column] += dp[i, j]
    dz = put("dL/dz", dz * (z > 0))
    dK = [[(x[i : i + 3, j : j + 3] * dz).sum() for j in range(2)] for i in range(2)]
    descend(put, n["η"], two_layers(n), [dK, dz.sum(), p.ravel() * dy, dy])


def bptt(question, put, slip):
    n = numbers_in(question)
    x, W, U, b, h = np.array([n[f"x⟨{t}⟩"] for t in (1, 2, 3)]), n["W"], n["U"], n["b"], [0]
    for t in (1, 2, 3):
        h.append(put(f"h_{t}", np.tanh(put(f"z_{t}", W * x[t - 1] + U * h[-1] + b))))
    e = put("e", n["t"] - h[1:])
    put("L", e @ e / 2)
    dz = np.zeros(4)
    for t in (3, 2, 1):
        dh = put(f"dL/dh_{t}", -e[t - 1] + (0 if slip == "path" else U * dz[t]))
        dz[t - 1] = put(f"dL/dz_{t}", dh * (1 - h[t] ** 2))
    descend(put, n["η"], {"W": W, "U": U, "b": b}, [dz[:3] @ x, dz[:3] @ h[:3], dz.sum()])


def lstm(question, put, slip):
    n = numbers_in(question)
    x, h0, c0 = n["x⟨1⟩"], n["h0"], n["c0"]
    z = put("z_1", n["W"] * x + n["U"] * h0 + n["b"])
    i, f = put("input_1", sigmoid(z[0])), put("forget_1", sigmoid(z[1]))
    o, g = put("output_1", sigmoid(z[3])), put("candidate_1", np.tanh(z[2]))
    v = put("v_1", np.tanh(put("c_1", f * c0 + i * g)))
    e = put("e", n["t"] - put("h_1", o * v))
    put("L", e * e / 2)
    dh = put("dL/dh_1", e if slip == "sign" else -e)
    dc = put("dL/dc_1", dh * o * (1 - v * v))
    slopes = np.array([i * (1 - i), f * (1 - f), 1 - g * g, o * (1 - o)])
    dz = put("dL/dz_1", np.array([dc * g, dc * c0, dc * i, dh * v]) * slopes)
    for name, value in {
        "W": dz * x,
        "U": dz * h0,
        "b": dz,
        "h0": dz @ n["U"],
        "c0": dc * f,
    }.items():
        put(f"dL/d{name}", value)


def perceptron(question, put, slip):
    n = numbers_in(question)
    w, b = n["w⟨0⟩"], n["b⟨0⟩"]
    for row in re.findall(r"^\| \d .*", question.replace("−", "-"), re.MULTILINE):
        t, *x, d = map(int, row.strip("|").split("|"))
        y = put(f"y_{t}", np.sign(put(f"v_{t}", w @ x + b)))
        w, b = (
            put(f"w_{t}", w + n["η"] * (d - y) * np.array(x)),
            put(f"b_{t}", b + n["η"] * (d - y)),
        )


def som(question, put, slip):
    n = numbers_in(question)
    squares = ((n["x"] - n["w"]) ** 2).sum(1)
    c = put("c", put("d", squares if slip == "function" else np.sqrt(squares)).argmin() + 1)
    h = put("h", np.exp(-((np.arange(1, 5) - c) ** 2) / (2 * n["σ"] ** 2)))
    put("w_new", n["w"] + n["η"] * h[:, None] * (n["x"] - n["w"]))


def hopfield(question, put, slip):
    n = numbers_in(question)
    s, b = n["s"].copy(), n["b"]
    W = put("W", sum(np.outer(p, p) - np.eye(5) for p in n["p"]))
    put("E", -s @ W @ s / 2 - b @ s)
    for i in range(5):
        v = put(f"v{i + 1}", W[i] @ (n["s"] if slip == "stale" else s) + b[i])
        s[i] = put(f"s{i + 1}_new", np.sign(v))
    put("E_new", -s @ W @ s / 2 - b @ s)


@pytest.fixture(scope="session")
def made():
    return functools.cache(mg.exercise)


@pytest.fixture(scope="session")
def by_hand(made):
    """Solves an exercise. `write(name, value)` gives what is written down and carried on."""

    def solve(kind, seed, write=lambda name, value: value, slip=None):
        answers = {}

        def put(name, value):
            answers[name] = write(name, np.array(value, float))
            return answers[name]

        globals()[kind](made(kind, seed).question, put, slip)
        return answers

    return solve
