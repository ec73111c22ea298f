"""Numbers as the course prints them: three significant figures, with a unit."""

import math
from collections.abc import Callable
from typing import Any

UNKNOWN, ABOUT = "–", "≈"


def _marking(operation: Callable[[float, Any], float]) -> Any:
    def marked(value: float, other: Any) -> Any:
        result = operation(value, other)
        return result if result is NotImplemented else Predicted(result)

    return marked


class Predicted(float):
    """A number from the time model. It stays one through arithmetic, and is printed with ≈."""

    __add__, __radd__ = _marking(float.__add__), _marking(float.__radd__)
    __sub__, __rsub__ = _marking(float.__sub__), _marking(float.__rsub__)
    __mul__, __rmul__ = _marking(float.__mul__), _marking(float.__rmul__)
    __truediv__, __rtruediv__ = _marking(float.__truediv__), _marking(float.__rtruediv__)


def is_predicted(value: Any) -> bool:
    return isinstance(value, Predicted) and not math.isnan(value)


def show(value: float, form: str) -> str:
    """A number in a format such as ".1f" or ".0%", with its mark if it is predicted."""
    return UNKNOWN if math.isnan(value) else ABOUT * is_predicted(value) + format(value, form)


def figures(value: float) -> str:
    """Three significant figures, and never an exponent: 0.0123, 4.50, 1,230."""
    if math.isnan(value):
        return UNKNOWN
    if value == 0 or math.isinf(value):
        return f"{value:g}"
    rounded = float(f"{value:.3g}")
    decimals = max(0, 2 - math.floor(math.log10(abs(rounded))))
    return f"{ABOUT * is_predicted(value)}{rounded:,.{decimals}f}"


def _scaled(value: float, units: tuple[str, ...]) -> str:
    if math.isnan(value):
        return UNKNOWN
    step = 0
    while abs(value) >= 999.5 and step < len(units) - 1:
        value, step = value / 1000, step + 1
    return f"{figures(value)} {units[step]}"


def duration(ms: float) -> str:
    return _scaled(ms * 1000, ("µs", "ms", "s"))


def size(n_bytes: float) -> str:
    """Bytes in decimal units: a kB is 1,000 bytes."""
    return (
        f"{n_bytes:.0f} B" if n_bytes < 999.5 else _scaled(n_bytes, ("B", "kB", "MB", "GB", "TB"))
    )


def bandwidth(bytes_per_second: float) -> str:
    return _scaled(bytes_per_second / 1e6, ("MB/s", "GB/s", "TB/s"))


def flop_rate(flops_per_second: float) -> str:
    return _scaled(flops_per_second / 1e6, ("MFLOP/s", "GFLOP/s", "TFLOP/s"))


def percent(share: float) -> str:
    """Whole per cents, but never 0% for something."""
    return "under 1%" if 0 < share < 0.005 else show(share, ".0%")


def count(n: float, in_full: bool = False) -> str:
    """In full up to a billion, since counts are exact; in words beyond."""
    if math.isnan(n):
        return UNKNOWN
    return f"{n:,.0f}" if n < 1e9 or in_full else _scaled(n / 1e9, ("billion", "trillion"))


def round_size(n_bytes: float) -> str:
    """A size without trailing zeros, for the ticks of an axis."""
    number, unit = size(n_bytes).split()
    return f"{float(number.replace(',', '')):g} {unit}"
