"""FarmHash's Fingerprint64, an algorithm by Google: the hash that Keras gives unknown strings.

The constants and the order of the steps have no meaning of their own. They must be exactly these,
so that a model gives a string the same id here as in Keras.
"""

from __future__ import annotations

MASK = 2**64 - 1  # all arithmetic wraps around at 64 bits
K0, K1, K2 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F


def _rotate(x: int, bits: int) -> int:
    x &= MASK
    return (x >> bits | x << (64 - bits)) & MASK


def _mix(x: int) -> int:
    x &= MASK
    return x ^ x >> 47


def _merge(u: int, v: int, factor: int) -> int:
    return _mix((v ^ _mix((u ^ v) * factor)) * factor) * factor & MASK


def _word(data: bytes, start: int, size: int = 8) -> int:
    return int.from_bytes(data[start : start + size], "little")


def fingerprint(data: bytes) -> int:
    """A number below 2**64 that depends on every byte."""
    n = len(data)
    factor = K2 + 2 * n
    if n < 4:
        y, z = (data[0] + (data[n // 2] << 8), n + (data[-1] << 2)) if n else (0, 0)
        return _mix(y * K2 ^ z * K0) * K2 & MASK if n else K2
    if n < 8:
        return _merge(n + (_word(data, 0, 4) << 3), _word(data, n - 4, 4), factor)
    if n <= 16:
        a, b = _word(data, 0) + K2, _word(data, n - 8)
        return _merge(_rotate(b, 37) * factor + a, (_rotate(a, 25) + b) * factor, factor)
    if n > 64:
        return _of_long(data)
    a, b = _word(data, 0) * (K1 if n <= 32 else K2), _word(data, 8)
    c, d = _word(data, n - 8) * factor, _word(data, n - 16) * K2
    y = _rotate(a + b, 43) + _rotate(c, 30) + d
    z = _merge(y, a + _rotate(b + K2, 18) + c, factor)
    if n <= 32:
        return z
    e, f = _word(data, 16) * factor, _word(data, 24)
    g, h = (y + _word(data, n - 32)) * factor, (z + _word(data, n - 24)) * factor
    return _merge(_rotate(e + f, 43) + _rotate(g, 30) + h, e + _rotate(f + a, 18) + g, factor)


def _of_long(data: bytes) -> int:
    """Take in 64 bytes at a time. The last round takes the last 64, with other factors."""
    x, y = 81 * K2 + _word(data, 0), 81 * K1 + 113
    z, v0, v1, w0, w1 = _mix(y * K2 + 113) * K2, 0, 0, 0, 0
    rounds, rest = divmod(len(data) - 1, 64)
    for i in range(rounds + 1):
        start, factor, times = 64 * i, K1, 1
        if i == rounds:
            start, factor, times = len(data) - 64, K1 + 2 * (z & 0xFF), 9
            v0, w0 = v0 + w0 + rest, v0 + 2 * (w0 + rest)
        words = [_word(data, start + 8 * k) for k in range(8)]
        x = _rotate(x + y + v0 + words[1], 37) * factor ^ w1 * times
        y = _rotate(y + v1 + words[6], 42) * factor + v0 * times + words[5]
        z = _rotate(z + w0, 33) * factor
        v0, v1 = _of_four(words[:4], v1 * factor, x + w0)
        w0, w1 = _of_four(words[4:], z + w1, y + words[2])
        x, z = z, x
    return _merge(_merge(v0, w0, factor) + _mix(y) * K0 + z, _merge(v1, w1, factor) + x, factor)


def _of_four(words: list[int], a: int, b: int) -> tuple[int, int]:
    first, three = a + words[0], a + sum(words[:3])
    second = _rotate(b + first + words[3], 21) + _rotate(three, 44) + first
    return (three + words[3]) & MASK, second & MASK
