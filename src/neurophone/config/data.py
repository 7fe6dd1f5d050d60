"""What each network is fed."""

from dataclasses import dataclass
from typing import Literal

from neurophone.config.checks import Checked, check_reader, require, require_one_layer
from neurophone.config.option import option
from neurophone.config.sources import checked_model


@dataclass
class CorpusConfig(Checked):
    root: str | None = option(None, "The corpus; its kind is read from its layout. Null is synthetic.", path=True)
    alignments: str | None = option(None, "TextGrids that are not beside the audio, or a Kaldi CTM.", path=True)
    synthetic: Literal["english", "spanish", "sound"] = option("english", "The corpus to make if there is no root.")
    validation_speakers: int | None = option(None, "Speakers held out for tuning; null is 15%, up to 10.", at_least=0)
    test_speakers: int | None = option(None, "Speakers held out for results; null is 25%, up to 20.", at_least=0)
    split_by: Literal["speaker", "recording"] = option("speaker", "With recording, those two count recordings.")
    split_seed: int = option(0, "Chooses them. It is apart from `seed`, so that all runs hold out the same speakers.")
    reader: str | None = option(None, "py:FILE:FUNCTION, for a layout of your own.", added=True)

    def check(self, prefix: str = "") -> None:
        super().check(prefix)
        check_reader(self, prefix)
        require(self.root or not self.alignments, f"{prefix}alignments needs a {prefix}root.")


@dataclass
class OtherCorpusConfig:
    """For evaluating a model: null keeps what it was trained with."""

    root: str | None = option(None, "Another corpus. A model without one of its own gets the synthetic.", path=True)
    alignments: str | None = option(None, "TextGrids that are not beside the audio, or a Kaldi CTM.", path=True)
    synthetic: Literal["english", "spanish", "sound"] | None = option(None, "A synthetic corpus instead.")
    validation_speakers: int | None = option(None, "Speakers held out for tuning.", at_least=0)
    test_speakers: int | None = option(None, "Speakers held out for results.", at_least=0)
    split_by: Literal["speaker", "recording"] | None = option(None, "What those two count.")
    split_seed: int | None = option(None, "Chooses them.")
    reader: str | None = option(None, "py:FILE:FUNCTION, for a layout of your own.", added=True)


@dataclass
class WindowsConfig(CorpusConfig):
    batch_size: int = option(8, "Windows per device.", above=0, at_most=4096)
    window_samples: int = option(20_480, "Length of a window, at 16 kHz.", at_least=640, at_most=320_000)
    group_size: int = option(8, "Windows that share their negatives. It must divide the batch.", above=0, at_most=64)
    group_by: Literal["speaker", "clip", "corpus"] = option("speaker", "What the windows of a group have in common.")
    max_hours: float | None = option(None, "Train on no more than this much of the corpus.", above=0)
    speed_range: float = option(0.0, "Play each group up to this share faster or slower.", at_least=0, at_most=0.5)

    def check(self, prefix: str = "") -> None:
        super().check(prefix)
        self.group_size = min(self.group_size, self.batch_size)
        require(self.batch_size % self.group_size == 0, f"{prefix}batch_size must be a multiple of {prefix}group_size.")


@dataclass
class SyllablesConfig(CorpusConfig):
    batch_size: int = option(64, "Syllables per device, in each update.", above=0, at_most=4096)
    syllables: bool | None = option(None, "Whether files are cut syllables; null: if they are short and unaligned.")
    closure: bool = option(True, "Keep a stop's closure, where prevoicing lies. Needs marked closures to leave out.")
    sa_sentences: bool = option(True, "Keep TIMIT's SA sentences, which every speaker reads.")
    max_tokens: int | None = option(None, "Train on no more than this many syllables.", above=0)
    speaker_half: int | None = option(None, "Train on only half 1 or half 2 of the speakers.", at_least=1, at_most=2)


@dataclass
class CuesConfig(Checked):
    root: str | None = option(None, "A table with talker, category, VOT and F0. Null is simulated cues.", file=True)
    listener: str | None = option(None, "A model, as `model=` takes it, through which the cues are heard as sound.")
    layer: str | None = option(None, "Its layer; null is its usual one.")
    batch_size: int = option(32, "Tokens per listener in each pretraining step.", above=0, at_most=4096)
    tokens_per_class: int = option(10_000, "Pretraining tokens of each category.", above=0, at_most=200_000)
    copies: int = option(15, "Input units per cue.", above=0, at_most=512)
    copy_variance: float = option(1e-5, "Variance of the noise in each of them.", at_least=0)

    def check(self, prefix: str = "") -> None:
        super().check(prefix)
        require_one_layer(f"{prefix}layer", self.layer)
        if self.listener:
            require(not self.root, f"Give {prefix}root or {prefix}listener, not both.")
            self.listener = checked_model(f"{prefix}listener", self.listener)
