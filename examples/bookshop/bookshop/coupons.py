"""Discount codes. Customers may type them in any case."""

PERCENT_OFF = {"SPRING10": 10, "STUDENT25": 25}


def normalise(code: str) -> str:
    return code.strip().upper()


def is_valid(code: str) -> bool:
    return normalise(code) in PERCENT_OFF


def discounted(cents: int, code: str) -> int:
    return cents - cents * PERCENT_OFF[code] // 100


def describe(code: str) -> str:
    return f"{PERCENT_OFF[code]}% off"
