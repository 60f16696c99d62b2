"""Runs `synergies` on the trials of one visit."""

from sigfactor.analyses.outcome import Inputs, Outcome, Progress, part
from sigfactor.analyses.synergies.channels import summarise
from sigfactor.analyses.synergies.grouping import group_muscles
from sigfactor.analyses.synergies.limbs import limb_of, symmetry_of
from sigfactor.analyses.synergies.notices import about, errors_about
from sigfactor.analyses.synergies.one_group import analyse_group
from sigfactor.analyses.synergies.spec import SynergiesResult, SynergiesSpec
from sigfactor.analyses.synergies.traces import traces_of
from sigfactor.analyses.synergies.trials import trials_of
from sigfactor.errors import Notice
from sigfactor.threads import one_blas_thread

_CONDITIONING_SHARE = 0.3  # of the work


@one_blas_thread()
def run(inputs: Inputs, spec: SynergiesSpec, progress: Progress) -> Outcome:
    conditioning = part(progress, 0, _CONDITIONING_SHARE)
    trials = trials_of(inputs.recordings, spec, conditioning, chosen=inputs.chosen_channels)
    grouping = group_muscles(trials.muscles, [item.channel for item in trials.excluded], spec)
    reference = inputs.references[0] if inputs.references else None

    count, fitting = len(grouping.groups), part(progress, _CONDITIONING_SHARE, 1)
    done, warnings = [], [*trials.warnings, *grouping.warnings]
    for index, members in enumerate(grouping.groups):
        side = f"{members.name.title()} side" if count > 1 else None
        share = part(fitting, index / count, (index + 1) / count)
        with errors_about(side):
            done.append(analyse_group(members, trials, spec, reference, share, alone=count == 1))
        warnings += about(side, done[-1].warnings)

    excluded = [*trials.excluded, *grouping.excluded, *(x for each in done for x in each.excluded)]
    if excluded:
        warnings.insert(
            0, Notice("channels_excluded", f"Channels left out: {summarise(excluded)}.")
        )
    limbs = [limb_of(each.group, spec, each.arrays) for each in done]
    return Outcome(
        SynergiesResult(
            groups=[each.group for each in done],
            symmetry=symmetry_of(*limbs) if count == 2 else None,
            excluded=excluded,
            processing=trials.processing,
        ),
        arrays={k: v for each in done for k, v in each.arrays.items()} | traces_of(trials),
        tables={name: table for each in done for name, table in each.tables.items()},
        warnings=warnings,
    )
