"""The parameters and result of `ica`, and the fit parameters that `fmri` shares."""

from collections.abc import Mapping
from typing import Annotated, ClassVar, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from sigfactor.analyses.base import Result, Role, Spec, Takes
from sigfactor.models import Model

MOST_COMPONENTS = 512
MOST_CHANNELS = 2048

Contrast = Literal["tanh", "cube", "gauss"]
ChannelName = Annotated[str, Field(min_length=1, max_length=256)]
Index = Annotated[int, Field(ge=0, le=100_000, strict=True)]
Seconds = Annotated[float, Field(ge=-1e12, le=1e12)]


class SeparationSpec(Spec):
    """How independent components are fitted."""

    algorithm: Literal["lbfgs", "newton3", "fastica", "infomax"] = Field(
        "lbfgs",
        description="How the components are found. `lbfgs`: FastICA's solution by a quasi-Newton "
        "method, the fastest. `fastica`: the symmetric, stabilised fixed-point iteration. "
        "`newton3`: its third-order variant. `infomax`: extended infomax, whose sources may be "
        "slightly correlated.",
    )
    contrast: Contrast | None
    restarts: int = Field(
        0,
        ge=0,
        le=30,
        description="How many times to repeat the fit from other random starts, to score each "
        "component's `stability`. 10 is usual.",
    )
    max_iter: int = Field(2000, ge=1, le=100_000, description="The most iterations of one fit.")
    tol: float = Field(
        1e-6,
        ge=1e-7,
        le=0.1,
        description="A fit has converged when every entry of its gradient is below this.",
    )
    seed: int = Field(0, ge=0, le=2**53, description="The seed of the fit's random start.")

    @model_validator(mode="after")
    def _infomax_takes_tanh(self) -> Self:
        if self.algorithm == "infomax" and self.contrast not in (None, "tanh"):
            raise ValueError("infomax is defined for the contrast tanh alone")
        return self

    def fit_cost_s(self, components: float, samples: float) -> float:
        passes = {"fastica": 400, "newton3": 700}.get(self.algorithm, 100)
        return (1 + self.restarts) * passes * samples * components * (components + 10) * 6e-11


class IcaSpec(SeparationSpec):
    """Separate EEG, ECG or any linear mixture into independent sources, and remove some of them."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"analysis": "ica"},
                {"analysis": "ica", "highpass_hz": 1, "correlate_with": ["EOG*"], "remove": [2]},
            ]
        }
    )
    takes: ClassVar[Mapping[Role, Takes]] = {
        "data": Takes(least=1),
        "events": Takes(),
        "reference": Takes(("ica",)),
    }

    analysis: Literal["ica"] = Field("ica", description="The name of the analysis.")
    components: int | None = Field(
        None,
        ge=1,
        le=MOST_COMPONENTS,
        description="How many sources to find. By default, and at most, the rank of the data.",
    )
    contrast: Contrast = Field(
        "tanh",
        description="The measure of non-Gaussianity. `tanh` suits most data. `cube` (kurtosis) "
        "favours sparse sources, and outliers too. `gauss` heeds outliers least.",
    )
    highpass_hz: float | None = Field(
        None,
        ge=0,
        le=1e9,
        description="The cut-off in Hz of a high-pass filter for the fit alone; 0 for none. By "
        "default 1 for EEG file formats, channels in volts and EEG or ECG channel names, else 0.",
    )
    skip: list[Annotated[list[Seconds], Field(min_length=2, max_length=2)]] = Field(
        [],
        max_length=10_000,
        description="Spans `[start_s, end_s]` on the file's clock to leave out of the fit. "
        "Annotations whose label starts with `bad` are always left out.",
    )
    max_amplitude: float | None = Field(
        None,
        gt=0,
        le=1e300,
        description="An amplitude limit, in the unit of the data. Samples within 0.25 s of a "
        "larger value in any high-passed channel are left out of the fit.",
    )
    exclude: list[ChannelName | Index] = Field(
        [],
        max_length=10_000,
        description="Channels to keep out of the fit, and unchanged in the cleaned recording: "
        "names, globs or positions. Trigger channels are always kept out.",
    )
    correlate_with: list[ChannelName | Index] = Field(
        [],
        max_length=8,
        description="Reference channels, such as EOG or ECG, to correlate each source with.",
    )
    remove: list[Index] | None = Field(
        None,
        max_length=MOST_COMPONENTS,
        description="The indices, from 0, of the components to subtract from the unfiltered input, "
        "which gives a cleaned recording. Pass the job that showed them as the input `reference`.",
    )

    @model_validator(mode="after")
    def _spans_are_ordered(self) -> Self:
        for start_s, end_s in self.skip:
            if start_s >= end_s:
                raise ValueError(f"skip: the span from {start_s:g} s must end after it starts")
        return self

    def cost_s(self, input_bytes: int) -> float:
        values = input_bytes / 3
        # The channel count is unknown until the file is read; larger files tend to have more.
        channels = self.components or min(max(values ** (1 / 4), 8), 128)
        return values * 1e-7 + self.fit_cost_s(channels, values / channels)


class SeparationResult(Result):
    """How the fit went."""

    components: int = Field(description="The number of components.")
    rank: int = Field(description="The most components that the data hold.")
    converged: bool = Field(description="False if every attempt stopped at `max_iter`.")
    gradient_norm: float = Field(description="The largest entry of the gradient at the end.")
    iterations: int = Field(description="The iterations of the fit that was kept.")
    seed: int = Field(description="The kept fit's seed. After a failure the next two are tried.")


class Source(Model):
    """One component. Its figures describe the filtered samples that a fit would use."""

    component: int = Field(description="Its index.")
    variance: float = Field(description="Its share of the channels' variance.")
    kurtosis: float = Field(description="Excess kurtosis: 0 for a Gaussian, high for blinks.")
    near_gaussian: bool = Field(description="True if it cannot be told from Gaussian noise.")
    peak_channel: str = Field(description="The channel that it weighs on most.")
    r: list[float] = Field(description="Its correlation with each of `correlated_with`.")
    stability: float | None = Field(
        description="The ICASSO index over `restarts`; above 0.8 is stable. Null without them."
    )


class IcaResult(SeparationResult):
    """The separation X = mean + mixing @ sources."""

    applied: bool = Field(description="True if the fit is the `reference` job's, not a new one.")
    highpass_hz: float = Field(description="The filter of the fit; 0 for none.")
    samples_used: int = Field(description="The samples that were not skipped, missing or too big.")
    correlated_with: list[str] = Field(description="The channels that `correlate_with` names.")
    sources: list[Source] = Field(description="The components, the strongest first.")
    removed: list[int] | None = Field(description="Those taken out of the cleaned recording.")
