#!/usr/bin/env python3
"""Prints rounding.inc: what ml_dtypes makes of every FP8 and FP4 code, and where it rounds to each.

A code's row has the least float that rounds to it. Those steps are then checked against ml_dtypes
on every f16 and bf16, on each code, each midpoint and their neighbours, and with both signs.
ml_dtypes overflows to NaN or infinity, so values are first clipped to the largest finite code.
"""

from __future__ import annotations

from importlib import import_module
from typing import Any

# By name, so that the type checker need not have them.
ml_dtypes = import_module("ml_dtypes")
np = import_module("numpy")

FORMATS = {"JIT_E4M3": "float8_e4m3fn", "JIT_E5M2": "float8_e5m2", "JIT_NVFP4": "float4_e2m1fn"}
INFINITY = 0x7F800000
SIGN = 0x80000000


def encode(bits: Any, dtype: Any) -> Any:
    largest = float(ml_dtypes.finfo(dtype).max)
    values = np.asarray(bits, np.uint32).view(np.float32)
    return np.clip(values, -largest, largest).astype(dtype).view(np.uint8)


def decode(codes: Any, dtype: Any) -> Any:
    return np.asarray(codes, np.uint8).view(dtype).astype(np.float32)


def least_for(code: int, dtype: Any) -> int:
    low, high = 0, INFINITY
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if encode([middle], dtype)[0] >= code else (middle + 1, high)
    return low


def check(dtype: Any, values: Any, steps: list[int]) -> None:
    finite = values[: len(steps)]
    marks = np.concatenate([finite, (finite[1:] + finite[:-1]) / 2]).view(np.uint32)
    halves = np.arange(0x7C01, dtype=np.uint16).view(np.float16).astype(np.float32)
    bfloats = np.arange(0x7F81, dtype=np.uint32) << 16
    bits = np.concatenate([marks, marks + 1, marks[1:] - 1, halves.view(np.uint32), bfloats])
    expected = np.searchsorted(steps, bits, side="right") - 1
    sign = len(values)
    assert np.array_equal(encode(bits, dtype), expected)
    assert np.array_equal(encode(bits | np.uint32(SIGN), dtype), expected + sign)
    assert np.array_equal(decode(np.arange(sign, 2 * sign), dtype), -values, equal_nan=True)


def main() -> None:
    print("/* Made by rounding.py. Each code with no sign: its value, and the least float that")
    print(" * rounds to it. Floats are given as bits. */")
    for name, attribute in FORMATS.items():
        dtype = getattr(ml_dtypes, attribute)
        values = decode(np.arange(2 ** (ml_dtypes.finfo(dtype).bits - 1)), dtype)
        steps = [least_for(code, dtype) for code in range(np.isfinite(values).sum())]
        check(dtype, values, steps)
        for code, bits in enumerate(values.view(np.uint32)):
            least = f"{steps[code]:#010x}" if code < len(steps) else "NEVER"
            print(f"{{{name}, {code:#04x}, {bits:#010x}, {least}}},")


if __name__ == "__main__":
    main()
