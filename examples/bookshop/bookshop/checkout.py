"""Paying for a basket."""

from bookshop.basket import Basket
from bookshop.coupons import describe


def in_euros(cents: int) -> str:
    return f"{cents // 100}.{cents % 100:02} EUR"


def pay(basket: Basket) -> str:
    """Returns the receipt."""
    lines = [f"{copies} x {title}" for title, copies in basket.copies.items()]
    amount = basket.total()
    if basket.coupon:
        lines.append(describe(basket.coupon))
    return "\n".join([*lines, f"Paid {in_euros(amount)}"])
