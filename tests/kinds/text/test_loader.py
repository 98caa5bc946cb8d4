import io

import pandas as pd
import pytest
import samples

import seqkit
from seqkit.kinds.text.tokens import tokenise
from seqkit.kinds.text.unlabelled import stream_texts

TEXTS = [
    '"Great" they said, and so it was',
    "NA",
    "null",
    'It is 5" too long for me',
    "很好吃",
    "None of it works at all",
]
CLEAN = pd.DataFrame({"review": TEXTS, "sentiment": ["pos", "neg"] * 3})
LINES = list(CLEAN.itertuples(index=False))


def load(tmp_path, content, name="reviews.csv", **options):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return seqkit.load_text(tmp_path / name, **options)


def workbook():
    CLEAN.to_excel(content := io.BytesIO(), index=False)
    return content.getvalue()


FORMS = {
    "a.csv": CLEAN.to_csv(),
    "semicolons.csv": "Export of Monday\n\n" + CLEAN.to_csv(sep=";", index=False).replace("review", "REVIEW "),
    "unknown headers.csv": CLEAN.to_csv(index=False, header=["Meinung", "Urteil"]),
    "no header.tsv": "".join(f"{text}\t{label}\n" for text, label in LINES),
    "label first.tsv": "".join(f"{label}\t{text}\r\n" for text, label in LINES),
    "fasttext.txt": "".join(f"__label__{label} {text}\n" for text, label in LINES),
    "lines.json": CLEAN.to_json(orient="records", lines=True),
    "array.json": CLEAN.to_json(orient="records", indent=2),
    "a.parquet": CLEAN.to_parquet(),
    "a.xlsx": workbook(),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_rows(tmp_path, name):
    assert load(tmp_path, FORMS[name], name).table.to_numpy().tolist() == CLEAN.to_numpy().tolist()
    assert [text.strip() for chunk in stream_texts(tmp_path / name, None, "review") for text in chunk.texts] == TEXTS


def test_stray_quotes_do_not_swallow_rows_but_quoted_line_breaks_stay(tmp_path):
    stray = '"It opens badly\t0\nand goes on\t1\nand ends so"\t0\n"never closed\t1\nthe end\t1\n'
    assert load(tmp_path, stray).facts["rows"] == load(tmp_path, stray.replace("\t", ",")).facts["rows"] == 5
    assert load(tmp_path, 'text,label\n"one, two\nthree",a\n"x ""y""",b\n').table.text.tolist() == [
        "one, two\nthree",
        'x "y"',
    ]


def test_commas_in_unquoted_or_backslashed_texts_cut_nothing_off(tmp_path):
    assert load(tmp_path, "label,text\n" + "pos,nice, but slow\nneg,dull, and long\n").table.text[0] == "nice, but slow"
    assert load(tmp_path, 'label,text\na,"a \\"b\\", c"\nb,d\nb,e\n').table.text[0] == 'a "b", c'
    with pytest.raises(seqkit.InputError, match="more cells than the header"):
        load(tmp_path, "text,label\nvery nice, but slow,pos\ntoo dull, and long,neg\n")


def test_missing_labels_half_emoji_and_bytes(tmp_path):
    rows = '{"text": "cut \\ud83d", "label": "a"}\n{"text": "x y", "label": "NULL"}\n{"text": "z", "label": "None"}'
    assert load(tmp_path, rows).facts["labels"] == {"a": 1, "None": 1}
    assert seqkit.load_text(CLEAN.assign(image=b"\xff\xd8")).facts["rows"] == 6


def test_one_folder_a_class(tmp_path):
    for name in ("train/pos/1", "train/neg/2", "train/unsup/3", "test/pos/4", "train/urls"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / f"{name}.txt").write_text(name)
    data = seqkit.load_text(tmp_path)
    assert (data.facts["labels"], data.test.text.tolist()) == ({"neg": 1, "pos": 1}, ["test/pos/4"])


def test_columns_are_found_among_ids_titles_and_votes():
    common = {"id": list("abcdef"), "summary": ["a title of some words"] * 6, "useful": [0, 1] * 3, "Reviews": [7] * 6}
    for text, label in (("reviewText", "overall"), ("text", "stars")):
        facts = seqkit.load_text(pd.DataFrame(common | {text: TEXTS, label: [5.0, 1, 3, 4, 2, 5]})).facts
        assert (facts["text_column"], facts["label_column"], list(facts["labels"])) == (text, label, list("12345"))
    with pytest.raises(seqkit.InputError, match="--label-column to one of 'a', 'b'"):
        seqkit.load_text(pd.DataFrame({"text": TEXTS, "a": [0, 1] * 3, "b": [1, 1, 0] * 2}))


def test_spellings_of_a_label_are_one_label_and_row_numbers_are_none():
    for spellings, label in (
        (["é", "é", "e\u0301", "É.", " é", "é"], "é"),
        (["5", "5.0", "5,0", "5e0", "+5", "05"], "5"),
    ):
        assert seqkit.load_text(CLEAN.assign(sentiment=spellings)).facts["labels"] == {label: 6}
    with pytest.raises(seqkit.InputError, match="column of labels"):
        seqkit.load_text(pd.DataFrame({"n": range(12), "text": TEXTS * 2}))


def test_binary_stars_count_what_they_drop():
    facts = seqkit.load_text(CLEAN.assign(sentiment=[1, 2, 3, 3, 4, 5]), binary_stars=True).facts
    assert (facts["labels"], facts["dropped"]) == ({"negative": 2, "positive": 2}, {"3 stars": 2})


def test_duplicates_conflicts_empties_and_overlap_are_counted():
    rows = [("same", "Pos"), ("SAME ", " pos"), ("torn", "pos"), ("torn", "neg"), ("", "pos"), ("x", ""), ("y", "neg")]
    test = pd.DataFrame([("y", "NEG"), ("y", "neg"), ("", "pos")], columns=["text", "label"])
    data = seqkit.load_text(pd.DataFrame(rows, columns=["text", "label"]), test=test)
    expected = {"rows": 5, "labels": {"neg": 2, "pos": 3}, "duplicates": 2, "conflicts": 1, "test_overlap": 1}
    assert {key: data.facts[key] for key in expected} == expected
    assert data.facts["dropped"] == {"no label": 1, "empty text": 1}
    assert (data.table.text.tolist(), data.test.label.tolist()) == (["same"], ["neg", "neg", "pos"])


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.txt", "one, two\n\nthree, four\n", ["one, two", "", "three, four"]),
        ("a.csv", "text\none, two\n\nthree, four\n", ["one, two", "", "three, four"]),
        ("a.csv", "id,review\n1,good\n2,\n\n3,bad\n", ["good", "", "bad"]),
        ("a.csv", "id,Meinung\n1,sehr gut\n2,schlecht\n", ["sehr gut", "schlecht"]),
        ("a.csv", "Good phone, I love it\nBad one, it broke\n", ["Good phone, I love it", "Bad one, it broke"]),
        ("a.txt", "1,000 times better\n2,000 times worse", ["1,000 times better", "2,000 times worse"]),
        ("a.txt", "Bad, at $1,200\nWorth 2,000\n", ["Bad, at $1,200", "Worth 2,000"]),
        ("a.txt", "Fine plot, text, music\nbad, bad\n", ["Fine plot, text, music", "bad, bad"]),
        ("a.txt", "Dull, 2\nFine, 4\n", ["Dull, 2", "Fine, 4"]),
        ("a.csv", "good\nbad\n", ["good", "bad"]),
    ],
)
def test_streaming_keeps_every_row(tmp_path, name, content, expected):
    (tmp_path / name).write_text(content)
    assert [text.strip() for chunk in stream_texts(tmp_path / name, None, "review") for text in chunk.texts] == expected


