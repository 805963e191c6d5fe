from tests.export.conftest import engine, get_engine, score_with_pmml  # noqa: F401
