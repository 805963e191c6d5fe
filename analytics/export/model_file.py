"""A model as versioned JSON. docs/model-file.md describes the format."""

from collections.abc import Callable, Mapping, Sequence
from math import ceil
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Union

import numpy as np
import pandas as pd
from pydantic import Field as Limits
from pydantic import TypeAdapter, ValidationError

from ..core.atomic_files import write_atomically
from ..core.versioning import Document, Header, JsonFormat
from ..errors import DataError
from ..learners.registry import Method
from ..models.annotations import Annotations
from ..models.distribution import MAGNITUDE_QUANTILES, Distribution
from ..models.ensemble import Decision, Ensemble, combine_members
from ..models.model import Model
from ..models.predictor import Predictor
from ..tables.formulas.derivation import Derivation
from ..tables.inference.targets import suggest_positive
from ..tables.new_data.field_recipe import TableLayout
from ..tables.related.plan import RecipePlan
from ..tables.schema import Field
from .stored_members import (
    Index,
    NonNegative,
    NonNegativeList,
    StoredMember,
    StoredRegressionTree,
    StoredRuleSet,
    StoredSchema,
    StoredTree,
    require_valid,
)
from .stored_policy import StoredPolicy
from .stored_recipe import check_recipe
from .stored_scorecard import StoredScorecard
from .writers import get_writer

MAX_MEGABYTES = 500
_MAX_SUGGESTION_ROWS = 100_000


def _migrate_from_1(document: Document) -> None:
    """Version 1 has no class of interest, so it is suggested from the target's names and training counts."""
    target, member = document["target"], document["members"][0]
    counts = TypeAdapter(NonNegativeList).validate_python(
        member["counts"][0] if member["kind"] == "tree" else member["totals"]
    )
    scale = _MAX_SUGGESTION_ROWS / max(sum(counts), _MAX_SUGGESTION_ROWS)  # case weights can make counts enormous
    codes = np.repeat(np.arange(len(counts)), [ceil(count * scale) for count in counts])
    labels = pd.Series(pd.Categorical.from_codes(codes, target["categories"]), name=target["name"])
    positive = target["categories"].index(suggest_positive(labels))
    document |= {"positive": positive, "cutoff": None, "decision": "vote", "distributions": []}


FORMAT = JsonFormat(
    "ponkan-model",
    [_migrate_from_1],
    invalid_error=lambda: DataError(
        "This is not a Ponkan model file, or it was cut short. Choose another file, or save the model again."
    ),
    newer_error=lambda version: DataError(
        "This model file is from a newer Ponkan (format {version}). Upgrade Ponkan to open it.", version=version
    ),
)


type _Members = tuple[list[StoredMember], Decision]  # the file's `members` and `decision`

# By the predictor's kind. An entry serves both writing and loading.
_MEMBER_SCHEMAS: Mapping[str, type[StoredMember]] = frozendict(
    tree=StoredTree,
    regression_tree=StoredRegressionTree,
    rule_set=StoredRuleSet,
    scorecard=StoredScorecard,
    policy=StoredPolicy,
)

if TYPE_CHECKING:
    _AnyMember = StoredMember
else:
    _AnyMember = Annotated[Union[*_MEMBER_SCHEMAS.values()], Limits(discriminator="kind")]


def _store_member(member: Predictor, fields: Sequence[Field]) -> StoredMember:
    return get_writer(_MEMBER_SCHEMAS, member, "JSON").from_predictor(member, fields)


def _store_single(predictor: Predictor, fields: Sequence[Field]) -> _Members:
    return [_store_member(predictor, fields)], "vote"


def _store_ensemble(ensemble: Ensemble, fields: Sequence[Field]) -> _Members:
    return [_store_member(member, fields) for member in ensemble.members], ensemble.decision


_WRITERS: Mapping[str, Callable[[Any, Sequence[Field]], _Members]] = frozendict(
    dict.fromkeys(_MEMBER_SCHEMAS, _store_single), ensemble=_store_ensemble
)


class _StoredModel(Header, StoredSchema):
    method: Method | Literal["policy"]
    fields: tuple[Field, ...]
    target: Field
    loss: list[list[NonNegative]] | None
    smoothing: NonNegative
    members: list[_AnyMember]
    positive: Index
    cutoff: Annotated[float, Limits(ge=0, le=1)] | None
    decision: Decision
    distributions: tuple[Distribution, ...]
    annotations: Annotations = Annotations()
    derivation: Derivation = Derivation()
    recipe_plan: RecipePlan = RecipePlan()
    table_layouts: tuple[TableLayout, ...] = ()
    source_distributions: tuple[Distribution, ...] = ()
    score_distribution: Distribution | None = None

    def to_model(self) -> Model:
        is_regression = self.target.kind == "number"
        class_count = 1 if is_regression else len(self.target.categories)
        require_valid(class_count > 0, "target")
        require_valid(all(member.fits_target(is_regression) for member in self.members), "target")
        if is_regression:
            require_valid(len(self.members) == 1 and self.loss is None and self.cutoff is None, "target")
        require_valid(len({field.name for field in self.fields}) == len(self.fields), "fields")
        for field in (*self.fields, self.target):
            _check_field(field)
        require_valid(self.loss is None or [len(row) for row in self.loss] == [class_count] * class_count, "loss")
        require_valid(len({member.kind for member in self.members}) == 1, "members")
        require_valid(len(self.members) == 1 or self.members[0].kind in ("tree", "rules"), "members")
        for kind in ("scorecard", "policy"):
            require_valid((self.method == kind) == (self.members[0].kind == kind), "method")
        require_valid(self.positive < class_count, "positive")
        require_valid(self.decision == "vote" or (len(self.members) > 1 and self.loss is not None), "decision")
        members = tuple(member.to_predictor(self.fields, class_count) for member in self.members)
        loss = None if self.loss is None else np.array(self.loss, np.float64)
        for distribution in self.distributions:
            _check_distribution(distribution, self.fields)
        _check_annotations(self.annotations, len(members[0].rule_counts))
        model = Model(
            self.method,
            self.fields,
            self.target,
            combine_members(members, self.decision),
            loss,
            self.smoothing,
            positive=self.positive,
            cutoff=self.cutoff,
            distributions=self.distributions,
            annotations=self.annotations,
            derivation=self.derivation,
            recipe_plan=self.recipe_plan,
            table_layouts=self.table_layouts,
            source_distributions=self.source_distributions,
            score_distribution=self.score_distribution,
        )
        if self.score_distribution:
            require_valid(model.scorecard is not None, "score_distribution")
            _check_distribution(self.score_distribution, (Field(name="points", kind="number"),))
        if model.policy:
            require_valid(self.cutoff is None and set(model.list_tested_names()) <= {*model.derivation.names}, "policy")
        _check_recipes(model)
        return model