@pytest.mark.parametrize(
    ("content", "column"),
    [
        ("Meinung,Urteil\nsehr gut,pos\nzu teuer,neg\n", "Meinung"),
        ("Export of Monday\nid,Meinung\na,sehr gut\nb,zu teuer\n", "Meinung"),
        ("sehr gut,pos\nzu teuer,neg\n", "column 1"),
        ('POS;"sehr gut"\nNEG;"zu teuer"\n', "column 2"),
        ("1,sehr gut\n2,zu teuer\n", "column 2"),
    ],
)
def test_a_txt_file_that_is_a_table_is_predicted_as_one(tmp_path, content, column):
    (tmp_path / "a.txt").write_text(content)
    assert next(stream_texts(tmp_path / "a.txt", None, column, ["neg", "pos"])).texts == ["sehr gut", "zu teuer"]


def test_the_tokeniser_treats_ascii_alike_in_any_text():
    text = "Don't :-) pay $5... <b>NOT</b> good.Bad &amp; 3<4 http://x <3"
    assert [*tokenise(text), "été", "不", "好"] == tokenise(text + " ÉTÉ不好")
    assert {"don't", ":-)", "not", "bad", "<3"} <= set(tokenise(text))


@pytest.mark.parametrize(
    ("encoding", "texts"),
    [
        ("cp1254", ["Çok güzel bir ürün, ışığı şahane", "Kargo geç geldi, hiç beğenmedim ve değiştirdim"]),
        ("cp1253", ["Πολύ καλή ταινία, θα την ξαναδώ", "Βαρετή ιστορία και κακοί ηθοποιοί"]),
        ("cp1255", ["סרט מצוין, מאוד נהניתי ממנו", "השירות היה גרוע והאוכל הגיע קר"]),
        ("cp1256", ["فيلم رائع جدا، أنصح بمشاهدته", "الخدمة سيئة والطعام وصل باردا"]),
        ("cp1251", ["Отличный фильм, всем советую", "Скучная история и плохие актёры"]),
        ("cp1252", ["Très bon film, déjà vu deux fois", "Décevant et bien trop long, hélas"]),
        ("gbk", ["味道很好，送餐也很快", "太难吃了，再也不会点这家"]),  # noqa: RUF001
    ],
)
def test_older_encodings_of_any_script(tmp_path, encoding, texts):
    frame = pd.DataFrame({"text": [f"{texts[row % 2]} {row}" for row in range(20)], "label": [0, 1] * 10})
    assert load(tmp_path, frame.to_csv(index=False).encode(encoding)).table.text.tolist() == frame.text.tolist()


