"""Whatever happens to a file, loading it gives data or our own input error."""

import gzip
import io
import json
import random

import pytest
import samples

import seqkit
from seqkit.runs.encoding import jsonable

PIECES = [*'\n\r\t,;"-:.0e{[ \x00', "", "9" * 25, "1e999", "\ufeff", "é", "Date", "Close", "label", "__label__", "٣"]


def originals(frame):
    frame.to_excel(workbook := io.BytesIO(), index=False)
    text = frame.to_csv(index=False).encode()
    lines = frame.astype(str).to_json(orient="records", lines=True).encode()
    binary = {"a.csv.gz": gzip.compress(text, mtime=0), "a.xlsx": workbook.getvalue(), "a.parquet": frame.to_parquet()}
    return [("a.csv", text)] * 5 + [("a.tsv", text.replace(b",", b"\t")), ("a.json", lines), *binary.items()]


def mutate(content, rng):
    for _ in range(rng.choice([1, 2, 10])):
        at, piece = int(len(content) * rng.random() ** 2), rng.choice(PIECES).encode()
        content = rng.choice(
            [
                content[:at] + piece + content[at + rng.choice([0, 1, 8]) :],
                content[:at] + rng.randbytes(3) + content[at:],
                content.replace(content[at : at + 1] or b",", piece),
                rng.choice([content[:at], content[at:], content + content[:at]]),
            ]
        )
    return content


@pytest.mark.slow
@pytest.mark.parametrize(("load", "frame"), [("load_series", samples.prices(20)), ("load_text", samples.reviews(12))])
def test_mutated_files(load, frame, tmp_path):
    files, outcomes, trials = originals(frame), [], 150
    for seed in range(trials):
        rng = random.Random(seed)
        name, content = rng.choice(files)
        (tmp_path / name).write_bytes(mutate(content, rng))
        try:
            outcomes.append(json.dumps(jsonable(getattr(seqkit, load)(tmp_path / name).summary()), allow_nan=False))
        except seqkit.InputError:
            outcomes.append(None)
    assert 0.1 < outcomes.count(None) / trials < 0.9
