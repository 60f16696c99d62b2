"""What a client sends to start a job or to find jobs."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, AwareDatetime, ConfigDict, Field, model_validator

from api_schemas.pages import PageQuery
from sigfactor.analyses.base import Role
from sigfactor.catalog import ANALYSES, AnySpec
from sigfactor.models import Model
from sigfactor.readers.options import ReadOptions
from store.jobs import JobFilter
from store.records import Status

MAX_INPUTS = 500
MAX_LABELS = 32
_OPTION_NAMES = set(ReadOptions.model_fields)

# A filter is written `name:value`, so a name holds no colon.
LabelName = Annotated[str, Field(min_length=1, max_length=64, pattern=r"^[^:]+$")]
LabelValue = Annotated[str, Field(max_length=256)]
LabelFilter = Annotated[str, Field(max_length=321, pattern=r"^[^:]+:")]
MeasuredAt = Annotated[
    AwareDatetime,
    Field(ge=datetime(1970, 1, 1, tzinfo=UTC), lt=datetime(3000, 1, 1, tzinfo=UTC)),
    AfterValidator(lambda time: time.astimezone(UTC)),
]


def _echo(description: str) -> Any:
    """A field that a job reports. It is accepted and ignored, so that inputs can be sent back."""
    return Field(None, description=description, json_schema_extra={"readOnly": True})


class JobSelector(Model):
    """The succeeded jobs that have all of these labels, and come before the new job in time."""

    labels: dict[LabelName, LabelValue] = Field(min_length=1, max_length=MAX_LABELS)
    since: AwareDatetime | None = Field(None, description="At or after this time.")
    until: AwareDatetime | None = Field(None, description="By default, the new job's own time.")
    order: Literal["asc", "desc"] = Field(
        "asc", description="Take the oldest, as for a baseline, or the newest, as for a last visit."
    )
    limit: int | None = Field(
        None, ge=1, le=MAX_INPUTS, description="By default, as many as the analysis takes."
    )


class InputRef(ReadOptions):
    """A stored file and how to read it, or earlier jobs; and their role."""

    signal: str | None = Field(None, max_length=64, description="The id of an upload.")
    job: str | None = Field(None, max_length=64, description="The id of a succeeded job.")
    jobs: JobSelector | None = Field(None, description="Earlier jobs, by their labels.")
    role: Role = "data"
    name: str | None = _echo("The file's name.")
    bytes: int | None = _echo("The file's size.")
    sha256: str | None = _echo("The file's checksum.")
    read: dict[str, Any] | None = _echo("The format, shape, rate and start, as they were read.")

    @model_validator(mode="after")
    def _names_one_source(self) -> Self:
        if [self.signal, self.job, self.jobs].count(None) != 2:
            raise ValueError("give exactly one of signal, job and jobs")
        if self.signal is None and self.options():
            raise ValueError(f"{', '.join(self.options())} can only be given with a signal")
        return self

    def options(self) -> dict[str, Any]:
        return self.model_dump(include=_OPTION_NAMES, exclude_none=True)


class JobRequest(Model):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "inputs": [{"signal": "sig_5f0c1d6e2b9a4c7d8e3f6a1b0c9d2e4f"}],
                    "spec": {"analysis": "synergies"},
                    "labels": {"patient": "p17", "visit": "2"},
                    "measured_at": "2026-11-03T09:30:00Z",
                }
            ]
        }
    )

    inputs: list[InputRef] = Field(min_length=1, max_length=MAX_INPUTS)
    spec: AnySpec
    labels: dict[LabelName, LabelValue] = Field(
        {}, max_length=MAX_LABELS, description="Your own tags, to find or erase jobs by."
    )
    measured_at: MeasuredAt | None = Field(
        None, description="When the recording was made. Lists are in this order, where it is given."
    )
    webhook: str | None = Field(
        None,
        max_length=2048,
        description="Gets a signed notice when the job ends. The operator lists the hosts allowed.",
    )
    pinned: bool = Field(False, description="Spares the job and its inputs from retention.")


def label_pairs(filters: list[str]) -> list[tuple[str, str]]:
    return [(name, value) for name, _, value in (text.partition(":") for text in filters)]


class JobQuery(PageQuery):
    status: Status | None = None
    analysis: Annotated[str, Field(pattern=f"^({'|'.join(ANALYSES)})$")] | None = None
    label: list[LabelFilter] = Field(
        [], max_length=MAX_LABELS, description="`name:value`. Repeat it to ask for all of several."
    )

    def wanted(self) -> JobFilter:
        return JobFilter(self.status, self.analysis, label_pairs(self.label))


class EraseQuery(Model):
    label: list[LabelFilter] = Field(
        min_length=1,
        max_length=MAX_LABELS,
        description="`name:value`. Repeat it to erase only the jobs that have all of several.",
    )

    def wanted(self) -> JobFilter:
        return JobFilter(labels=label_pairs(self.label))
