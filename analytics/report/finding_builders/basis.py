"""Labels each finding of a sampled table "sample" or "all rows", since a slide may be shown without the others."""

from pydantic import BaseModel

from ...all_rows.stored import Counted
from ...messages import _
from ...study.study import Study
from ..all_rows import label_with_basis
from ..evidence_basis import describe_evaluation_basis, describe_model_basis
from ..findings import ChartFinding, Findings, TableFinding, Topic, TreeOutline
from ..verdict import join_sentences


def label_sentence(study: Study, text: str, counted: Counted | None) -> str:
    """Return the sentence `text` with its basis before the full stop."""
    if not text or not study.is_sample:
        return text
    return _("{text}.", text=label_with_basis(text.rstrip(".。"), study, counted))


def _label_slides[Value](study: Study, value: Value, counted: Counted | None) -> Value:
    """Return `value` with the basis in the caption of each slide within it."""
    result: object = value
    if isinstance(value, ChartFinding | TableFinding | TreeOutline):
        basis = _("Counted on all rows.") if counted else _("From the sample.")
        result = value.model_copy(update={"caption": join_sentences(basis, value.caption)})
    elif isinstance(value, list):
        result = [_label_slides(study, item, counted) for item in value]
    elif isinstance(value, BaseModel):
        result = value.model_copy(update={name: _label_slides(study, item, counted) for name, item in value})
    return result  # type: ignore[return-value]


def label_topic(study: Study, topic: Topic, counted: Counted | None) -> Topic:
    if not study.is_sample:
        return topic
    statements = [label_sentence(study, text, counted) for text in topic.statements]
    return _label_slides(study, topic, counted).model_copy(update={"statements": statements})


def label_findings(study: Study, findings: Findings) -> Findings:
    """Label the answer and the slides. The details, topics, actions and method label their own parts."""
    if not study.is_sample:
        return findings
    bases = dict.fromkeys(("segments", "segment_table", "tree", "scorecard"), study.model_counts)
    bases |= {"drivers": None, "gains": study.evaluation_counts}
    update = {name: _label_slides(study, getattr(findings, name), counted) for name, counted in bases.items()}
    notes = [*describe_model_basis(study), *describe_evaluation_basis(study)]
    return findings.model_copy(
        update=update
        | {
            "answer": label_with_basis(findings.answer, study, study.model_counts),
            "basis": notes[0].text,
            "warnings": [*findings.warnings, *dict.fromkeys(note.text for note in notes if note.style == "warning")],
        }
    )
