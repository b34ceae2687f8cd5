import unittest

from bookshop.basket import Basket
from bookshop.checkout import pay


class CheckoutTest(unittest.TestCase):
    def setUp(self):
        self.basket = Basket()
        self.basket.add("Persuasion", 2)

    def test_receipt(self):
        self.assertEqual(pay(self.basket), "2 x Persuasion\nPaid 17.00 EUR")

    def test_coupon(self):
        self.basket.apply_coupon("SPRING10")
        self.assertEqual(self.basket.total(), 1530)

    def test_unknown_coupon(self):
        with self.assertRaises(ValueError):
            self.basket.apply_coupon("FREE")
