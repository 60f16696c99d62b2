"""The parameters and result of `fmri`."""

from collections.abc import Mapping
from typing import Annotated, ClassVar, Literal

from pydantic import ConfigDict, Field

from sigfactor.analyses.base import Role, Takes
from sigfactor.analyses.ica.spec import ChannelName, Contrast, SeparationResult, SeparationSpec
from sigfactor.models import Model

MOST_RUNS = 100
SHORTEST_TR_S, LONGEST_TR_S = 0.02, 30.0

Finding = Literal["task_related", "inconclusive", "not_related", "timing_in_doubt", "motion"]
TrSource = Literal["request", "sidecar", "header"]


class FmriSpec(SeparationSpec):
    """Find the spatial components of preprocessed fMRI runs, and those that follow the task."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"analysis": "fmri"},
                {"analysis": "fmri", "tr_s": 3, "voxel_mm": [4, 4, 6], "skip_volumes": 2},
            ]
        }
    )
    takes: ClassVar[Mapping[Role, Takes]] = {
        "data": Takes(least=1, most=MOST_RUNS),
        "events": Takes(most=MOST_RUNS),
        "confounds": Takes(most=MOST_RUNS),
        "sidecar": Takes(most=MOST_RUNS),
        "mask": Takes(),
    }

    analysis: Literal["fmri"] = Field("fmri", description="The name of the analysis.")
    tr_s: float | None = Field(
        None,
        ge=SHORTEST_TR_S,
        le=LONGEST_TR_S,
        description="The repetition time in seconds. By default it is read from the BIDS sidecar, "
        "or else from the image's header, unless that gives no unit or exactly 1 s.",
    )
    voxel_mm: list[Annotated[float, Field(ge=0.01, le=100)]] | None = Field(
        None,
        min_length=3,
        max_length=3,
        description="The voxel size in mm along the image's three axes. By default it is read from "
        "the header, if a unit or an affine vouches for it.",
    )
    fwhm_mm: float = Field(
        6.0,
        ge=0,
        le=50,
        description="The full width at half maximum, in mm, of the spatial smoothing; 0 for runs "
        "already smoothed.",
    )
    skip_volumes: int = Field(
        0,
        ge=0,
        le=10_000,
        description="Dummy volumes to drop from the start of each run. Onsets still count from "
        "the file's first volume.",
    )
    slice_reference: float = Field(
        0.5,
        ge=0,
        le=1,
        description="The moment within each TR that a volume stands for: 0 is its start, 0.5 its "
        "middle. Use the reference of the slice-timing correction.",
    )
    drift_cutoff_s: float = Field(
        128.0,
        ge=10,
        le=1e6,
        description="Drift with a period above this many seconds is removed. The cut-off is "
        "lengthened where it would remove a slow task.",
    )
    confounds: list[ChannelName] | None = Field(
        None,
        max_length=1000,
        description="The columns of the confounds file to remove, as names or globs. By default "
        "the six motion parameters, or every column of a file without a header.",
    )
    components: int = Field(20, ge=1, le=200, description="How many spatial components to find.")
    contrast: Contrast | None = Field(
        None,
        description="The measure of non-Gaussianity: `tanh`, `cube` or `gauss`. By default `cube` "
        "where there are 100 voxels per component and no spikes, and otherwise `tanh`.",
    )
    z_threshold: float = Field(
        2.4, ge=0.5, le=100, description="The |z| above which a voxel belongs to a cluster."
    )
    min_cluster_voxels: int = Field(
        10, ge=2, le=1_000_000, description="The fewest voxels that a listed cluster may have."
    )

    def cost_s(self, input_bytes: int) -> float:
        values = 2 * input_bytes  # compressed, and mostly background
        return values * 2e-8 + self.fit_cost_s(self.components, min(values / 400, 3e5))


class RunFacts(Model):
    """One run as it was analysed."""

    volumes: int = Field(description="Its volumes, less `skip_volumes`.")
    tr_s: float = Field(description="The repetition time that was used.")
    tr_source: TrSource = Field(description="Where that came from.")
    drift_cutoff_s: float = Field(description="The drift cut-off that was used.")
    odd_volumes: list[int] = Field(description="Outliers that were left out, by index in the file.")
    confounds: int = Field(description="The confound columns that were removed.")
    largest_fd_mm: float | None = Field(
        description="The largest framewise displacement; null without motion columns."
    )


class TaskMatch(Model):
    """The component that best follows one condition, turned so that its best r is positive."""

    condition: str = Field(description="The trial type; `all` pools them where there are several.")
    finding: Finding = Field(
        description="`task_related`: p is under 0.01, or under 0.05 with a best r over 0.6. "
        "`inconclusive`: only one of those last two holds. `not_related`: neither does. But "
        "`motion` if the component looks like head motion, and `timing_in_doubt` if its map falls "
        "during the task."
    )
    component: int = Field(
        description="The component with the largest |r| at any lag. One that rises with the task "
        "is preferred if its r is within 0.1."
    )
    turned: bool = Field(description="True if its map and time course had to be negated.")
    r: float = Field(description="Its correlation with the predicted response, at zero lag.")
    best_lag_s: float = Field(description="The lag of its largest r; negative is early.")
    r_at_best_lag: float = Field(description="That r. For a group, each r is the runs' mean.")
    run_r: list[float | None] = Field(description="Each run's r at that lag; null if it lacks it.")
    p: float = Field(
        description="The share of shuffled designs that some component matches as well at some lag."
    )
    zero_lag_component: int = Field(description="The component with the largest |r| at zero lag.")
    zero_lag_r: float = Field(description="That |r|.")
    map_skewness: float = Field(description="Of the turned map: positive for an activation.")
    motion_r: float | None = Field(
        description="The largest |r| of its time course, before the confounds are removed, with a "
        "motion column; null without them."
    )


class ComponentFacts(Model):
    """One map and its time course."""

    component: int = Field(description="Its index.")
    variance: float = Field(description="Its share of the cleaned data's variance.")
    skewness: float = Field(description="Of its map, which is signed so that this is positive.")
    motion_likeness: float = Field(
        description="The multiple correlation of its map with what a rigid move of the head adds."
    )
    stability: float | None = Field(
        description="The ICASSO index over `restarts`; above 0.8 is stable. Null without them."
    )


class ClusterFacts(Model):
    """Connected voxels of one sign beyond `z_threshold`."""

    condition: str | None = Field(description="Whose turned map it is in; null without events.")
    component: int = Field(description="The component.")
    voxels: int = Field(description="Its size.")
    peak_z: float = Field(description="Its most extreme z.")
    peak_voxel: list[int] = Field(description="The indices of that voxel.")
    peak_mm: list[float] | None = Field(description="Its position; null if there is no affine.")


class FmriResult(SeparationResult):
    """Spatial components, and how they follow the task."""

    contrast: Contrast = Field(description="The contrast that was used.")
    voxels: int = Field(description="The voxels in the mask.")
    voxel_mm: list[float] | None = Field(description="The voxel size; null if it is not known.")
    runs: list[RunFacts] = Field(description="The runs, in the order given.")
    task: list[TaskMatch] = Field(description="One match per condition; none without events.")
    maps: list[ComponentFacts] = Field(description="The components, the strongest first.")
    clusters: list[ClusterFacts] = Field(
        description="The largest clusters of each condition's map or, without events, of each "
        "component's. The artifact `clusters.csv` lists them all."
    )
