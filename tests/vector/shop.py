"""A small project to search, with namesakes, a base class, tests and a document."""

from rootward.v1.common_pb2 import Meaning
from rootward.v1.inference_pb2 import EmbedRequest
from rootward.v1.vector_pb2 import EmbeddedMeaning, WriteMeaningsRequest

FILES = {
    "shop/__init__.py": "",
    "shop/cart.py": '''\
from shop.money import round_half
from shop.records import Record


class Cart(Record):
    """What a customer is about to buy."""

    def total(self, prices):
        amount = sum(prices)
        return round_half(amount)

    def apply_coupon(self, code):
        if code not in self.coupons:
            raise ValueError(f"the coupon {code} has expired or was never issued")
        self.discount = self.coupons[code]
''',
    "shop/money.py": """\
def round_half(value):
    scaled = value * 100
    return int(scaled) / 100


def where(value):
    return value
""",
    "shop/records.py": """\
class Record:
    def persist(self, connection):
        connection.execute("insert", vars(self))
""",
    "shop/invoice.py": """\
class Invoice:
    def total(self, rows):
        return max(rows)

    def persist(self, folder):
        folder.write(self)


def read_invoices(path):
    with open(path) as file:
        return [line.split(",")[1] for line in file if line.strip()]
""",
    "shop/accounts.py": '''\
def hash_password(password, salt):
    """Derive the stored digest of a password."""
    return pbkdf2(password, salt)


def read_customers(source):
    with open(source) as stream:
        return [row.split(";")[0] for row in stream if row.strip()]


def read_motto(path):
    line = path.file
    return line
''',
    "shop/größe.py": "def größe_prüfen():\n    # 检查用户权限\n    return 1\n",
    "tests/test_accounts.py": """\
from shop.accounts import hash_password


def test_hash_password():
    assert hash_password("password", "salt") != hash_password("password", "pepper")
""",
    "docs/shipping.md": "# Shipping\nParcels leave the warehouse on weekdays.\n",
    "shop/receipt.html": "<p>{{ grand_total }}</p>\n",
}


async def describe(services, scope, symbol_id, description, tags=(), near=""):
    """Give a symbol a meaning, and with `near` the vector of that text."""
    meaning = Meaning(symbol_id=symbol_id, description=description, tags=tags, author="scripted")
    whole = EmbeddedMeaning(meaning=meaning)
    if near:
        embedded = await services.inference.embed(EmbedRequest(texts=[near]))
        whole.vector, whole.model = embedded.vectors[0], embedded.model
    await services.vector.write_meanings(WriteMeaningsRequest(scope=scope, meanings=[whole]))