def test_a_streamed_file_may_leave_ascii_after_its_start(tmp_path, monkeypatch):
    monkeypatch.setattr("seqkit.readers.files.START", 50)
    (tmp_path / "a.txt").write_text("fine\n" * 30 + "好吃\n", "utf-8")
    assert next(stream_texts(tmp_path / "a.txt", None, "review")).texts[-1] == "好吃\n"


LINES = [
    (f"Firm {number} did well{', we hear' * (number % 2)} .", ["up", "down"][number % 3 == 0]) for number in range(30)
]


def assert_lines(data):
    assert list(data.table.itertuples(index=False, name=None)) == LINES


@pytest.mark.slow
def test_an_unusual_separator_is_suggested_and_holds_for_later_files(tmp_path):
    (path := tmp_path / "phrases.txt").write_text("".join(f"{text}@{label}\n" for text, label in LINES))
    with pytest.raises(seqkit.InputError, match="--separator '@'"):
        seqkit.load_text(path)
    assert_lines(data := seqkit.load_text(path, separator="@"))
    run = seqkit.train(data, epochs=1, units=2, verbose=False)
    texts = [text for text, _ in LINES]
    (later := tmp_path / "later.txt").write_text("\n".join(texts))
    pd.testing.assert_frame_equal(run.predict(path), run.predict(texts))
    pd.testing.assert_frame_equal(run.predict(later), run.predict(texts))


def test_addresses_are_no_separators_and_none_is_no_marker(tmp_path):
    rows = [f"Write to bob{number}@x.com please{', soon' * (number % 2)}" for number in range(20)]
    (path := tmp_path / "mail.csv").write_text("text,label\n" + "".join(f'"{row}",none\n' for row in rows))
    assert seqkit.load_text(path, missing="none").table.text.tolist() == rows
    path.write_text("".join(f"{row} .@up\n" for row in rows))
    assert seqkit.load_text(path, separator="@").table.text.tolist() == [f"{row} ." for row in rows]


