"""The weights of an earlier job, to hold fixed while the activations are fitted."""

from dataclasses import dataclass

import numpy as np

from sigfactor.analyses.cohort.spec import CohortResult
from sigfactor.analyses.outcome import Earlier
from sigfactor.analyses.synergies.findings import Exclusion
from sigfactor.analyses.synergies.grouping import Members
from sigfactor.analyses.synergies.limbs import (
    require_shared,
    rows_of,
    shared_muscles,
    unshared_muscles,
)
from sigfactor.analyses.synergies.matching import unit_columns
from sigfactor.analyses.synergies.protocol import Protocol
from sigfactor.analyses.synergies.spec import SynergiesResult, SynergiesSpec
from sigfactor.errors import InputError, Notice, listing


@dataclass(frozen=True, slots=True)
class Given:
    muscles: list[str]
    W: np.ndarray
    protocol: Protocol

    def narrow(self, members: Members) -> tuple[Members, list[Exclusion]]:
        """Leave out the muscles that have no weights."""
        shared = require_shared(members.bare, self.muscles, "The recording and the reference")
        kept = rows_of(shared, members.bare)
        excluded = [
            Exclusion(channel=name, reason="not_in_reference", detail="the reference lacks it")
            for index, name in enumerate(members.muscles)
            if index not in kept
        ]
        return members.only(kept), excluded

    def weights_for(self, members: Members) -> tuple[np.ndarray, list[Notice]]:
        W = unit_columns(self.W[rows_of(members.bare, self.muscles)])
        lacking = unshared_muscles(shared_muscles(members.bare, self.muscles), self.muscles)
        detail = (
            f"The recording lacks the reference's {listing(lacking)}, so the weights "
            "were cut to the shared muscles."
        )
        return W, [Notice("muscles_differ", detail)] if lacking else []


def given_for(members: Members, reference: Earlier, spec: SynergiesSpec) -> Given:
    result = reference.result
    if isinstance(result, CohortResult):
        W = np.transpose([cluster.weights for cluster in result.clusters])
        given = Given(result.muscles, W, (result.processing, result.cutting))
    else:
        assert isinstance(result, SynergiesResult)
        groups = [g for g in result.groups if g.name == members.name or len(result.groups) == 1]
        if not groups:
            raise InputError(
                "groups_differ",
                "The reference has two sides, and these muscles have none. Give them one in sides.",
            )
        (group,) = groups
        protocol = result.processing, group.cutting
        given = Given(group.bare_muscles, np.array(group.weights), protocol)
    if spec.rank not in (None, given.W.shape[1]):
        raise InputError(
            "rank_differs",
            f"rank is {spec.rank}, but the reference fixes {given.W.shape[1]} synergies. Leave "
            "rank out.",
        )
    return given
