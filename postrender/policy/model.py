"""The merged policy."""

from typing import Any, NamedTuple

from postrender.kube.catalog import Api, conventional_api
from postrender.kube.fields import Data
from postrender.kube.resource import Resource
from postrender.policy.matching import any_fits, matches
from postrender.stream import Document, Path


class Part(NamedTuple):
    """A setting, kind or rule, with where it is written."""

    value: Any
    document: Document
    path: Path
    built_in: bool

    @property
    def line(self) -> int:
        return self.document.line_of(self.path)

    @property
    def where(self) -> str:
        return f"{self.document.origin.file}:{self.line}"

    @property
    def title(self) -> str:
        name = f" {self.value['name']}" if "name" in self.value else ""
        return f"rule{name} ({self.where})"


class Policy:
    def __init__(self, settings: dict[str, Part], kinds: list[Part], rules: list[Part]) -> None:
        self.setting_parts = settings
        self.settings: Data = {key: part.value for key, part in settings.items()}
        self.kinds = kinds
        self.rules = rules
        self._entries: dict[tuple[str, str], list[Part]] = {}
        self._descriptions: dict[tuple[str, str], Data] = {}

    def states(self, setting: str) -> bool:
        """A policy of the user's gives the setting, so that it is a wish and not a default."""
        return not self.setting_parts[setting].built_in

    def entries(self, group: str, kind: str) -> list[Part]:
        if (group, kind) not in self._entries:
            self._entries[group, kind] = [
                part
                for part in self.kinds
                if part.value["group"] == group
                and any_fits([kind.lower()], [name.lower() for name in part.value["kind"]])
            ]
        return self._entries[group, kind]

    def entries_for(self, resource: Resource) -> list[Part]:
        entries = self.entries(resource.group, resource.kind)
        return [part for part in entries if matches(part.value.get("when", {}), resource)]

    def describe(self, group: str, kind: str) -> Data:
        """What holds for every object of a kind, later entries winning key by key; empty if none has it."""
        if (group, kind) not in self._descriptions:
            whole = [part.value for part in self.entries(group, kind) if "when" not in part.value]
            self._descriptions[group, kind] = {key: value for entry in whole for key, value in entry.items()}
        return self._descriptions[group, kind]

    def api(self, group: str, kind: str) -> Api:
        described, usual = self.describe(group, kind), conventional_api(kind)
        return Api(
            described.get("plural", usual.plural).replace("{kind}", kind.lower()),
            described["scope"] == "Namespaced" if "scope" in described else usual.namespaced,
            described.get("version", ""),
        )

    def rules_for(self, resource: Resource) -> list[Part]:
        """Rules never match what postrender adds, or a second pass would differ from the first."""
        if resource.role:
            return []
        return [
            rule
            for rule in self.rules
            if matches(rule.value.get("match", {}), resource)
            and not (rule.value.get("exclude") and matches(rule.value["exclude"], resource))
        ]
