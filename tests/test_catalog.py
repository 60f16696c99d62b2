import pytest

from api_schemas.batches import BatchRequest
from sigfactor.catalog import ANALYSES, SPEC_ADAPTER

BOUNDS = {
    "integer": [("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")],
    "number": [("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")],
    "string": [("maxLength", "enum", "const", "format")],
    "array": [("maxItems",)],
}


def _unbounded(schema, path):
    if isinstance(schema, dict) and not schema.get("readOnly"):
        kind = schema.get("type")
        needed = BOUNDS.get(kind, []) if isinstance(kind, str) else []
        if not all(set(keywords) & set(schema) for keywords in needed) and not {
            "enum",
            "const",
        } & set(schema):
            yield path
        for name, part in schema.items():
            if name not in ("examples", "default"):
                yield from _unbounded(part, f"{path}.{name}")
    elif isinstance(schema, list):
        for part in schema:
            yield from _unbounded(part, path)


def test_everything_that_a_request_holds_has_bounds():
    assert list(_unbounded(BatchRequest.model_json_schema(), "")) == []


@pytest.mark.parametrize("analysis", ANALYSES.values(), ids=ANALYSES)
def test_a_spec_with_its_defaults_filled_in_is_the_same_spec(analysis):
    for example in analysis.spec.model_json_schema()["examples"]:
        spec = SPEC_ADAPTER.validate_python(example)
        assert SPEC_ADAPTER.validate_python(spec.model_dump(mode="json", by_alias=True)) == spec
        assert 0 <= spec.cost_s(10**4) <= spec.cost_s(10**9)
