"""The demo's page: for each study its question, its verdict, its main figure, sound, and the real command."""

from typing import Any, NamedTuple

from neurophone.reporting.section import Section, Sound


class Exhibit(NamedTuple):
    question: str
    method: str
    media: tuple[str, ...]
    """The beginnings of the names of its files to show."""
    command: str
    needs: str = "The command below takes GPUs; without size=paper it runs on a laptop."


EXHIBITS = {
    "brainstem": Exhibit(
        "Do networks raised on English and on Spanish time their response to /ba/ differently, as brainstems do?",
        "Several WaveGANs learn each language's syllables. Then each hears /ba/, and its first layer is averaged as an "
        "electrode averages neurons.",
        ("figures/contrasts.", "audio/english_critic_stimulus", "audio/english_generator_waveform"),
        "neurophone study brainstem english.root=TIMIT spanish.root=CorpusDimex100 size=paper",
    ),
    "dynamics": Exhibit(
        "How long does a predictive model hold a phone, and does that take speech to learn?",
        "One CPC learns to predict speech, and another other sound. A decoder then reads the phone from each, at every "
        "lag from the phone's onset.",
        ("figures/decoding.",),
        "neurophone study dynamics data.root=LibriSpeech data.alignments=TextGrids audio.root=ESC-10 size=paper",
    ),
    "adaptation": Exhibit(
        "Can a slow and a fast pathway adapt to an accent as people do?",
        "People tell “beer” from “pier” by VOT first and F0 second. When an accent reverses how the two go together, "
        "they stop relying on F0, and go back to it when the accent ends.",
        ("figures/timecourse.",),
        "neurophone study adaptation data.root=vot_f0.csv people=responses.csv",
        "The command below runs on a laptop.",
    ),
}


def present(name: str, summary: dict[str, Any], sounds: list[Sound]) -> tuple[Section, dict[str, str]]:
    """The section, and the captions of the files that it borrows from the study's folder."""
    exhibit, sections = EXHIBITS[name], summary["sections"]
    more = f"This run is much shorter than the study. {exhibit.needs}"
    media = {file: caption for section in sections.values() for file, caption in section["media"].items()}
    borrowed = {f"{name}/{file}": caption for file, caption in media.items() if file.startswith(exhibit.media)}
    words = [exhibit.question, exhibit.method, *(line for own in sections.values() for line in own["gist"]), more]
    return Section(
        name.capitalize(), words, sounds=sounds, command=exhibit.command, link=f"{name}/report.html"
    ), borrowed
