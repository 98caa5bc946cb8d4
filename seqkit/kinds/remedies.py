"""The remedies of a run's findings, as flags that the run's other settings accept."""

from seqkit.errors import flag
from seqkit.gradients.findings import GATED_CELL, USUAL_RATE
from seqkit.kinds.settings import Settings
from seqkit.options import Keywords


def format_remedies(settings: Settings) -> dict[str, str]:
    """Return the flags of each remedy that would change a run with `settings`, by the keys that `diagnose` uses.

    A run scales and masks its own inputs, so there is no remedy for those.
    """
    remedies: dict[str, Keywords] = {
        "growth": {"recurrent_gain": 1, "activation": "tanh"},
        "rate": {"learning_rate": USUAL_RATE},
        "shut gates": GATED_CELL if "init" in settings.absent_options() else {"init": "chrono"},
        "no gates": GATED_CELL,
    }
    flags = {name: _format_changes(settings, options) for name, options in remedies.items()}
    return {name: text for name, text in flags.items() if text}


def _format_changes(settings: Settings, options: Keywords) -> str:
    """Format `options` as flags, with the reset of any option that the resulting cell does not have."""
    changed = settings.replace(**options).reset_absent_options()
    values = {name: getattr(changed, name) for name in (*options, *changed.absent_options())}
    return " ".join(
        f"{flag(name)} {format(value, 'g' if isinstance(value, float) else '')}"
        for name, value in values.items()
        if value != getattr(settings, name)
    )
