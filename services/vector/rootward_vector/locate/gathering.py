"""Collecting every kind of evidence for one report."""

from rootward_vector.evidence import Evidence
from rootward_vector.locate.frames import weigh_frames
from rootward_vector.locate.mentions import weigh_names, weigh_paths
from rootward_vector.locate.quotations import weigh_quotations
from rootward_vector.locate.spreading import follow_tests, spread
from rootward_vector.locate.wording import weigh_meaning, weigh_words
from rootward_vector.reports.clues import Clues
from rootward_vector.snapshot import Embedded, SnapshotIndex


async def gather(index: SnapshotIndex, clues: Clues) -> tuple[Evidence, Embedded]:
    evidence = Evidence()
    await weigh_words(index, clues, evidence)
    await weigh_frames(index, clues.traces, evidence)
    await weigh_paths(index, clues, evidence)
    await weigh_names(index, clues, evidence)
    await weigh_quotations(index, clues, evidence)
    await spread(index, evidence)
    await follow_tests(index, clues, evidence)
    return evidence, await weigh_meaning(index, clues, evidence)
