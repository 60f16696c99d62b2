"""The analyses on offer. Routes, OpenAPI, the worker and the command all follow from this list."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from inspect import cleandoc
from typing import TYPE_CHECKING, Annotated, Any, Union

from pydantic import Field, TypeAdapter

from sigfactor.analyses.base import Result, Spec
from sigfactor.analyses.bearing.spec import BearingResult, BearingSpec
from sigfactor.analyses.cohort.spec import CohortResult, CohortSpec
from sigfactor.analyses.compare.spec import CompareResult, CompareSpec
from sigfactor.analyses.fmri.spec import FmriResult, FmriSpec
from sigfactor.analyses.ica.spec import IcaResult, IcaSpec
from sigfactor.analyses.inspect.spec import InspectResult, InspectSpec
from sigfactor.analyses.nmf.spec import NmfResult, NmfSpec
from sigfactor.analyses.robust_nmf.spec import RobustNmfResult, RobustNmfSpec
from sigfactor.analyses.shift_nmf.spec import ShiftNmfResult, ShiftNmfSpec
from sigfactor.analyses.synergies.spec import SynergiesResult, SynergiesSpec

if TYPE_CHECKING:
    from sigfactor.analyses.outcome import Inputs, Outcome, Progress


@dataclass(frozen=True, slots=True)
class Analysis:
    spec: type[Spec]
    result: type[Result]

    @property
    def name(self) -> str:
        return str(self.spec.model_fields["analysis"].default)

    @property
    def summary(self) -> str:
        return cleandoc(self.spec.__doc__ or "")

    def load(self) -> Callable[["Inputs", Any, "Progress"], "Outcome"]:
        """Import the run function, and with it the kernels that the API must never load."""
        module = import_module(f"sigfactor.analyses.{self.name}.run")
        return module.run  # type: ignore[no-any-return]


ANALYSES = {
    analysis.name: analysis
    for analysis in (
        Analysis(InspectSpec, InspectResult),
        Analysis(NmfSpec, NmfResult),
        Analysis(ShiftNmfSpec, ShiftNmfResult),
        Analysis(RobustNmfSpec, RobustNmfResult),
        Analysis(IcaSpec, IcaResult),
        Analysis(SynergiesSpec, SynergiesResult),
        Analysis(CohortSpec, CohortResult),
        Analysis(CompareSpec, CompareResult),
        Analysis(BearingSpec, BearingResult),
        Analysis(FmriSpec, FmriResult),
    )
}


if TYPE_CHECKING:
    AnySpec = Spec
    AnyResult = Result
else:
    AnySpec = Annotated[
        Union[*(analysis.spec for analysis in ANALYSES.values())], Field(discriminator="analysis")
    ]
    AnyResult = Union[*(analysis.result for analysis in ANALYSES.values())]

SPEC_ADAPTER: TypeAdapter[Spec] = TypeAdapter(AnySpec)
