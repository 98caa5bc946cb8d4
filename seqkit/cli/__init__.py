"""The command line: a thin front that imports the heavy parts only when a command runs."""

import atexit
import gc
import io
import sys
import warnings

from seqkit.cli.app import make_app
from seqkit.errors import InputError, printable, tell


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console or a pipe may lack a label's letters, as cp1252 does
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.formatwarning = lambda message, *_, **__: f"warning: {printable(message)}\n"
    # Importing TensorFlow makes a million lasting objects. Looking for garbage among them slows start-up by a third.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        make_app()(prog_name="seqkit")
    except InputError as error:
        tell(f"error: {printable(error)}")
        sys.exit(2)
    except ModuleNotFoundError as error:  # as in an install for serving
        tell(
            f"error: This needs {error.name}, which is not installed. In the seqkit checkout, run: pip install .\n"
            "To predict without it, pass a folder that `seqkit export --serving` wrote."
        )
        sys.exit(2)
