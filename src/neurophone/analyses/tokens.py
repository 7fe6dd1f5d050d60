"""Which tokens are decoded, and on which side of the split each one falls."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from neurophone import SAMPLE_RATE_HZ
from neurophone.config.analyses import DecodingConfig
from neurophone.config.data import CorpusConfig
from neurophone.corpora.corpus import Corpus
from neurophone.corpora.features import FEATURES, feature_of
from neurophone.corpora.split import split, was_heard
from neurophone.errors import ConfigError, DataError, did_you_mean
from neurophone.seeds import derive_rng

TRAIN_ONLY = -1
FOLDS = 5
MIN_TOKENS = 20
MAX_CLASSES = 500
SCORED_SHARE = 0.2  # of max_tokens, at least


def lags_ms(config: DecodingConfig) -> np.ndarray:
    return np.arange(config.first_lag_ms, config.last_lag_ms + 1, config.lag_step_ms)


def choose_tokens(
    corpus: Corpus, data: CorpusConfig, heard: Collection[str] | None, config: DecodingConfig
) -> pd.DataFrame:
    """The target's intervals, with their `unit` of the split, their `fold`, and words for who is `scored`.

    A fold's decoders train on all tokens outside it. Every token has sound at every lag, so all lags and
    all models are scored on the same ones.
    """
    tokens = _labelled(corpus, config.target)
    duration_s = corpus.utterances["samples"].to_numpy()[tokens["utterance"]] / SAMPLE_RATE_HZ
    first_s, last_s = (np.round(tokens["start_s"] + lag / 1000, 6) for lag in (config.first_lag_ms, config.last_lag_ms))
    # A decoder would learn a sentence that every speaker reads, and so seem to predict its phones.
    tokens = tokens[(first_s >= 0) & (last_s <= duration_s) & ~corpus.read_by_all()[tokens["utterance"]]]

    tokens = tokens.join(_roles(corpus, data, heard or (), config.speakers), on="utterance", how="inner")
    tokens = _thinned(tokens, config.max_tokens, data.split_seed).reset_index(drop=True)
    scored, by_speaker = tokens["scored"], config.hold_out == "speakers"
    # Where most speakers are scored, the rest are too few to train on, so the scored ones take turns.
    folds = FOLDS if scored.mean() > 0.75 or not by_speaker else 1
    turns = pd.factorize(tokens["unit" if by_speaker else "utterance"].where(scored), sort=True)[0] % folds
    tokens["fold"] = np.where(scored, turns, TRAIN_ONLY)
    if not can_decode(tokens):
        raise DataError(
            f"{corpus.root}: has too few phones to decode: {scored.sum()} of {config.speakers} speakers and "
            f"{(~scored).sum()} of others have sound from {config.first_lag_ms} to {config.last_lag_ms} ms around them."
        )
    if (classes := tokens["label"].nunique()) > MAX_CLASSES:
        raise DataError(
            f"{corpus.root}: {config.target} has {classes:,} labels; a decoder takes {MAX_CLASSES} at most."
        )
    who = f"{config.speakers} " * (config.speakers in ("validation", "test"))
    who += "speakers" if tokens["unit"].equals(tokens["speaker"]) else "recordings"
    past = "heard in training" if tokens.pop("heard")[scored].any() else "never heard"
    who += f" that the model {'may have heard in training' if heard is None else past}"
    return tokens.assign(scored=who + ", whose other utterances trained the decoders" * (not by_speaker))


def can_decode(tokens: pd.DataFrame) -> bool:
    scored = tokens["fold"][tokens["fold"] != TRAIN_ONLY]
    return len(scored) >= MIN_TOKENS and len(tokens) - scored.value_counts().max() >= MIN_TOKENS


def _labelled(corpus: Corpus, target: str) -> pd.DataFrame:
    tiers = corpus.intervals["tier"].unique().tolist()
    if target not in ("phone", *FEATURES):
        if target not in tiers:
            known = ["phone", *FEATURES, *tiers]
            raise ConfigError(f"target must be one of {', '.join(known)}.{did_you_mean(target, known)}")
        return corpus.tier(target)
    if (phones := corpus.phones).empty:
        hint = f"No tier is named phones, only {', '.join(tiers)}." if tiers else "Give data.alignments."
        raise DataError(f"{corpus.root}: has no phone alignments to decode. {hint}")

    def feature(name: str) -> pd.Series:
        return phones["label"].map({label: feature_of(label, name) for label in phones["label"].unique()}).astype("str")

    manner = feature("manner")
    joined = (phones["start_s"] - phones["end_s"].shift()).abs() < 0.005  # to the phone before
    between = joined & joined.shift(-1, fill_value=False) & (manner == "vowel")
    phones = phones.assign(context=(manner.shift(1) + "–" + manner.shift(-1)).where(between))
    return phones if target == "phone" else phones.assign(label=feature(target)).dropna(subset="label")


def _roles(corpus: Corpus, data: CorpusConfig, heard: Collection[str], speakers: str) -> pd.DataFrame:
    """Each usable utterance's unit, and whether it is scored."""
    roles = split(corpus.utterances, data)
    roles["heard"] = was_heard(corpus.utterances, roles["unit"], heard)
    # A model that held nobody out is still scored on speakers that the decoder has not met.
    usual = split(
        corpus.utterances[roles["part"] == "train"], replace(data, test_speakers=None, validation_speakers=None)
    )
    for part in {"validation", "test"} - set(roles["part"]):
        roles.loc[roles["unit"].isin(roles["unit"][usual.index[usual["part"] == part]]), "part"] = part
    parts = {"held_out": ["validation", "test"], "all": ["train", "validation", "test"]}.get(speakers, [speakers])
    asked = roles["part"].isin(parts)
    roles["scored"] = unheard if (unheard := asked & ~roles["heard"]).any() else asked
    # Tuning never touches the test speakers, not even to train a decoder.
    return roles[(roles.pop("part") != "test") | (speakers != "validation")]


def _thinned(tokens: pd.DataFrame, most: int, seed: int) -> pd.DataFrame:
    """Whole utterances, taken from the speakers in turn. The scored ones keep their share however few they are."""
    utterances = tokens.groupby("utterance").agg(unit=("unit", "first"), scored=("scored", "first"), n=("unit", "size"))
    utterances = utterances.iloc[derive_rng(seed, "thinning").permutation(len(utterances))]
    utterances = utterances.iloc[utterances.groupby("unit").cumcount().argsort(kind="stable")]
    scored = utterances["n"] * utterances["scored"]
    reserved = utterances["scored"] & (scored.cumsum() - scored < SCORED_SHARE * most)
    counts = pd.concat([utterances["n"][reserved], utterances["n"][~reserved]])
    return tokens[tokens["utterance"].isin(counts.index[counts.cumsum() - counts < most])]
