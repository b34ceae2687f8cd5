"""The books on sale."""

PRICES = {"Persuasion": 850, "Middlemarch": 1200, "Kidnapped": 700}


def price_of(title: str) -> int:
    """A book's price in cents."""
    if title not in PRICES:
        raise ValueError(f"We don't sell {title}")
    return PRICES[title]
