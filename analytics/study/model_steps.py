"""The steps from screened fields to a model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Indices
from ..errors import DataError
from ..evaluation.preset_search import PresetSearch, search_presets
from ..learners.base import Fit, Learner, load_learner_class
from ..learners.edits import EditResult, apply_edits
from ..learners.presets import get_rare_class_presets
from ..learners.registry import DEFAULT_REGRESSION_METHOD, METHODS, Method
from ..learners.settings import ModelSettings, StudySettings
from ..learners.training import create_learner, train_model
from ..messages import Message, _
from ..models.conditions import Condition, match_conditions
from ..models.distribution import SAMPLE_ROWS, Distribution, measure_distributions
from ..models.encoding import Cases, encode_inputs
from ..models.model import Model
from ..models.scorecard import Scaling
from ..models.tree import Tree
from ..stats.screening import Screening
from ..tables.new_data.field_recipe import FieldRecipe, build_layouts
from ..tables.schema import Field
from .analysis import SCALING_SETTINGS, Analysis
from .sample_steps import SampleSteps
from .step import step
from .target_settings import resolve_classes
lazy from ..stats.variables import sample_rows

SIZE_CAPACITY = 8  # results kept by each step that depends on the size setting
_SCORECARD_SETTINGS = ("max_terms", "interactions", "directions", "forced_fields", "omitted_fields")


@dataclass(frozen=True, eq=False)
class ModelSteps(SampleSteps):
    """The part of `Study` that trains the model."""

    stored: tuple[Analysis, Model] | None = field(default=None, repr=False)

    # Inputs

    def _select_fields(self, screening: Screening) -> tuple[Field, ...]:
        """Return the inputs that `screening` keeps, and those that are forced into a scorecard."""
        kept, model = set(screening.kept), self.analysis.model
        if model.method == "scorecard":
            kept.update(name for name in model.forced_fields if name in self.prepared.inputs)
        if not kept:
            raise DataError(
                "No usable field is left: each one is an ID, a constant, mostly empty, or was dropped. "
                "Keep at least one with the setting screening.overrules."
            )
        return tuple(self.prepared.fields[name] for name in self.prepared.inputs if name in kept)

    @cached_property
    def fields(self) -> tuple[Field, ...]:
        """The model's inputs. A model file omits the values of untested fields, so those come from the table."""
        if not (model := self._stored_model):
            return self._select_fields(self.screening)
        tested, prepared = set(model.list_tested_fields()), self.prepared.fields
        return tuple(
            stored if index in tested else prepared.get(stored.name, stored)
            for index, stored in enumerate(model.fields)
        )

    def _encode_cases(self, rows: Indices, fields: tuple[Field, ...]) -> Cases:
        prepared = self.prepared
        inputs = encode_inputs(prepared.frame[[field.name for field in fields]].take(rows), fields)
        weights = self._get_case_weights(rows)
        return Cases(fields, prepared.target, inputs, self.labels[rows], weights, groups=self.split.get_groups(rows))

    @step(uses=["split", "fields"])
    def training(self) -> Cases:
        return self._encode_cases(self.split.train, self.fields)

    @step(uses=["training", "rare_rows"])
    def learning_cases(self) -> Cases:
        """`training`, with any further rows of a rare class. Those are weighted, so only a learner may read them."""
        return self.add_rare_rows(self.training)

    @step(uses=["split", "fields"])
    def holdout(self) -> Cases:
        return self._encode_cases(self.split.holdout, self.fields)

    # Settings

    @property
    def method(self) -> Method:
        """The method in use: the stored one, unless the target is a number and that method has no regression."""
        method = self.analysis.model.method
        return DEFAULT_REGRESSION_METHOD if self.is_regression and not METHODS[method].has_regression else method

    @step(uses=["split"])
    def _class_counts(self) -> Indices:
        """The training rows of each class; empty for a numeric target."""
        if self.is_regression:
            return np.empty(0, np.int64)
        return np.bincount(self.labels[self.split.train], minlength=len(self.prepared.target.categories))

    @property
    def _study_defaults(self) -> StudySettings:
        """The default model settings, with the training settings from outside `Analysis.model`."""
        return StudySettings(missing_tests=self.analysis.missing_tests, short_thresholds=self.analysis.short_thresholds)

    @step(uses=["learning_cases", "_study_defaults"], stage=Message("Choosing the presets"))
    def _c50_search(self) -> PresetSearch | None:
        """The search reads no model setting, so that changing one leaves the other presets as they are."""
        return None if self.is_regression else search_presets(self.learning_cases, self._study_defaults)

    def _is_searched(self, method: Method) -> bool:
        return self.analysis.presets and self.analysis.model.preset_version > 1 and method == "c50"

    def _get_search(self, method: Method) -> PresetSearch | None:
        return self._c50_search if self._is_searched(method) else None

    def _select_settings(self, method: Method, model: ModelSettings) -> StudySettings:
        """Return the study's defaults with those of `model` that train `method`. A change to another refits nothing."""
        unused, settings = {*SCALING_SETTINGS}, self._study_defaults
        if method == "scorecard":
            settings = settings.but(event_class=self.positive, field_bins=self.analysis.bins.edited)
        else:
            unused.update(_SCORECARD_SETTINGS)
        return settings.but(**{name: value for name, value in model.but(method=method) if name not in unused})

    def _apply_presets(self, method: Method, search: PresetSearch | None, class_counts: Indices) -> ModelSettings:
        """Return the settings of `method`, with the presets of `search`, or else those for a rare class."""
        model = resolve_classes(self.analysis.model, self.prepared, self.analysis.positive)
        settings = self._select_settings(method, model)
        if not self.analysis.presets:
            return settings
        presets = search.presets if search else get_rare_class_presets(class_counts, self.positive, method)
        counts_by_name = dict(zip(self.prepared.target.categories, class_counts.tolist(), strict=True))
        kept_fields = [name for name, is_kept in self.analysis.screening.overrules if is_kept]
        return presets.apply_to(settings, counts_by_name, kept_fields)

    def resolve_settings(self, method: Method) -> ModelSettings:
        """Return the model settings with `method` and its presets. A numeric target has no class settings."""
        if self.is_regression:
            model = self.analysis.model.but(costs=(), class_weight=(), rules=False, trials=1)
            return self._select_settings(method, model)
        return self._apply_presets(method, self._get_search(method), self._class_counts)

    @cached_property
    def settings(self) -> ModelSettings:
        """The settings that train the model: the user's, and a preset for each that is unset."""
        return self.resolve_settings(self.method)

    @property
    def preset_search(self) -> PresetSearch | None:
        """The result of cross-validating the presets of the method in use, if they are chosen that way."""
        return self._get_search(self.method)

    @property
    def weak_fields(self) -> tuple[str, ...]:
        """The many-valued fields that the presets leave out, unless `screening.overrules` keeps them."""
        return self.preset_search.presets.weak_fields if self.preset_search else ()

    @property
    def size_setting(self) -> str:
        """The name of the model setting that the size control changes."""
        return load_learner_class(self.method, self.is_regression).size_setting

    @property
    def _growth_settings(self) -> dict[str, Any]:
        return self.settings.model_dump(exclude={self.size_setting})

    @property
    def _size(self) -> Any:
        return getattr(self.settings, self.size_setting)

    # Training

    @step(uses=["learning_cases", "_growth_settings"])
    def learner(self) -> Learner:
        """The holder of the unpruned tree, which every value of the size setting shares."""
        search = self.preset_search
        if search and search.learner.settings.model_dump(exclude={self.size_setting}) == self._growth_settings:
            return search.learner
        return create_learner(self.learning_cases, self.settings)

    @step(uses=["learner"])
    def size_stops(self) -> tuple[float, ...]:
        """The values that the size control offers."""
        return self.learner.list_sizes()

    @step(uses=["learner", "_size"], capacity=SIZE_CAPACITY, stage=Message("Training the model"))
    def _unedited_fit(self) -> Fit:
        return self.learner.fit(self._size)

    @step("edits", uses=["learner", "_unedited_fit"], capacity=SIZE_CAPACITY)
    def edited(self) -> EditResult:
        return apply_edits(self._unedited_fit, self.learner.cases, self.settings, self.analysis.edits)

    @property
    def fit(self) -> Fit:
        return self.edited.fit

    @cached_property
    def _stored_model(self) -> Model | None:
        return self.stored[1] if self.stored and self.stored[0].has_same_training_settings(self.analysis) else None

    @property
    def _model_origin(self) -> Model | ModelSettings:
        """The stored model, or else the settings. A stored model thus needs no search for presets."""
        return self._stored_model or self.settings

    @step("edits", uses=["learning_cases", "_model_origin"], capacity=0)
    def _trained_model(self) -> Model:
        """The model without the class of interest, cut-off and scaling. A stored model spares `edited`."""
        return self._stored_model or self.fit.model

    @step(uses=["prepared"], capacity=0)
    def field_recipe(self) -> FieldRecipe:
        """How every derived field of the study is computed."""
        plan = self.recipe_plan
        layouts = build_layouts(self.source_table.frame, self.join_reports, None if plan.as_of_field else plan.as_of)
        return FieldRecipe(derivation=self.prepared.derivation, plan=plan, layouts=tuple(layouts))

    def _measure_sources(self, model: Model) -> tuple[Distribution, ...]:
        """Return the distributions of the untested columns that the formulas of `model` read, unless private."""
        sources, skipped_names = model.derivation.sources, set(model.list_tested_names())
        indices = [index for index, source in enumerate(sources) if source.name not in skipped_names]
        if not (indices := [index for index in indices if sources[index].name not in self.private_fields]):
            return ()
        rows = self.prepared.rows[self.split.train[sample_rows(len(self.split.train), SAMPLE_ROWS)]]
        frame = self.columns.raw[[source.name for source in sources]].take(rows)
        distributions = measure_distributions(encode_inputs(frame, sources), indices)
        return tuple(item for item in distributions if item.counts)

    @property
    def _scaling(self) -> Scaling:
        return Scaling(*(getattr(self.analysis.model, name) for name in SCALING_SETTINGS))

    def _deploy_model(self, trained: Model, cases: Cases) -> Model:
        """Return `trained` with the study's class, cut-off, scaling and recipe, and the fields of `cases`."""
        model = replace(trained, fields=cases.fields, positive=self.positive, cutoff=self.analysis.evaluation.cutoff)
        return model.with_scaling(self._scaling).with_distributions(cases.inputs).with_recipe(self.field_recipe)

    @step("evaluation.cutoff", uses=["_trained_model", "positive", "_scaling"], capacity=SIZE_CAPACITY)
    def model(self) -> Model:
        model = self._deploy_model(self._trained_model, self.training)
        return replace(model, source_distributions=self._measure_sources(model))

    @property
    def available_model(self) -> Model | None:
        """The model, if it is available without training."""
        return self.model if self._stored_model else vars(self).get("model")

    @step(uses=["_trained_model"], capacity=0)
    def tree(self) -> Tree:
        """The model's tree, or the first tree from which its rule set or ensemble was built."""
        return self.model.first_member.tree or self.fit.tree

    def refit_without_rows(self, rows: Indices) -> tuple[Model, Cases]:
        """Return a model screened, preset and trained without the prepared `rows`, and `rows` encoded for it."""
        training_rows = np.delete(np.arange(len(self.labels)), rows)
        fields = self._select_fields(self.screen_rows(training_rows))
        cases = self.add_rare_rows(sampled := self._encode_cases(training_rows, fields))
        if self._is_searched(self.method):
            search = search_presets(cases, self._study_defaults)
            settings = self._apply_presets(
                self.method, search, np.bincount(sampled.labels, minlength=cases.class_count)
            )
        else:
            settings = self.settings
        edited = apply_edits(train_model(cases, settings), cases, settings, self.analysis.edits)
        return self._deploy_model(edited.fit.model, sampled), self._encode_cases(rows, fields)

    # Conditions

    def select_matching_rows(self, conditions: Sequence[Condition]) -> pd.DataFrame:
        """Return the prepared rows that meet all `conditions`, in table order, with the partition of each."""
        training = self.split.train[match_conditions(conditions, self.training.inputs)]
        holdout = self.split.holdout[match_conditions(conditions, self.holdout.inputs)]
        rows = self.prepared.frame.take(np.union1d(training, holdout))
        partition = np.where(rows.index.isin(holdout), _("holdout"), _("training"))
        rows.insert(rows.shape[1], _("Partition"), partition, allow_duplicates=True)
        return rows
