import numpy as np
import pandas as pd
import pytest
import samples

import seqkit
from seqkit.kinds.classes import mcnemar
from seqkit.kinds.text.in_memory import task_for_strings
from seqkit.kinds.text.near_duplicates import group_near_duplicates, hash_texts
from seqkit.kinds.text.options import TextSettings
from seqkit.kinds.text.task import TextTask

EDITS = {
    "link": "{start} {end} https://t.co/{id}",
    "handle": "@user{id} {start} @friend{id} {end}",
    "retweet": "RT @user{id}: {start} {end}",
    "tag": "[Ticket {id}] {start} {end}",
    "prefix": "news {id} {start} {end}",
    "suffix": "{start} {end} #tag{id}",
    "both ends": "a{id} {start} {end} b{id}",
    "middle": "{start} {id} {end}",
}


def make_texts(count, word_count=8, seed=0):
    letters = np.random.default_rng(seed).choice(list("abcdefghijklmnop"), (count, word_count, 6))
    return [" ".join(map("".join, words)) for words in letters]


def make_copies(copy_counts, edit="link", word_count=8):
    """Return shuffled rows with text, label and the index of the original, which has `copy_counts[index]` copies."""
    starts, ends = (make_texts(len(copy_counts), word_count, seed) for seed in (0, 1))
    originals = np.random.default_rng(0).permutation(np.repeat(range(len(copy_counts)), copy_counts))
    texts = [EDITS[edit].format(start=starts[index], end=ends[index], id=row) for row, index in enumerate(originals)]
    return pd.DataFrame({"text": texts, "label": originals % 2, "original": originals})


def make_task(table, test=None, **settings):
    return TextTask(seqkit.load_text(table[["text", "label"]], test=test), TextSettings(**settings))


def count_groups(texts):
    return group_near_duplicates(hash_texts(texts), np.arange(len(texts))).groups.max() + 1


def assert_copies_share_partition(split, originals):
    partitions = np.empty(len(originals), int)
    partitions[split.train], partitions[split.validation], partitions[split.test] = split.evidence_folds, -1, -2
    assert pd.Series(partitions).groupby(originals).nunique().max() == 1


@pytest.mark.parametrize("word_count", [8, 60])
@pytest.mark.parametrize("edit", EDITS)
def test_copies_share_split_and_fold(edit, word_count):
    table = make_copies([3] * 50, edit, word_count)
    split = make_task(table).split
    assert_copies_share_partition(split, table.original)
    assert (len(split.train), len(split.validation), len(split.test)) == (108, 12, 30)


def test_estimator_keeps_copies_together():
    table = make_copies([3] * 50, "retweet")
    task = task_for_strings(table.text.tolist(), table.label.to_numpy(), np.ones(len(table)), {})
    assert_copies_share_partition(task.split, table.original)


@pytest.mark.parametrize("edit", ["retweet", "prefix"])
def test_large_group_stays_in_training(edit):
    table = make_copies([45] + [1] * 200, edit)
    data = seqkit.load_text(table[["text", "label"]])
    for seed in range(10):
        assert set(table.index[table.original == 0]) <= set(TextTask(data, TextSettings(seed=seed)).split.train)


def test_every_class_remains_in_training():
    table = make_copies([2] * 40)
    table.loc[table.index[table.original.duplicated()][:3], "label"] = 2
    for seed in range(10):
        task = make_task(table, seed=seed, test_share=0.7)
        assert set(task.classes[task.split.train]) == {0, 1, 2}
        assert_copies_share_partition(task.split, table.original)


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["so good", "RT @ann: So good!", "so good www.example.org/1"], 1),
        (["the lid does not close", "Re: Fwd: the lid does not close"], 1),
        (["送餐太慢了等了两个小时才到", "转发 送餐太慢了等了两个小时才到"], 1),
        (["good", "not good", "good :)", "good :(", "Battery: good", "2 stars", "5 stars"], 7),
        (["What is the capital of Peru?", "What is the capital of Chad?"], 2),
        (["https://example.org/a", "https://example.org/b", "@ann", "@bob", "?", "!"], 6),
    ],
)
def test_short_texts(texts, expected):
    assert count_groups(texts) == expected


@pytest.mark.parametrize("signed_count", [60, 200])
def test_shared_signature_does_not_chain_texts(signed_count):
    (signature,) = make_texts(1, 40, seed=1)
    texts = [f"{text} {signature}" if row < signed_count else text for row, text in enumerate(make_texts(200))]
    near_duplicates = group_near_duplicates(hash_texts([*texts, f"RT @ann: {texts[0]}"]), np.arange(201) % 2)
    assert near_duplicates.groups.tolist() == [*range(200), 0]
    assert near_duplicates.template_row_count == signed_count + 1


def test_large_group_with_one_dissenting_label_stays_together():
    rng = np.random.default_rng(0)
    originals = [" ".join(f"word{number}" for number in rng.integers(10**6, size=15)) for _ in range(20)]
    texts = [f"user{copy} {text}" for text in originals for copy in range(32)]
    classes = (np.repeat(np.arange(20), 32) + (np.arange(640) % 32 == 0)) % 2
    np.testing.assert_array_equal(group_near_duplicates(hash_texts(texts), classes).groups, np.arange(640) // 32)


@pytest.mark.parametrize("prefix", ["用户评价\uff1a", "\u3010外卖平台\u3011"])
def test_prefix_without_spaces_is_ignored(prefix):
    hashes = hash_texts(["送餐太慢了", f"{prefix}送餐太慢了", f"{prefix}味道很不错"])
    original, copy, other = hashes.values[~hashes.is_span]
    assert original == copy != other


def test_class_that_is_one_template_is_split():
    table = make_copies([30, 30])
    task = make_task(table)
    assert np.bincount(task.classes[task.split.test]).tolist() == [6, 6]
    assert task.data.near_duplicates.template_row_count == 60


def test_near_duplicates_of_test_file_are_excluded():
    table = make_copies([2] * 50, "prefix")
    is_test = (table.original < 10) & table.original.duplicated()
    train = table[~is_test]
    split = make_task(train, test=table[is_test][["text", "label"]]).split
    assert sorted(set(train.original.iloc[[*split.train, *split.validation]])) == list(range(10, 50))
    assert len(split.test) == 10
    with pytest.raises(seqkit.InputError, match="90 training texts are near-duplicates"):
        make_task(train, test=table.assign(text="Fwd: " + table.text)[["text", "label"]])


def test_evaluate_excludes_near_duplicates(text_run, tmp_path, undrawn):
    text_run.save(tmp_path / "run")
    reviews = samples.reviews()
    scores = seqkit.load(tmp_path / "run").evaluate(reviews.assign(review="RT @ann: " + reviews.review))
    assert "on 40 held-out texts" in scores["verdict"]
    assert scores["warnings"] == ["Left out 160 near-duplicates of training or validation texts."]


def test_mcnemar_is_exact_without_groups():
    right = np.arange(10) < 9
    assert mcnemar(right, ~right) == mcnemar(right, ~right, np.arange(10)) == pytest.approx(22 / 1024)


def test_mcnemar_holds_its_level_with_copies():
    rng = np.random.default_rng(0)
    groups = np.repeat(range(60), rng.integers(1, 8, 60))
    p_values = [mcnemar(*(rng.random((2, 60)) < 0.7)[:, groups], groups) for _ in range(1000)]
    assert 0.01 < np.mean(np.array(p_values) < 0.05) < 0.06
