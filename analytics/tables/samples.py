"""The bundled sample data sets. data/README.md credits their sources."""

from datetime import date
from pathlib import Path
from typing import NamedTuple

from ..messages import Message, get_language
from .related.settings import Recipe, RelatedTable

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
# A wheel contains a copy of the repository's data directory.
DATA_DIRECTORY = (
    _PACKAGE_DIRECTORY / "data" if (_PACKAGE_DIRECTORY / "data").is_dir() else _PACKAGE_DIRECTORY.parent / "data"
)


class SampleDataset(NamedTuple):
    file_name: str  # relative to `DATA_DIRECTORY`
    target: str
    title: Message
    summary: Message
    question: Message
    related_file_names: tuple[str, ...] = ()  # in the main file's directory
    as_of: date | None = None

    @property
    def path(self) -> Path:
        return DATA_DIRECTORY / self.file_name

    @property
    def attachments(self) -> dict[str, Path]:
        """The related files, by their keys in `build_recipe`."""
        return {name: self.path.with_name(name) for name in self.related_file_names}

    def build_recipe(self) -> Recipe:
        """Return the recipe, which names new fields in the current language and leaves the other choices automatic."""
        tables = tuple(RelatedTable(name=path.stem, file=key) for key, path in self.attachments.items())
        return Recipe.from_values(tables=tables, as_of=self.as_of, language=get_language()) if tables else Recipe()


SAMPLES = (
    SampleDataset(
        "mlc_churn.csv",
        "churn",
        Message("Telecom churn"),
        Message("5,000 simulated customers: their plans, their calls, and who left."),
        Message("Which customers are likely to leave, and why?"),
    ),
    SampleDataset(
        "credit_data.csv",
        "Status",
        Message("Credit risk"),
        Message("4,454 loan applicants: their jobs, their means, and how they repaid."),
        Message("Which applicants are bad risks?"),
    ),
    SampleDataset(
        "textbook_churn.csv",
        "是否流失",
        Message("Classroom example"),
        Message("14 customers, in Chinese: small enough to work the tree out by hand."),
        Message("What tells the customers who leave from those who stay?"),
    ),
    SampleDataset(
        "subscriptions/customers.csv",
        "churned",
        Message("Three tables"),
        Message("2,000 simulated subscribers, their monthly usage, and a list of who left."),
        Message("Which signs in their usage come before customers leave?"),
        related_file_names=("usage.csv", "churned.csv"),
        as_of=date(2024, 6, 30),
    ),
)
