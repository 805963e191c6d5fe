"""Selection of an export's writer by the predictor's kind."""

from collections.abc import Mapping

from ..errors import DataError
from ..models.predictor import Predictor


def get_writer[Writer](writers: Mapping[str, Writer], predictor: Predictor, format_name: str) -> Writer:
    """Return the entry of `writers` for the kind of `predictor`, or raise a `DataError` that names `format_name`."""
    if predictor.kind not in writers:
        raise DataError(
            "A model of kind {kind} cannot be written as {format}. Choose another export.",
            kind=predictor.kind,
            format=format_name,
        )
    return writers[predictor.kind]