def test_fasttext_labels_at_the_end(tmp_path):
    (path := tmp_path / "lines.txt").write_text("".join(f"{text} __label__{label}\n" for text, label in LINES))
    assert_lines(seqkit.load_text(path))


def test_rows_above_the_header_are_kept_and_every_other_row_is_counted(tmp_path):
    rows = [f'"{text}",{label},x' for text, label in LINES]
    lines = ["My texts,by me,2020", *rows[:3], "text,label,note", *rows[3:], "text,label,note", ",,y", "Hi,,", ",up,"]
    (path := tmp_path / "sorted.csv").write_text("\n".join(lines))
    assert_lines(data := seqkit.load_text(path))
    assert data.facts["dropped"] == {"no label": 2, "empty text": 1, "the header again": 1}
    assert "My texts by me" in data.warnings[0]


@pytest.mark.slow
def test_columns_of_text_are_joined_and_markers_are_no_labels(tmp_path):
    frame = pd.DataFrame([(text[:12], text[12:] + " and so on" * 9, label) for text, label in LINES])
    frame.columns = ["title", "body", "label"]
    frame.loc[0, "label"] = "-1"
    data = seqkit.load_text(frame, text_column="Title, Body", missing=-1)
    assert data.table.text.tolist() == (frame.title.str.strip() + " " + frame.body.str.strip())[1:].tolist()
    run = seqkit.train(data, epochs=1, units=2, verbose=False)
    frame.to_csv(path := tmp_path / "new.csv", index=False)
    for source in (frame, path):
        pd.testing.assert_frame_equal(run.predict(source)[1:].reset_index(drop=True), run.predict(data.table.text))
    titled = frame.assign(title=frame.title + " in the news")
    assert "--text-column 'title,body'" in seqkit.load_text(titled).warnings[0]


@pytest.mark.parametrize(
    ("text_column", "reply_column", "label_column"),
    [
        ("content", "replyContent", "score"),
        ("text", "replyText", "score"),
        ("Review Text", "Developer Reply Text", "Star Rating"),
        ("review_description", "developer_response", "rating"),
    ],
)
def test_replies_are_not_chosen_as_texts(text_column, reply_column, label_column):
    texts = [f"good app{row}" if text_column == "content" else text for row, (text, _) in enumerate(LINES)]
    replies = [f"Dear user {row}, {'thank you for writing to us, ' * 9}" if row % 4 else "" for row in range(30)]
    table = pd.DataFrame({text_column: texts, label_column: [1, 5] * 15, reply_column: replies})
    data = seqkit.load_text(table)
    assert (data.table.text.tolist(), data.warnings) == (texts, [])


def test_responses_are_chosen_without_other_texts():
    table = pd.DataFrame({"question": "How did it go?", "response": [text for text, _ in LINES], "label": "a"})
    assert seqkit.load_text(table).facts["text_column"] == "response"


@pytest.mark.parametrize("header", ["Meinung,Urteil", "text,label"])
@pytest.mark.parametrize("page_size", [5, 15])
def test_repeated_header_is_recognised(header, page_size, tmp_path):
    lines = [(f"{header}\n" if row % page_size == 0 else "") + '"{}",{}\n'.format(*LINES[row]) for row in range(30)]
    data = load(tmp_path, "".join(lines))
    assert_lines(data)
    assert data.facts["dropped"] == {"the header again": 30 // page_size - 1}


@pytest.mark.parametrize("header", ["Management response", "Antwort", "商家回复"])
def test_longer_reply_beside_an_unknown_header_is_ambiguous(header):
    table = samples.reviews(40).rename(columns={"review": "snippet"})
    table[header] = [f"Dear guest {number}, " + "thank you for writing to us " * 8 for number in range(40)]
    with pytest.raises(seqkit.InputError, match="--text-column"):
        seqkit.load_text(table)
