"""What every analysis declares. The API imports this module, so it imports Pydantic only."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from pydantic import Field

from sigfactor.errors import InputError
from sigfactor.models import Model

Role = Literal["data", "events", "confounds", "sidecar", "mask", "reference"]
FILE = "file"
# Each of these belongs to the `data` input before it.
COMPANION_ROLES: tuple[Role, ...] = ("events", "confounds", "sidecar")


@dataclass(frozen=True, slots=True)
class Takes:
    """The inputs that an analysis takes in one role."""

    sources: tuple[str, ...] = (FILE,)  # FILE, or the analyses whose earlier jobs will do
    least: int = 0
    most: int = 1


class Spec(Model):
    """An analysis's parameters. The docstring of a subclass is the summary that users see."""

    analysis: str
    takes: ClassVar[Mapping[Role, Takes]] = {"data": Takes(least=1)}

    def cost_s(self, input_bytes: int) -> float:
        """Roughly the seconds that one core needs, which decides the job's queue."""
        raise NotImplementedError

    def check_inputs(self, inputs: Sequence[tuple[Role, str]]) -> None:
        """Refuse inputs that the analysis cannot use. Each is a role and its source."""
        for index, (role, source) in enumerate(inputs):
            if role not in self.takes:
                raise InputError(
                    "invalid_inputs",
                    f"inputs.{index}.role: {self.analysis} takes no {role} input, "
                    f"only {', '.join(self.takes)}.",
                )
            if source not in (sources := self.takes[role].sources):
                raise InputError(
                    "invalid_inputs",
                    f"inputs.{index}: the {role} input of {self.analysis} must be "
                    f"{' or '.join(map(_describe, sources))}, not {_describe(source)}.",
                )
        _check_companions([role for role, _ in inputs])
        counts = Counter(role for role, _ in inputs)
        for role, takes in self.takes.items():
            if not takes.least <= counts[role] <= takes.most:
                bound = (
                    f"at most {takes.most}"
                    if counts[role] > takes.most
                    else f"at least {takes.least}"
                )
                raise InputError(
                    "invalid_inputs",
                    f"inputs: {self.analysis} takes {bound} with the role {role}; "
                    f"there are {counts[role]}.",
                )


def _check_companions(roles: Sequence[Role]) -> None:
    free: set[Role] = set()
    for index, role in enumerate(roles):
        if role == "data":
            free = set(COMPANION_ROLES)
        elif role in COMPANION_ROLES:
            if role not in free:
                raise InputError(
                    "invalid_inputs",
                    f"inputs.{index}: put each {role} input after the data input that it belongs "
                    "to, one to each.",
                )
            free.remove(role)


def _describe(source: str) -> str:
    return "a file" if source == FILE else f"an earlier {source} job"


class Result(Model):
    """An analysis's findings, kept compact. Long arrays and tables are artifacts."""

    device: str = Field("cpu", description="`cpu`, or the name of the GPU that ran the solver.")
