# ruff: noqa: RUF001

import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import seqkit
from seqkit.kinds.text.encoder import UNKNOWN
from seqkit.kinds.text.options import TextSettings
from seqkit.kinds.text.task import TextTask


def make_encoder(text, **settings):
    table = pd.DataFrame({"text": [f"{text} {index}" for index in range(40)], "label": [0, 1] * 20})
    return TextTask(seqkit.load_text(table), TextSettings(bare=True, **settings)).encoder


@pytest.mark.parametrize(
    ("trained", "predicted"),
    [
        ("iyi kırık ışık", "İYİ KIRIK Işık"),
        ("İYİ KIRIK Işık", "iyi kırık ışık"),
        ("iyi kitapları", "IYI KITAPLARI"),
        ("iyi", unicodedata.normalize("NFD", "İyi")),
        ("iyi", "İyi".lower()),
        ("sık sik it ıt", "SIK SİK It ıt"),
    ],
)
def test_case_does_not_change_token_ids(trained, predicted):
    expected, actual = (make_encoder(trained).read([text]).corpus.ids.tolist() for text in (trained, predicted))
    assert actual == expected
    assert len(set(expected) - {UNKNOWN}) == len(trained.split())


def test_training_merges_cases():
    assert [word for word in make_encoder("kırık KIRIK iyi İyi").words if word.isalpha()] == ["kırık", "iyi"]


def test_vectors_are_found_in_any_case(tmp_path):
    (path := tmp_path / "words.txt").write_text("İzmir 1 0 0\nkırık 0 1 0\nılık 0 0 1\n", "utf-8")
    encoder = make_encoder("KIRIK", vectors=str(path))
    table, rows = encoder.read(["izmir kırık ılık İZMİR KIRIK ILIK"]).vectors
    assert np.argmax(table[rows], axis=1).tolist() == [0, 1, 2] * 2


def test_older_run_keeps_its_case_folding(tmp_path, undrawn):
    seqkit.load(Path(__file__).parents[2] / "format_2" / "text").save(tmp_path / "run")
    assert seqkit.load(tmp_path / "run").predictor.encoder.read(["FİLM", "fılm"]).corpus.ids.tolist() == [UNKNOWN] * 2
