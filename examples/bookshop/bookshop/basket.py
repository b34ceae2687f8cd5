"""What a customer is about to buy."""

from bookshop.catalogue import price_of
from bookshop.coupons import discounted, is_valid


class Basket:
    def __init__(self) -> None:
        self.copies: dict[str, int] = {}
        self.coupon = ""

    def add(self, title: str, copies: int = 1) -> None:
        price_of(title)
        self.copies[title] = self.copies.get(title, 0) + copies

    def apply_coupon(self, code: str) -> None:
        if not is_valid(code):
            raise ValueError(f"There is no coupon {code}")
        self.coupon = code

    def total(self) -> int:
        """What is to pay, in cents."""
        subtotal = 0
        for title, copies in self.copies.items():
            subtotal += price_of(title) * copies
        return discounted(subtotal, self.coupon) if self.coupon else subtotal
