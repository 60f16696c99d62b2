"""The analyses on offer."""

from functools import cache

from fastapi import APIRouter

from api_schemas.analyses import AnalysisList, AnalysisView
from sigfactor.catalog import ANALYSES
from sigfactor.readers.options import ReadOptions

router = APIRouter(prefix="/v1", tags=["analyses"])


@router.get("/analyses")
async def list_analyses() -> AnalysisList:
    """Each analysis, with the JSON Schema of its spec and of its result."""
    return _catalogue()


@cache
def _catalogue() -> AnalysisList:
    return AnalysisList(
        items=[AnalysisView.from_catalog(entry) for entry in ANALYSES.values()],
        reading_options=ReadOptions.model_json_schema(),
    )
