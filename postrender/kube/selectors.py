"""Label selectors, and an index that answers them without looking at every object."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Generic, TypeVar

from postrender.kube.fields import Data, mappings, text, text_map, texts

T = TypeVar("T")


def selects(selector: Data, labels: Mapping[str, str]) -> bool:
    if any(labels.get(key) != value for key, value in text_map(selector, "matchLabels").items()):
        return False
    for expression in mappings(selector, "matchExpressions"):
        value, operator = labels.get(text(expression, "key")), text(expression, "operator")
        found = value in texts(expression, "values") if operator in ("In", "NotIn") else value is not None
        if found != (operator in ("In", "Exists")):
            return False
    return True


class LabelIndex(Generic[T]):
    def __init__(self, entries: Iterable[tuple[T, Mapping[str, str]]]) -> None:
        self._all = list(entries)
        self._by_label: dict[tuple[str, str], list[tuple[T, Mapping[str, str]]]] = defaultdict(list)
        for entry in self._all:
            for label in entry[1].items():
                self._by_label[label].append(entry)

    def select(self, selector: Data) -> list[T]:
        pools = [self._by_label.get(label, []) for label in text_map(selector, "matchLabels").items()]
        for expression in mappings(selector, "matchExpressions"):
            if text(expression, "operator") == "In":
                key, values = text(expression, "key"), dict.fromkeys(texts(expression, "values"))
                pools.append([entry for value in values for entry in self._by_label.get((key, value), [])])
        return [item for item, labels in min(pools, key=len, default=self._all) if selects(selector, labels)]
