"""Case folding for the dotted and dotless I of Turkish and Azerbaijani, which `str.casefold` gets wrong."""

import re
import unicodedata
from collections.abc import Collection, Container, Iterable

from seqkit.kinds.text.tokens import tokenise

DOTLESS_I = "\u0131"
_DOTTED_CAPITAL_I = re.compile("\u0130|i\u0307")  # also as `str.lower` leaves it
_WORD_WITH_CAPITAL_I = re.compile(r"(?<![\w'\u2019])[\w'\u2019]*I[\w'\u2019]*")


def lower_turkish_i(text: str, dotless_words: Container[str] = ()) -> str:
    """Lower-case each dotted capital I, and each plain capital I that stands for a dotless one.

    A plain I is dotless if its word has a dotless or a dotted capital I elsewhere, or if the word is in upper case
    and its Turkish lower case is in `dotless_words`.
    """

    def lower_word(match: re.Match[str]) -> str:
        word = match[0]
        lowered = _DOTTED_CAPITAL_I.sub("i", word).replace("I", DOTLESS_I)
        is_known = len(word) > 1 and word.isupper() and lowered.casefold().replace("\u2019", "'") in dotless_words
        return lowered if is_known or DOTLESS_I in word or "\u0130" in word else word

    if not text.isascii():
        text = unicodedata.normalize("NFC", text)
    if "I" in text and (dotless_words or DOTLESS_I in text or "\u0130" in text):
        text = _WORD_WITH_CAPITAL_I.sub(lower_word, text)
    return text if text.isascii() else _DOTTED_CAPITAL_I.sub("i", text)


def collect_dotless_words(texts: Iterable[str]) -> set[str]:
    """Return the tokens of `texts` that have a dotless i."""
    candidates = (text for text in texts if DOTLESS_I in text or "\u0130" in text)
    return {word for text in candidates for word in tokenise(lower_turkish_i(text)) if DOTLESS_I in word}


def remove_i_dots(text: str) -> str:
    """Map the dotless i, and the case-folded dotted capital I, to a plain i."""
    return text.replace(DOTLESS_I, "i").replace("i\u0307", "i")


class SpellingIndex:
    """Finds a word in a vocabulary whether or not its i's are dotted, for words whose case hid the difference."""

    def __init__(self, vocabulary: Collection[str]) -> None:
        """Of several matching words in `vocabulary`, the first is chosen."""
        self.vocabulary = vocabulary
        dotless_words = [word for word in vocabulary if DOTLESS_I in word]
        self.dotless_words = set(dotless_words)
        self._by_plain_spelling = {remove_i_dots(word): word for word in reversed(dotless_words)}

    def find_spelling(self, word: str) -> str:
        """Return `word` as the vocabulary spells it, or unchanged if there is no match."""
        if word in self.vocabulary:
            return word
        plain = remove_i_dots(word)
        return self._by_plain_spelling.get(plain, plain if plain in self.vocabulary else word)
