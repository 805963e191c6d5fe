"""The note on adopting a method from the comparison."""

from functools import reduce

from analytics.messages import Listing, _
from analytics.report.blocks import Text
from analytics.report.sections.compare import list_additions
from analytics.study.study import Study


def describe_adoption(study: Study) -> list[Text]:
    """Return notes on what adopting a method resets, and what it keeps."""
    texts = [_("Using a method keeps your other settings, such as the depth and the minimum size.")]
    if additions := list_additions(study):
        texts.append(_("It removes {additions}.", additions=Listing(additions)))
    if edits := study.analysis.edits:
        texts.append(
            _(
                "Your edits ({count}) stay: each is in effect if the new tree has its node, and none is in a rule set.",
                count=len(edits),
            )
        )
    return [
        Text(text=reduce(lambda first, second: _("{first} {second}", first=first, second=second), texts), style="note")
    ]
