"""The options and defaults of text classification."""

from seqkit.kinds.predicting import Predicting
from seqkit.kinds.settings import Settings
from seqkit.options import Keywords, Text, option
from seqkit.readers.options import SeparatorOption, TableOptions


class TextColumn(SeparatorOption):
    text_column: Text | None = option(None, "Column of texts, or several to join: title,body.")


class TextPrediction(TextColumn, Predicting):
    text: list[str] = option([], "A text to label. May be repeated.")
    explain: bool = option(False, "Add each word's influence.")


class TextLayout(TextColumn, TableOptions):
    label_column: Text | None = option(None, "Column of labels.")
    binary_stars: bool = option(False, "Turn 1-2 stars into negative and 4-5 into positive; drop 3.")


class TextFile(TextLayout):
    test: Text | None = option(None, "A separate test file, scored whole.")


class TextSettings(TextFile, Settings):
    """Labelled texts, such as reviews: a table, or one folder a class."""

    kind = "text"
    paths = (*Settings.paths, "test", "vectors")

    bare: bool = option(False, "A one-way, last-state model with no pooling, n-gram evidence or linear models.")
    vectors: Text | None = option(
        None, "Pretrained word vectors: a GloVe, word2vec or fastText file, or a Hugging Face model's name or folder."
    )
    max_tokens: int = option(1000, "Tokens kept of a long text: its start and end.", ge=2, le=100_000)
    vocabulary: int = option(20_000, "Most words that get a vector of their own.", ge=1, le=2_000_000)
    test_share: float = option(0.2, "Share of rows held out when there is no test file.", ge=0, le=0.9)


def defaults(bare: bool, has_vectors: bool, training_texts: int) -> Keywords:
    fewest_updates = 1500 if bare else 200  # which a small set gets by more epochs
    epochs = min(max(fewest_updates * 32 // training_texts, 4), 30)
    usual: Keywords = {"epochs": epochs, "schedule": "cosine", "learning_rate": 6e-3, "dropout": 0.15}
    if bare:
        return usual | {"init": "chrono"}
    if has_vectors:  # the network then learns from nothing, and not from where a linear model left off
        epochs = max(epochs, min(2000 * 32 // training_texts, 6))
        usual |= {"epochs": epochs, "learning_rate": 4e-3, "dropout": 0.5, "weight_decay": 0.5}
        return usual | {"bidirectional": True, "head": "pool", "vocabulary": 1}
    # With evidence for every word, vectors for rare ones would only memorise the training texts.
    return usual | {"bidirectional": True, "head": "pool", "vocabulary": 2000}
