"""Read pretrained vectors from a GloVe, word2vec or fastText file, or from a Hugging Face model's token table."""

import json
import re
from collections.abc import Collection, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np

from seqkit.errors import InputError, listing, require_extra
from seqkit.kinds.text.turkish import lower_turkish_i, remove_i_dots
from seqkit.kinds.text.vectors import Vectors
from seqkit.readers import files

MOST_WORDS = 100_000  # that are kept from the start of a file, besides those of the data
MOST_WIDTH = 4096
MODEL_NAME = r"(?!.*\.(txt|vec|bin|gz|bz2|xz|zip)$)[\w-][\w.-]*(/[\w.-]+)?"
TOKEN_TABLE = r"(^|\.)((word_embeddings|tok_embeddings|embed_tokens|wte|shared|embedding)\.weight|embeddings)$"
FASTTEXT_MODEL = (793712314).to_bytes(4, "little")  # with which such a file begins
FLOAT_DTYPES = ("F16", "BF16", "F32", "F64")  # in safetensors' notation
WORD_BOUNDARY_MARKERS = ("\u2581", "\u0120", " ")  # SentencePiece's, byte-level BPE's, and a literal space


def read_vectors(source: str, needed: Collection[str]) -> Vectors:
    """From a file, a model's folder or its name on the hub. The `needed` words are kept however rare they are."""
    path = Path(source)
    if path.is_dir() or (not path.exists() and re.fullmatch(MODEL_NAME, source)):
        return _from_model(source)
    by_word: dict[str, np.ndarray] = {}
    needed = set(map(remove_i_dots, needed))
    with files.reading(path), files.open_bytes(path) as file:
        for spelt, vector in _entries(file, path):
            # Case-folded as tokens are. The most frequent spelling comes first in the file.
            word = lower_turkish_i(spelt.decode(errors="replace")).casefold()
            if word not in by_word and (len(by_word) < MOST_WORDS or remove_i_dots(word) in needed):
                by_word[word] = vector if isinstance(vector, np.ndarray) else _numbers(vector, path)
    if needed.isdisjoint(map(remove_i_dots, by_word)):
        raise InputError(f"{path.name} has a vector for none of the texts' words. Choose vectors of their language.")
    table = np.stack(list(by_word.values()))
    if not np.isfinite(table).all():
        raise _malformed(path)
    return Vectors.standardised(table, "\n".join(by_word), has_pieces=False)


def _entries(file: IO[bytes], path: Path) -> Iterator[tuple[bytes, np.ndarray | list[bytes]]]:
    """Each word with its vector, or with the spellings of its numbers."""
    first = file.readline(100 * MOST_WIDTH).removeprefix(b"\xef\xbb\xbf")
    if first.startswith(FASTTEXT_MODEL):
        raise InputError(f"{path.name} is a whole fastText model. Use the .vec file that comes with it.")
    header = re.fullmatch(rb"(\d+) (\d+)\s*", first)  # the word count and the width, in all but GloVe's files
    width = int(header[2]) if header else len(first.split()) - 1
    if not 2 <= width <= MOST_WIDTH:
        raise _malformed(path)
    word_count = 0
    if header and files.suffix_inside(path) == ".bin":
        while (word := _up_to_a_space(file).strip()) and len(content := file.read(4 * width)) == 4 * width:
            word_count += 1
            yield word, np.frombuffer(content, "<f4")
    else:
        for line in filter(bytes.strip, file if header else chain([first], file)):
            word, *numbers = line.rsplit(maxsplit=width)  # as a few of GloVe's words have spaces
            if word_count and len(numbers) < width and not line.endswith(b"\n"):
                raise InputError(
                    f"{path.name} is truncated: its last line has {len(numbers)} of {width} numbers. Download it again."
                )
            if len(numbers) != width or re.search(rb" -?\d+\.\d+$", word):
                raise _malformed(path)
            word_count += 1
            yield word, numbers
    if header and word_count < int(header[1]):
        raise InputError(
            f"{path.name} is truncated: its header declares {int(header[1]):,} words, but it has {word_count:,}. "
            "Download it again, or correct the header if you shortened the file."
        )


def _up_to_a_space(file: IO[bytes]) -> bytes:
    word = bytearray()
    while (letter := file.read(1)) not in (b" ", b""):
        word += letter
    return bytes(word)


def _numbers(spellings: list[bytes], path: Path) -> np.ndarray:
    try:
        return np.array(spellings, "float32")
    except ValueError:
        raise _malformed(path) from None


