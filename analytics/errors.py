"""The exception for invalid input."""

from .messages import Message


class DataError(ValueError):
    """Invalid input. `template` names the cause and the remedy; it is translated and takes `values` when shown."""

    def __init__(self, template: str, /, **values: object) -> None:
        super().__init__(template)
        self.message = Message(template, **values)

    def __str__(self) -> str:
        return str(self.message)
