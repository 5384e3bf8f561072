"""Falls in periods that await outcomes, which hold however those outcomes turn out."""

from collections.abc import Iterator

import numpy as np

from auditor.analyses.periods import Timeline
from auditor.analyses.study import Study
from auditor.arrays import Array, divide
from auditor.conclusions.gaps import Terms
from auditor.conclusions.shifts import Shift
from auditor.conclusions.tracks import RANKED, Track, is_large, levels_of
from auditor.inference.series import Limits
from auditor.metrics import AUROC, Sensitivity


def sure_falls(
    study: Study, timeline: Timeline, track: Track, limits: Limits, terms: Terms
) -> Iterator[Shift]:
    """Late periods are searched at their best, and held only against periods that are not late."""
    is_late = track.cells.is_late & ~timeline.in_baseline
    if track.kind != "performance" or track.metric not in RANKED or not is_late.any():
        return
    seen = levels_of(study, timeline, track.subject(0).watch, track.cells, terms, is_late)
    assert seen.by_period is not None
    best = seen.by_period.with_hits(_room(study, track) * is_late).in_steps(timeline.steps)
    for found in best.episodes(limits, track.matters):
        late = timeline.steps @ is_late[found.series]
        if found.sign > 0 or not (found.inside & late) @ best.sums[0, 0, found.series]:
            continue
        # That a late period could turn out well is no sign of a recovery.
        judged = track.series.sums[0, 0, found.series] > 0
        is_last = not judged[np.flatnonzero(found.inside)[-1] + 1 :].any()
        episode = found._replace(
            before=found.before & ~late,
            is_lasting=is_last,
            is_over=found.is_over and not is_last,
            recent=0,
        )
        at_most = best.values(found.series, found.inside)
        shift = Shift(study, timeline, terms, seen, episode, at_most[0])
        before = seen.series.values(found.series, shift.reference)
        if at_most < before and is_large(terms, track.metric, before, at_most):
            yield shift


def _room(study: Study, track: Track) -> Array:
    """By level and period, the most hits that the blanks could add for each trial that is known."""
    cohort, cells = study.cohort, track.cells.grouping
    negatives, positives = cohort.class_masses(cells).T
    if track.metric == AUROC.name:  # the trials are pairs of a case and a non-case
        blanks = cells.tally(~cohort.known, 2)[:, 1]
        cases = np.clip((negatives + blanks - positives) / 2, 0, blanks)
        room = divide((positives + cases) * (negatives + blanks - cases), positives * negatives) - 1
    else:
        of_cases = track.metric == Sensitivity.name
        blanks = cells.tally(~cohort.known & (study.flagged == of_cases), 2)[:, 1]
        room = divide(blanks, positives if of_cases else negatives)
    return np.asarray(np.nan_to_num(room).reshape(track.cells.is_late.shape))
