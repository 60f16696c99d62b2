"""The analyses on offer."""

from typing import Any, Self

from pydantic import BaseModel, Field

from sigfactor.analyses.base import Role, Takes
from sigfactor.catalog import Analysis


class AnalysisView(BaseModel):
    name: str
    summary: str
    inputs: dict[Role, Takes] = Field(description="How many it takes in each role, and of what.")
    spec: dict[str, Any] = Field(description="The JSON Schema of its spec.")
    result: dict[str, Any] = Field(description="The JSON Schema of its result.")

    @classmethod
    def from_catalog(cls, analysis: Analysis) -> Self:
        return cls(
            name=analysis.name,
            summary=analysis.summary,
            inputs=dict(analysis.spec.takes),
            spec=analysis.spec.model_json_schema(),
            result=analysis.result.model_json_schema(mode="serialization"),
        )


class AnalysisList(BaseModel):
    items: list[AnalysisView]
    reading_options: dict[str, Any] = Field(description="The JSON Schema of a file's options.")
