"""Spells quantities for the report."""


def duration(seconds: float) -> str:
    for unit, scale in (("s", 1.0), ("ms", 1e-3), ("us", 1e-6)):
        if seconds >= scale:
            return f"{_three_digits(seconds / scale)} {unit}"
    return f"{_three_digits(seconds * 1e9)} ns"


def mebibytes(count: float) -> str:
    return f"{count / 2**20:.0f} MiB"


def rate(bytes_per_second: float) -> str:
    return f"{_three_digits(bytes_per_second / 1e9)} GB/s"


def ratio(value: float) -> str:
    return f"{value:.2f}x"


def _three_digits(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"
