"""A small shop to enrich, and a model that describes whatever it is shown."""

import json
import re

from rootward.v1.inference_pb2 import EnrichRequest
from rootward.v1.vector_pb2 import ListMeaningsRequest

SHOP = {
    "shop/prices.py": '''\
RATE = 0.2


def with_tax(amount, rate=RATE):
    """Add value-added tax to an amount.

    Long remarks follow.
    """
    return amount * (1 + rate)
''',
    "shop/cart.py": """\
import json
from decimal import Decimal

from shop.prices import with_tax


class Cart(list):
    def total(self):
        return Decimal(with_tax(sum(self)))

    def saved(self):
        return json.dumps(self)


def check_password(user, given):
    return user.secret == given


def shipping(weight):
    return with_tax(weight * 2, "high")
""",
    "tests/test_cart.py": """\
from shop.cart import Cart


def test_total():
    assert Cart([1]).total()
""",
}
DEFINITIONS = {
    "shop/prices.py",
    "shop/prices.py::with_tax",
    "shop/cart.py",
    *(
        f"shop/cart.py::{n}"
        for n in ("Cart", "Cart.total", "Cart.saved", "check_password", "shipping")
    ),
}


def items_of(request):
    """The text of each item that a request asks about."""
    return re.split(r"### Item \d+\n", request["messages"][-1]["content"])[1:]


def id_of(item):
    return item.partition("\n")[0].split()[-1]


def asked(model):
    """The ids asked about since the last call of this, in order."""
    ids = [id_of(item) for request in model.requests for item in items_of(request)]
    model.requests.clear()
    return ids


def answering(answer):
    """A reply function that gives `answer(item)` for each item."""
    return lambda request: json.dumps({n: answer(i) for n, i in enumerate(items_of(request), 1)})


def described(item):
    return {"description": f"Does the work of {id_of(item)}.", "tags": ["Error Handling", "novel"]}


async def enrich(runtime, scope, **fields):
    request = EnrichRequest(scope=scope, **fields)
    return [step async for step in runtime.services.inference.enrich(request)][-1].result


async def meanings(runtime, scope):
    listed = runtime.services.vector.list_meanings(ListMeaningsRequest(scope=scope))
    return {each.meaning.symbol_id: each async for batch in listed for each in batch.meanings}


async def authored(runtime, scope):
    return {name for name, each in (await meanings(runtime, scope)).items() if each.meaning.author}
