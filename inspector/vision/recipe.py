"""What a board is judged by: a model that finds defects, and rules that grade them."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property

from inspector.config import Pitch
from inspector.vision.classification.classifier import Classifier, defect_kinds
from inspector.vision.grading.rules import Rules, default_rules
from inspector.vision.model import Model

UNTAUGHT = "untaught"


@dataclass(frozen=True)
class Recipe:
    name: str = UNTAUGHT
    model: Model = field(default_factory=Model)
    rules: Rules = field(default_factory=default_rules)
    classifier: Classifier | None = None  # names the defects

    @property
    def kinds(self) -> list[str]:
        return defect_kinds(self.classifier or self.model.network)

    def check_rules(self, origin: str) -> None:
        self.rules.check_kinds(self.kinds, origin)

    def other_pitch(self, pitch: Pitch) -> str | None:
        """In words, if it was taught on pixels of another size."""
        taught = self.model.pitch
        if taught.is_like(pitch) or not self.model.taught:
            return None
        return f"{self.name} was taught at {taught.words} mm per pixel, not {pitch.words}"

    @cached_property
    def rules_digest(self) -> str:
        """Tells edits of the rules apart, which the recipe's version does not."""
        stated = self.rules.model_dump_json(exclude_defaults=True)
        return hashlib.sha256(stated.encode()).hexdigest()[:8]