def _check_field(field: Field) -> None:
    require_valid(len(set(field.categories)) == len(field.categories), "categories")
    require_valid(field.is_categorical or not field.categories, "categories")
    require_valid(not field.cuts or len(field.cuts) == len(field.categories) - 1, "cuts")
    require_valid(list(field.cuts) == sorted(field.cuts), "cuts")


def _check_recipes(model: Model) -> None:
    for recipe in (model.field_recipe, model.scoring_recipe):
        for field in recipe.list_source_fields():
            _check_field(field)
        check_recipe(recipe)
    names = model.list_tested_names()
    require_valid(model.scoring_recipe.restrict(names) == model.field_recipe.restrict(names), "annotations")
    for distribution in model.source_distributions:
        _check_distribution(distribution, model.derivation.sources)


def _check_distribution(distribution: Distribution, fields: tuple[Field, ...]) -> None:
    require_valid(distribution.field < len(fields) and distribution.row_count > 0, "distributions")
    field, edges = fields[distribution.field], distribution.edges
    bin_count = len(field.categories) if field.is_categorical else len(edges) + 1
    require_valid(len(distribution.counts) == bin_count and list(edges) == sorted(edges), "distributions")
    require_valid(len(distribution.magnitudes) in (0, len(MAGNITUDE_QUANTILES)), "distributions")


def _check_annotations(annotations: Annotations, rule_count: int) -> None:
    numbers = [*dict(annotations.segment_names), *annotations.failed_rules]
    if calibration := annotations.calibration:
        numbers += dict(calibration.rules)
        edges = list(calibration.edges)
        require_valid(len(calibration.bins) == len(edges) + 1 and edges == sorted(edges), "annotations")
    require_valid(max(numbers, default=0) <= rule_count, "annotations")
    require_valid(annotations.value_field is None or annotations.value_field.kind == "number", "annotations")


def serialize_model(model: Model) -> bytes:
    """Serialize `model`. Of a field that it never tests, only the name and the kind are written."""
    tested = set(model.list_tested_fields())
    fields = tuple(
        field if index in tested else Field(name=field.name, kind=field.kind)
        for index, field in enumerate(model.fields)
    )
    members, decision = get_writer(_WRITERS, model.predictor, "JSON")(model.predictor, model.fields)
    stored = _StoredModel.model_construct(
        **FORMAT.header,
        method=model.method,
        fields=fields,
        target=model.target,
        loss=None if model.loss is None else model.loss.tolist(),
        smoothing=float(model.smoothing),
        members=members,
        positive=model.positive % len(model.first_member.class_totals),
        cutoff=model.cutoff,
        decision=decision,
        distributions=tuple(item for item in model.distributions if item.field in tested),
        annotations=model.annotations,
        derivation=model.derivation,
        recipe_plan=model.recipe_plan,
        table_layouts=model.table_layouts,
        source_distributions=model.source_distributions,
        score_distribution=model.score_distribution,
    )
    return stored.model_dump_json().encode()


def parse_model(content: bytes) -> Model:
    """Return the model in `content`. Every index is validated, since the kernels do no bounds checks."""
    _check_size(len(content))
    try:
        stored = _StoredModel.model_validate_json(FORMAT.upgrade_content(content))
    except ValidationError as error:
        require_valid(False, ".".join(str(part)[:40] for part in error.errors()[0]["loc"]))
    return stored.to_model()


def _check_size(size: int) -> None:
    if size > MAX_MEGABYTES * 2**20:
        raise DataError(
            "The model file has {size:,} MB, and can be at most {limit:,} MB. Check that this is the right file.",
            size=ceil(size / 2**20),
            limit=MAX_MEGABYTES,
        )


def save_model(model: Model, path: str | PathLike[str]) -> None:
    """Write `model` to `path` atomically."""
    content = serialize_model(model)
    _check_size(len(content))
    with write_atomically(Path(path)) as temporary_path:
        temporary_path.write_bytes(content)


def load_model(path: str | PathLike[str]) -> Model:
    """Load a model that `Model.save` wrote.

    Args:
        path: The model file.

    Raises:
        DataError: The file is unreadable, damaged, too large, or from a newer version of Ponkan.
    """
    try:
        _check_size(Path(path).stat().st_size)
        content = Path(path).read_bytes()
    except OSError as error:
        raise DataError(
            "The model file {path} cannot be read: {reason}. Check its name and folder.",
            path=path,
            reason=error.strerror,
        ) from error
    return parse_model(content)
