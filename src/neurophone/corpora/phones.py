"""What kind of sound a label names, in ARPAbet, Mexbet or the IPA."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

from neurophone.acoustics.textgrid import Interval, Tiers

STOPS = tuple("ptkbdg")
NOT_SPEECH = {"", "sil", "sp", "spn", "nsn", "pau", "epi", "h#", ".sil", ".bn", "<eps>", "<sil>", "{sl}", "_"}

_ARPABET_VOWELS = "aa ae ah ao aw ax axr ay eh er ey ih ix iy ow oy uh uw ux"
_ONLY_ARPABET = set(_ARPABET_VOWELS.upper().split()) - {"OY"}  # SAMPA has that too
_IPA_VOWELS = "aeiouyɑɐɒæɛɜɝɚəɘɞɪɨɔɵøœɶʊʉʌʏɯɤᵻ"
_STOP_ALLOPHONES = {"ɡ": "g", "c": "k", "ɟ": "g", "ʈ": "t"}


def without_stress(label: str) -> str:
    """AA1 as aa. Other alphabets are case-sensitive and stay as they are."""
    arpabet = re.fullmatch(r"([A-Za-z]{1,3})[012]?", label)
    return arpabet[1] if arpabet else label.lstrip("ˈˌ")


def speech_only(tiers: Tiers) -> Tiers:
    """An aligner's `phones` and `words` without silences or stress, and with ARPAbet in lower case."""
    spoken = {name: [i for i in tiers[name] if i.label.lower() not in NOT_SPEECH] for name in ("phones", "words")}
    phones = [phone._replace(label=without_stress(phone.label)) for phone in spoken["phones"]]
    if all(phone.label.isupper() for phone in phones) or any(phone.label in _ONLY_ARPABET for phone in phones):
        phones = [phone._replace(label=phone.label.lower()) for phone in phones]
    return tiers | spoken | {"phones": phones}


def base_of(label: str) -> str:
    """Without diacritics and length marks. But ç is a letter of its own, and no stop."""
    letters = unicodedata.normalize("NFD", label).replace("c\N{COMBINING CEDILLA}", "ç")
    return "".join(c for c in letters if unicodedata.category(c) not in ("Mn", "Lm"))


def is_vowel(label: str) -> bool:
    base = base_of(label)
    if base in _ARPABET_VOWELS.split():
        return True
    # ARPAbet's y is a glide, and its el, em and en are consonants.
    return base[:1] in set(_IPA_VOWELS) and base not in ("y", "el", "em", "en")


def stop_of(label: str) -> str | None:
    """Which of p t k b d g the label is, if any."""
    base = _STOP_ALLOPHONES.get(base_of(label), base_of(label))
    return base if base in STOPS else None


def join_closures(segments: Iterable[Interval], releases: Mapping[str, tuple[str, ...]]) -> list[Interval]:
    """Make one phone of a closure and its release. A closure alone is the first of its `releases`."""
    phones: list[Interval] = []
    awaited: tuple[str, ...] = ()
    for start_s, end_s, label, _ in segments:
        if label in awaited:
            closure = phones.pop()
            phones.append(Interval(closure.start_s, end_s, label, start_s - closure.start_s))
        elif label in releases:
            phones.append(Interval(start_s, end_s, releases[label][0]))
        else:
            phones.append(Interval(start_s, end_s, label))
        awaited = releases.get(label, ())
    return phones
