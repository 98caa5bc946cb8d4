"""Pretrained vectors, from small files that are written here."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import save_file

import seqkit
from seqkit.kinds.text.vector_files import read_vectors

RNG = np.random.default_rng(0)
GOOD, BAD = ([f"{stem}{number}" for number in range(80)] for stem in ("good", "bad"))
WORDS = ["The", "the", "café", *GOOD, *BAD]
TABLE = RNG.normal(size=(len(WORDS), 8)).astype("float32").round(3)
TABLE[:, 0] = [0] * 3 + [4] * 80 + [-4] * 80
GLOVE = "".join(f"{word} {' '.join(map(str, row))}\n" for word, row in zip(WORDS, TABLE, strict=True)).encode()
HEADER = f"{len(WORDS)} 8\n".encode()
BINARY = b"".join(word.encode() + b" " + row.tobytes() + b"\n" for word, row in zip(WORDS, TABLE, strict=True))
FILES = {
    "glove.txt": GLOVE,
    "fasttext.vec": HEADER + GLOVE.replace(b"\n", b" \r\n"),
    "word2vec.bin": HEADER + BINARY,
    "word2vec.bin.gz": gzip.compress(HEADER + BINARY),
}


def directions(rows):
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_centred_vectors(name, tmp_path):
    (tmp_path / name).write_bytes(FILES[name])
    found = read_vectors(str(tmp_path / name), needed={"the"}).of(["the", "café", "bad79", "unheard"])
    centred = TABLE - np.delete(TABLE, 1, axis=0).mean(axis=0)
    np.testing.assert_allclose(directions(found[:3]), directions(centred[[0, 2, -1]]), atol=1e-3)
    assert not found[3].any()


def test_a_models_folder_gives_a_word_the_sum_of_its_pieces(tmp_path):
    pieces = {"[UNK]": 0, "play": 1, "##ing": 2, "sing": 3}
    model = {
        "type": "WordPiece",
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
    }
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    tokenizer = {"version": "1.0", "model": model | {"vocab": pieces}, "pre_tokenizer": {"type": "Whitespace"}}
    tokenizer["added_tokens"] = [{"id": 0, "content": "[UNK]", "special": True, **flags}]
    (tmp_path / "tokenizer.json").write_text(json.dumps(tokenizer))
    tensors = {"embeddings.position_embeddings.weight": TABLE[4:8], "embeddings.word_embeddings.weight": TABLE[:4]}
    save_file(tensors, tmp_path / "model.safetensors")
    found, centred = read_vectors(str(tmp_path), needed=()).of(["playing", "xyz"]), TABLE[:4] - TABLE[:4].mean(axis=0)
    np.testing.assert_allclose(directions(found[0]), directions(centred[1] + centred[2]), atol=1e-3)
    assert not found[1].any()


@pytest.mark.slow
@pytest.mark.parametrize("bare", [False, True])
def test_words_unseen_in_training_keep_their_vectors_in_a_saved_run(bare, tmp_path):
    (path := tmp_path / "glove.txt").write_bytes(GLOVE)
    texts = pd.DataFrame(
        {"text": [f"the {word}" for word in GOOD[:60] + BAD[:60]], "label": ["up"] * 60 + ["down"] * 60}
    )
    seqkit.train(seqkit.load_text(texts), vectors=path, bare=bare, epochs=15, out=tmp_path / "run", verbose=False)
    path.unlink()
    found = seqkit.load(tmp_path / "run").predict(GOOD[60:] + BAD[60:], explain=True)
    assert (found.label == ["up"] * 20 + ["down"] * 20).mean() >= 0.9
    assert not found.unknown.any()
    assert str(tmp_path) not in (tmp_path / "run" / "report.html").read_text()


@pytest.mark.parametrize(
    ("content", "message"),
    [(GLOVE + b"short 1 2\n", "as word vectors"), (b"text,label\n", "as word vectors"), (b"oui 1 2\n", "none of the")],
    ids=["ragged", "a table", "another language"],
)
def test_other_files_are_refused(content, message, tmp_path):
    (tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(seqkit.InputError, match=message):
        read_vectors(str(tmp_path / "a.txt"), needed={"the"})


def test_a_missing_file_is_not_looked_for_on_the_hub():
    with pytest.raises(seqkit.InputError, match="Check the path"):
        read_vectors("glove.6B.50d.txt", needed={"the"})


@pytest.mark.slow
def test_vectors_of_another_language_get_a_warning_and_the_report_says_what_they_cover(tmp_path):
    (tmp_path / "other.vec").write_text("oui 1 0\nnon 0 1\nthe 1 1\n", "utf-8")
    table = pd.DataFrame({"text": [f"the {word} film here" for word in GOOD + BAD], "label": [1] * 80 + [0] * 80})
    run = seqkit.train(seqkit.load_text(table), vectors=str(tmp_path / "other.vec"), epochs=1, out=tmp_path / "run")
    assert "Only 25% of the words have a pretrained vector" in " ".join(run.warnings)
    assert "vectors of other.vec cover 25%" in (tmp_path / "run" / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.vec", HEADER + b"".join(GLOVE.splitlines(keepends=True)[:50]), "declares 163 words, but it has 50"),
        ("a.vec", HEADER + b"".join(GLOVE.splitlines(keepends=True)[:50])[:-2], "declares 163 words, but it has 50"),
        ("a.bin", HEADER + BINARY[: BINARY.index(b"good0")], "declares 163 words, but it has 3"),
        ("a.bin", HEADER + BINARY[:-9], "declares 163 words, but it has 162"),
        ("a.txt", GLOVE.rsplit(b" ", 3)[0], "last line has 5 of 8 numbers"),
    ],
    ids=["after a line", "in a number", "after a binary vector", "in a binary vector", "without a header"],
)
def test_truncated_file_is_refused(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(seqkit.InputError, match=f"truncated.*{message}"):
        read_vectors(str(tmp_path / name), needed={"the"})


def read_unigram_model(directory, tensors):
    """Write and read a model with a SentencePiece tokenizer of five tokens."""
    vocabulary = [[token, -1.0] for token in ("<unk>", "▁", "▁play", "ing", "▁sing")]
    tokenizer = {
        "version": "1.0",
        "model": {"type": "Unigram", "unk_id": 0, "vocab": vocabulary},
        "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"},
    }
    (directory / "tokenizer.json").write_text(json.dumps(tokenizer))
    save_file(tensors, directory / "model.safetensors")
    return read_vectors(str(directory), needed=())


def test_word_boundary_marker_is_not_a_known_word(tmp_path):
    vectors = read_unigram_model(tmp_path, {"shared.weight": TABLE[:5]})
    assert vectors.of(["playing", "ing", "难", "xyz"]).any(axis=1).tolist() == [True, True, False, False]


@pytest.mark.parametrize("dtype", ["float32", "int8"])
@pytest.mark.parametrize("mapping", [None, [0, 0, 2, 1, 0]])
def test_model2vec_mapping_and_weights_are_applied(mapping, dtype, tmp_path):
    embeddings, weights = (TABLE[3 : 6 if mapping else 8] * 30).astype(dtype), np.array([1, 1, 0.2, 3, 1])
    tensors = {"embeddings": embeddings, "weights": weights} | ({"mapping": np.array(mapping)} if mapping else {})
    expected = embeddings[mapping or slice(None)] * weights[:, None]
    expected -= expected.mean(axis=0)
    actual = read_unigram_model(tmp_path, tensors).of(["playing", "sing"])
    np.testing.assert_allclose(directions(actual), directions([expected[2] + expected[3], expected[4]]), atol=1e-3)


@pytest.mark.parametrize(
    ("tensors", "message"),
    [
        ({"wte.weight": TABLE[:5].astype("int8"), "wte.weight_scale": TABLE[0, :5]}, "quantised to I8"),
        ({"embeddings": TABLE[:5].astype("int8"), "scales": TABLE[0, :5]}, "quantised to I8"),
        ({"embed_tokens.weight": np.ones((5, 2), "uint32")}, "quantised to U32"),
        ({"embeddings": TABLE[:3]}, "5 tokens, but its token table has only 3 rows"),
        ({"embeddings": TABLE[:3], "mapping": np.arange(5)}, "row indices below 3"),
        ({"embeddings": TABLE[:5], "weights": np.ones(4)}, "must be 5 finite numbers"),
        ({"embeddings": TABLE[:5] * np.nan}, "finite matrix"),
    ],
)
def test_unsupported_token_table_is_refused(tensors, message, tmp_path):
    with pytest.raises(seqkit.InputError, match=message):
        read_unigram_model(tmp_path, tensors)
