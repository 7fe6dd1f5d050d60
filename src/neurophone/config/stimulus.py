"""The syllable that is played to a model."""

from dataclasses import dataclass

from neurophone.config.option import option


@dataclass
class KlattConfig:
    """A stop + vowel syllable. The default is the brainstem study's /ba/."""

    duration_ms: float = option(100.0, "From the burst to the end of the vowel.", at_least=40, at_most=2000)
    burst_ms: float = option(2.0, "Length of the noise burst.", at_least=0, at_most=30)
    vot_ms: float = option(12.0, "From burst onset to voicing. Negative is prevoicing.", at_least=-200, at_most=200)
    aspiration: float = option(0.0, "Peak of noise between burst and voicing, over the vowel's peak.", at_least=0)
    f0_start_hz: float = option(95.0, "F0 at the start of the vowel.", at_least=50, at_most=500)
    f0_end_hz: float = option(90.0, "F0 at its end.", at_least=50, at_most=500)
    formants_hz: list[float] = option([730.0, 1090.0, 2440.0], "The vowel's formants.", at_least=100, at_most=7000)


@dataclass
class StimulusConfig(KlattConfig):
    wav: str | None = option(None, "A recording to play instead of the Klatt syllable.", file=True)
    token_count: int = option(
        16, "Klatt tokens, each with its own noise, that a response is averaged over.", above=0, at_most=256, added=True
    )
    token_seed: int = option(0, "Seeds their noise.", at_least=0, added=True)