def _malformed(path: Path) -> InputError:
    return InputError(
        f"Cannot read {path.name} as word vectors. Expected a word and then 2 to {MOST_WIDTH:,} numbers on every line, "
        "as many on each, or word2vec's .bin."
    )


def _from_model(name: str) -> Vectors:
    for module in ("huggingface_hub", "safetensors", "tokenizers"):
        require_extra(module, "vectors")
    import ml_dtypes  # noqa: F401 (which teaches NumPy bfloat16)
    from safetensors import SafetensorError, safe_open

    tokenizer, weights = (_file_of_model(name, file) for file in ("tokenizer.json", "model.safetensors"))
    try:
        with safe_open(weights, "numpy") as tensors:
            table = _read_token_table(tensors, name)
    except SafetensorError as error:
        raise InputError(f"Cannot read the weights of {name}: {error}") from None
    vectors = Vectors.standardised(table, tokenizer.read_text("utf-8"), has_pieces=True)
    token_ids, unknown_token = _read_vocabulary(vectors.index, name)
    if (token_count := max(token_ids.values(), default=-1) + 1) > len(table):
        raise InputError(
            f"The tokenizer of {name} has {token_count:,} tokens, but its token table has only {len(table):,} rows. "
            "Use a tokenizer.json and a model.safetensors from the same model."
        )
    # A word that the tokenizer cannot spell consists of only these tokens, and must get no vector.
    vectors.table[[token_ids[token] for token in (*WORD_BOUNDARY_MARKERS, unknown_token) if token in token_ids]] = 0
    return vectors


def _read_token_table(tensors: Any, name: str) -> np.ndarray:
    """Return the float32 vector of each token id, from the open safetensors file of the model `name`.

    In a model2vec model, the vector of token `i` is `embeddings[mapping[i]] * weights[i]`, where `mapping` and
    `weights` are optional. Its int8 tables have a single scale, which standardisation removes.
    """
    keys = list(tensors.keys())
    key = next((key for key in keys if re.search(TOKEN_TABLE, key)), None)
    if key is None:
        raise InputError(f"Found no table of token vectors in {name}, among {listing(keys, 4)}.")
    dtype = tensors.get_slice(key).get_dtype()
    is_model2vec = set(keys) - {"mapping", "weights"} in ({"embeddings"}, {"embedding.weight"})
    if dtype not in FLOAT_DTYPES and not (is_model2vec and dtype == "I8"):
        raise InputError(
            f"The token table {key!r} of {name} is quantised to {dtype}, and only model2vec's int8 quantisation is "
            "supported. Set --vectors to the unquantised model."
        )
    table = tensors.get_tensor(key).astype("float32")
    if table.ndim != 2 or not np.isfinite(table).all():
        raise InputError(f"The token table {key!r} of {name} must be a finite matrix; got shape {table.shape}.")
    if "mapping" in keys:
        mapping = tensors.get_tensor("mapping")
        if mapping.ndim != 1 or not np.isin(mapping, np.arange(len(table))).all():
            raise InputError(f"The tensor 'mapping' of {name} must be a vector of row indices below {len(table):,}.")
        table = table[mapping.astype(int)]
    if "weights" in keys:
        weights = tensors.get_tensor("weights").astype("float32")
        if weights.shape != (len(table),) or not np.isfinite(weights).all():
            raise InputError(
                f"The tensor 'weights' of {name} must be {len(table):,} finite numbers; got shape {weights.shape}."
            )
        table *= weights[:, None]
    return table


def _read_vocabulary(tokenizer_json: str, name: str) -> tuple[dict[str, int], str | None]:
    """Return the id of each token, without added tokens, and the token for unknown text."""
    try:
        model = json.loads(tokenizer_json)["model"]
        if isinstance(model["vocab"], dict):
            return model["vocab"], model.get("unk_token")
        tokens = [token for token, _ in model["vocab"]]  # a Unigram model lists tokens with their scores
        unknown_token = None if model.get("unk_id") is None else tokens[model["unk_id"]]
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"Cannot read the vocabulary in the tokenizer.json of {name}: {error!r}") from None
    return {token: index for index, token in enumerate(tokens)}, unknown_token


def _file_of_model(name: str, file: str) -> Path:
    from huggingface_hub import hf_hub_download

    if Path(name).is_dir():
        if not Path(name, file).is_file():
            raise InputError(f"Expected {file} in {name}, as in the folder of a Hugging Face model.")
        return Path(name, file)
    try:
        return Path(hf_hub_download(name, file))
    except Exception as error:  # from the network, the hub or its cache
        reason = " ".join(str(error).split())[:150]
        raise InputError(f"There is no file {name!r}, and Hugging Face gave no {file} for it: {reason}") from None
