"""The frozen settings of one study. `Study` turns them and a table into results."""

from functools import reduce
from typing import Any, Self

from ..action_list.settings import ActionListSettings
from ..all_rows.stored import StoredCounts
from ..core.frozen import Frozen
from ..evaluation.rule_settings import RuleSettings
from ..evaluation.settings import EvaluationSettings, Partition
from ..evaluation.stability.settings import StabilitySettings
from ..learners.settings import ModelSettings
from ..models.naming import Naming
from ..models.stored_conditions import Edit, RuleNote
from ..policy.search.settings import SearchSettings
from ..policy.settings import PolicySettings
from ..stats.bins.settings import BinSettings
from ..stats.settings import PairTestSettings, ScreeningSettings
from ..tables.related.settings import Recipe
from ..tables.sample_settings import SampleSettings
from ..tables.settings import Preparation, ReadOptions

SCALING_SETTINGS = ("base_score", "base_odds", "points_to_double")  # of `model`; they apply after training
_TRAINING_SETTINGS = (
    "target",
    "positive",
    "reading",
    "sample",
    "recipe",
    "preparation",
    "partition",
    "screening",
    "model",
    "presets",
    "missing_tests",
    "short_thresholds",
    "edits",
)


class Analysis(Frozen):
    """The immutable settings of a study. docs/formats.md describes each field."""

    question: str = ""
    target: str | None = None  # None: the suggested one
    positive: str | None = None  # the class of interest; None: the suggested one
    naming: Naming = Naming()
    reading: ReadOptions = ReadOptions()
    sample: SampleSettings = SampleSettings()
    recipe: Recipe = Recipe()
    preparation: Preparation = Preparation()
    partition: Partition = Partition()
    screening: ScreeningSettings = ScreeningSettings()
    test: PairTestSettings = PairTestSettings()
    bins: BinSettings = BinSettings()
    model: ModelSettings = ModelSettings()
    presets: bool = True  # let the study choose the settings that `model` leaves unset
    missing_tests: bool = True  # offer "is missing" to the method as a test
    short_thresholds: bool = True  # take the shortest threshold that parts the same training rows
    edits: tuple[Edit, ...] = ()
    rules: RuleSettings = RuleSettings()
    rule_notes: tuple[RuleNote, ...] = ()
    evaluation: EvaluationSettings = EvaluationSettings()
    policy: PolicySettings = PolicySettings()
    stability: StabilitySettings = StabilitySettings()
    search: SearchSettings = SearchSettings()
    action_list: ActionListSettings = ActionListSettings()
    compare_requested: bool = False  # include the comparison of methods in reports even where it is slow
    disclosed_fields: tuple[str, ...] = ()  # private fields whose values the results may show, if they use them
    all_rows: StoredCounts = ()  # the results that were counted on all rows of a sampled table

    @property
    def attachment_keys(self) -> tuple[str, ...]:
        """The keys in `Study.attachments` that the settings refer to."""
        keys = (*(table.file for table in self.recipe.tables), self.sample.rare_rows_file)
        return tuple(dict.fromkeys(key for key in keys if key is not None))

    def get_setting(self, path: str) -> Any:
        """Return the value at the dotted `path`, such as `model.max_depth`."""
        return reduce(getattr, path.split("."), self)

    def with_setting(self, path: str, value: object) -> Self:
        """Return a validated copy with one setting changed.

        Args:
            path: The setting's dotted path, such as `model.max_depth`.
            value: Its new value. An invalid one raises `DataError`.
        """
        group, _, name = path.rpartition(".")
        return (
            self.with_setting(group, self.get_setting(group).but(**{name: value}))
            if group
            else self.but(**{name: value})
        )

    def with_note(self, note: RuleNote) -> Self:
        """Return a copy in which `note` replaces any other on the same rule. An empty `note` removes it."""
        others = tuple(other for other in self.rule_notes if other.place != note.place)
        return self.but(rule_notes=(*others, note) if note.name or note.note else others)

    def has_same_training_settings(self, other: Analysis) -> bool:
        """Return whether `other` differs only in settings that the model does not depend on."""
        if self.model.method == "scorecard" and self.bins.edited != other.bins.edited:
            return False
        other = other.but(model=other.model.but(**self.model.model_dump(include={*SCALING_SETTINGS})))
        return all(self.get_setting(name) == other.get_setting(name) for name in _TRAINING_SETTINGS)
