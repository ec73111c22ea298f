"""Numbers as the course prints them: three significant figures, with a unit."""

import math

UNKNOWN = "–"


def figures(value: float) -> str:
    """Three significant figures, and never an exponent: 0.0123, 4.50, 1,230."""
    if math.isnan(value):
        return UNKNOWN
    if value == 0 or math.isinf(value):
        return f"{value:g}"
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.{max(0, 2 - math.floor(math.log10(abs(rounded))))}f}"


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


def count(n: float) -> str:
    """In full up to a billion, since counts are exact; in words beyond."""
    if math.isnan(n):
        return UNKNOWN
    return f"{n:,.0f}" if n < 1e9 else _scaled(n / 1e9, ("billion", "trillion"))


def round_size(n_bytes: float) -> str:
    """A size without trailing zeros, for the ticks of an axis."""
    number, unit = size(n_bytes).split()
    return f"{float(number.replace(',', '')):g} {unit}"
