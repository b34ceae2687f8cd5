"""The objects of one tenant, filtered and scored as Weaviate 1.38 does it."""

import math
import operator
import re
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
from weaviate.proto.v1 import base_pb2

Filters = base_pb2.Filters
K1, B = 1.2, 0.75
_COMPARISONS = {
    Filters.OPERATOR_EQUAL: operator.eq,
    Filters.OPERATOR_GREATER_THAN: operator.gt,
    Filters.OPERATOR_GREATER_THAN_EQUAL: operator.ge,
    Filters.OPERATOR_LESS_THAN: operator.lt,
    Filters.OPERATOR_LESS_THAN_EQUAL: operator.le,
}


class Refused(Exception):
    pass


class Stored(NamedTuple):
    values: dict
    vectors: dict


class Shard:
    def __init__(self, properties):
        self.objects = {}
        self._properties = {each["name"]: each for each in properties}
        self._searchable = [
            name
            for name, each in self._properties.items()
            if each["dataType"] == ["text"] and each.get("indexSearchable", True)
        ]
        self._postings = defaultdict(dict)
        self._lengths = defaultdict(dict)
        self._sizes = {}

    def put(self, uuid, values, vectors):
        for name, vector in vectors.items():
            if self._sizes.setdefault(name, len(vector)) != len(vector):
                raise Refused(f"new node has a vector with length {len(vector) // 4}")
        if unknown := values.keys() - self._properties.keys():
            raise Refused(f"no such prop with name '{min(unknown)}' found in class")
        self.remove(uuid)
        self.objects[uuid] = Stored(values | {"_id": uuid}, vectors)
        for name in self._searchable:
            counts = Counter(values.get(name, "").split())
            self._lengths[name][uuid] = counts.total()
            for term, count in counts.items():
                self._postings[name, term][uuid] = count

    def remove(self, uuid):
        if stored := self.objects.pop(uuid, None):
            for name in self._searchable:
                del self._lengths[name][uuid]
                for term in set(stored.values.get(name, "").split()):
                    del self._postings[name, term][uuid]

    def matching(self, filters):
        test = self._test(filters)
        return [uuid for uuid, stored in self.objects.items() if test(stored.values)]

    def _test(self, filters):
        if filters.operator in (Filters.OPERATOR_AND, Filters.OPERATOR_OR):
            tests = [self._test(each) for each in filters.filters]
            join = all if filters.operator == Filters.OPERATOR_AND else any
            return lambda values: join(test(values) for test in tests)
        name, wanted = filters.target.property, getattr(filters, filters.WhichOneof("test_value"))
        if name != "_id" and name not in self._properties:
            raise Refused(f"no such prop with name '{name}' found in class")
        if not self._properties.get(name, {}).get("indexFilterable", True):
            raise Refused(f"Filtering by property '{name}' requires inverted index.")
        if filters.operator == Filters.OPERATOR_CONTAINS_ANY:
            among = set(_tokens(list(wanted.values)))
            return lambda values: not among.isdisjoint(_tokens(values.get(name, [])))
        if filters.operator == Filters.OPERATOR_LIKE:
            like = re.compile(re.escape(wanted).replace(r"\?", ".").replace(r"\*", ".*"))
            return lambda values: any(map(like.fullmatch, _tokens(values.get(name, []))))
        compare = _COMPARISONS[filters.operator]
        return lambda values: any(compare(each, wanted) for each in _tokens(values.get(name, [])))

    def by_words(self, query, boosted, filters):
        """Each property is scored alone, with a term's rarity averaged over them."""
        boosts = {name: float(boost or 1) for name, _, boost in (p.partition("^") for p in boosted)}
        if unsearchable := boosts.keys() - self._searchable:
            raise Refused(f"Searching by property '{min(unsearchable)}' requires inverted index.")
        total, scores, test = len(self.objects), Counter(), self._test(filters)
        means = {name: _mean_length(self._lengths[name].values()) for name in boosts}
        for term, repeats in Counter(query.split()).items():
            found = {name: held for name in boosts if (held := self._postings.get((name, term)))}
            having = sum(map(len, found.values())) // max(len(found), 1)
            rarity = repeats * math.log(1 + (total - having + 0.5) / (having + 0.5))
            for name, counts in found.items():
                for uuid, count in counts.items():
                    damping = K1 * (1 - B + B * self._lengths[name][uuid] / means[name])
                    scores[uuid] += boosts[name] * rarity * count / (count + damping)
        return [
            (uuid, score) for uuid, score in scores.most_common() if test(self.objects[uuid].values)
        ]

    def by_vector(self, name, vector, filters):
        """Cosine distances, nearest first."""
        held = {uuid: self.objects[uuid].vectors.get(name) for uuid in self.matching(filters)}
        distances = {uuid: 1 - _unit(vector) @ _unit(v) for uuid, v in held.items() if v}
        return sorted(distances.items(), key=lambda pair: pair[1])


def _mean_length(lengths):
    """An empty property is not counted."""
    return sum(lengths) / max(sum(map(bool, lengths)), 1)


def _tokens(value):
    """Values as `field` tokenization indexes them: whole, and trimmed."""
    listed = value if isinstance(value, list) else [value]
    return [each.strip() if isinstance(each, str) else each for each in listed]


def _unit(data):
    vector = np.frombuffer(data, "<f4")
    return vector / np.linalg.norm(vector)
