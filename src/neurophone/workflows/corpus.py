"""`neurophone corpus`: what a run would find in a folder."""

from collections import Counter
from typing import Any

from neurophone.config.data import CorpusConfig
from neurophone.corpora.corpus import read_corpus
from neurophone.corpora.syllables import count_stops, stop_vowel_slices


def survey(config: CorpusConfig) -> dict[str, Any]:
    """`refusal` is why a run would not start on it, if so."""
    corpus, refusal = read_corpus(config)
    facts = {key: value for key, value in corpus.describe().items() if key != "synthetic"}
    labels, stops = Counter[str](), Counter[str]()
    for part in corpus.in_parts():
        labels.update(part.phones["label"].value_counts().to_dict())
        stops.update(count_stops(stop_vowel_slices(part)))
    return facts | {"stops": dict(stops), "labels": dict(labels.most_common()), "refusal": refusal}


def in_words(facts: dict[str, Any]) -> str:
    stops = ", ".join(f"{stop} {count:,}" for stop, count in facts["stops"].items())
    rows = {
        "Kind": facts["kind"],
        "Utterances": f"{facts['utterances']:,}, of which {facts['aligned_utterances']:,} are aligned",
        "Speakers": f"{facts['speakers']:,}",
        "Hours": f"{facts['seconds'] / 3600:,.2f} ({facts['seconds']:,.0f} s)",
        "Phones": f"{facts['phones']:,}, with {len(facts['labels']):,} labels: {' '.join(list(facts['labels'])[:70])}",
        "Stop + vowel": f"{sum(facts['stops'].values()):,} at the start of a word: {stops}",
        "Problems": f"{len(facts['problems']):,}",
    }
    return "\n  ".join(["\n".join(f"{name:<14}{value}" for name, value in rows.items()), *facts["problems"]])
