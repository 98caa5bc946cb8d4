"""The words for how a forecast stands against its baselines."""

from typing import NamedTuple

from seqkit.phrases import show_number, show_p
from seqkit.results import Gist
from seqkit.significance import LEVEL

RANDOM_WALKS = ("naive", "drift")


class Standing(NamedTuple):
    """One baseline beside the model."""

    name: str
    error: float
    p_value: float | None  # that the model is better; None with too few independent forecasts

    @property
    def title(self) -> str:
        return self.name.replace("_", " ")

    @property
    def is_beaten(self) -> bool:
        return self.p_value is not None and self.p_value < LEVEL

    @property
    def figures(self) -> str:
        error = f"{self.title} {show_number(self.error)}"
        return error if self.p_value is None else f"{error}, {show_p(self.p_value)}"


class Contest(NamedTuple):
    """The model and all its baselines."""

    measure: str  # "MAE", or "MASE" for several series
    error: float  # the model's
    rivals: list[Standing]
    prices: bool

    @property
    def best(self) -> Standing:
        return min(self.rivals, key=lambda rival: rival.error)

    @property
    def to_beat(self) -> list[Standing]:
        """For prices, skill means that they are more than a random walk. For levels, it means the best forecast."""
        return [rival for rival in self.rivals if rival.name in RANDOM_WALKS] if self.prices else [self.best]

    @property
    def _to_beat_in_words(self) -> str:
        return "the naive and drift forecasts" if self.prices else "the best baseline"

    @property
    def has_skill(self) -> bool:
        return all(rival.is_beaten for rival in self.to_beat)

    @property
    def is_testable(self) -> bool:
        """Whether there is a p-value against every baseline in `to_beat`."""
        return all(rival.p_value is not None for rival in self.to_beat)

    def claim(self, coverage_80: float) -> str:
        """Completes "The model ..."."""
        figures = "; ".join([f"{self.measure} {show_number(self.error)}", *(rival.figures for rival in self.to_beat)])
        rivals = self._to_beat_in_words
        if not self.is_testable:
            words = f"has too few independent forecasts for a test of skill ({figures})"
        elif self.has_skill:
            words = f"beats {rivals} ({figures})"
        else:
            words = f"shows no skill over {rivals} ({figures})"
        return f"{words}{self._of_the_others()}, and its 80% band holds {coverage_80:.0%} of outcomes"

    def gist(self) -> Gist:
        rival, is_outdone = self.best, self.best.error < self.error
        if not self.is_testable:
            claim = "has too few independent forecasts, so no test of skill was possible"
        elif self._is_clearly_better(rival):
            claim = f"is worse than the {rival.title} forecast"
        else:
            claim = f"{'beats' if self.has_skill else 'is not shown to beat'} {self._to_beat_in_words}"
        ours, theirs = show_number(self.error), show_number(rival.error)
        if self.measure == "MAE":
            figures = f"In the test it is off by {ours} on average, and the {rival.title} forecast by {theirs}."
        else:
            figures = f"Its scaled test error (MASE) is {ours}, against {theirs} for the {rival.title} forecast."
        return Gist(claim, figures, rival.name if is_outdone else None)

    def _of_the_others(self) -> str:
        others = [rival for rival in self.rivals if rival not in self.to_beat]
        if not self.prices:
            beaten = [rival.title for rival in others if rival.is_beaten]
            return f", does beat {_joined(beaten)}" if beaten and not self.has_skill else ""
        for rival in others:
            if not rival.is_beaten and (self.has_skill or rival.error < 0.98 * self.error):
                return f", is not shown to beat a simpler model ({rival.figures})"
        return ""

    def opening(self) -> str:
        """A sentence on the best baseline that is better beyond chance or, failing that, better by a tenth."""
        for rival in sorted(self.rivals, key=lambda rival: rival.error):
            if rival.p_value is not None and self._is_clearly_better(rival):
                figures = f"{self._against(rival)}, {show_p(1 - rival.p_value)} for its lead"
                return f"The {rival.title} baseline is clearly better than the model ({figures})."
        if self.best.error < 0.9 * self.error:
            return (
                f"The {self.best.title} baseline did better than the model ({self._against(self.best)}), "
                "though chance is not ruled out."
            )
        return ""

    def _is_clearly_better(self, rival: Standing) -> bool:
        return rival.p_value is not None and 1 - rival.p_value < LEVEL / len(self.rivals)

    def _against(self, rival: Standing) -> str:
        return f"{self.measure} {show_number(rival.error)} against {show_number(self.error)}"


def _joined(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
