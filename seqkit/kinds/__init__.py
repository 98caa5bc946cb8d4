"""The table of kinds of data. A kind is one folder and one line here.

Importing a kind loads its options and nothing heavy, and no module of a kind loads TensorFlow.
"""

from seqkit.kinds.base import Kind
from seqkit.kinds.longlag import LongLagKind
from seqkit.kinds.sequences import SequencesKind
from seqkit.kinds.series import SeriesKind
from seqkit.kinds.text import TextKind

KINDS: dict[str, Kind] = {
    "series": SeriesKind(),
    "text": TextKind(),
    "sequences": SequencesKind(),
    "longlag": LongLagKind(),
}
