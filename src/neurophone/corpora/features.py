"""Voicing, manner and place of the phones of ARPAbet, Mexbet and the IPA as English and Spanish use it."""

from neurophone.corpora.phones import base_of, is_vowel

# A label may stand under one value of each feature. Letter case matters: capitals are Mexbet's.
CONSONANTS = {
    "voicing": {
        "voiceless": "p t k c ʔ q ch tS tʃ f th θ T s sh ʃ S x ç hh h",
    },
    "manner": {
        "stop": "p t k b d g ɡ c ɟ ʔ q",
        "affricate": "ch jh tS dZ tʃ dʒ",
        "fricative": "f v th dh θ ð T s z sh zh ʃ ʒ S Z ʝ x ç hh h",
        "nasal": "m n ng n~ N ɱ ɲ ŋ",
        "liquid": "l r r( dx ɫ ʎ ɹ ɾ",
        "approximant": "w y j V D G β ɣ",
    },
    "place": {
        "labial": "p b m ɱ f v w V β",
        "dental": "th dh θ ð T D",
        "alveolar": "t d n s z l r r( dx ɫ ɹ ɾ",
        "palatal": "ch jh tS dZ tʃ dʒ sh zh ʃ ʒ S Z ʝ ç c ɟ n~ ɲ ʎ y j",
        "velar": "k g ɡ ng N ŋ x G ɣ",
        "glottal": "hh h ʔ q",
    },
}
FEATURES = {
    feature: {label: value for value, labels in values.items() for label in labels.split()}
    for feature, values in CONSONANTS.items()
}
FEATURES["voicing"] = dict.fromkeys(FEATURES["manner"], "voiced") | FEATURES["voicing"]
OF_VOWELS = {"voicing": "voiced", "manner": "vowel", "place": None}


def feature_of(label: str, feature: str) -> str | None:
    """Nothing for a label that is not known, and for the place of a vowel."""
    known = FEATURES[feature]
    return OF_VOWELS[feature] if is_vowel(label) else known.get(label, known.get(base_of(label)))
