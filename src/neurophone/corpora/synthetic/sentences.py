"""Sentences from a small grammar, read in many voices by the eSpeak inside Praat."""

from itertools import product
from pathlib import Path

import soundfile
from parselmouth.praat import call

from neurophone.acoustics.audio import peak_normalised
from neurophone.acoustics.textgrid import Interval, write_textgrid
from neurophone.progress import track
from neurophone.seeds import derive_rng

SENTENCES_PER_VOICE = 20
VOICES = [*(f"Male{n}" for n in range(1, 8)), *(f"Female{n}" for n in range(1, 6))]
VOICES += ["Andy", "Annie", "Boris", "Denis", "Linda", "Max", "Steph", "Zac"]
ACCENTS = {"english": "English (America)", "spanish": "Spanish (Latin America)"}
# A sentence takes one choice from each slot.
SLOTS = {
    "english": [
        "today|at dawn|before dinner|last autumn|by chance|in winter|once again|after the show|usually|on Thursday",
        "the|my|our|that|your|his|one|each",
        "tall|busy|polite|careful|gentle|young|dizzy|proud|shy|clever|tired|joyful|thin|calm|foolish|good",
        "baker|pilot|doctor|cousin|gardener|teacher|sailor|child|painter|keeper|judge|visitor|mouse|poet|boy|cook",
        "bought|took|painted|carried|dug up|gave away|chose|washed|measured|found|moved|pushed|tied|threw|kept|hid",
        "a|some|the|another|this|every",
        "basket|paper|kettle|table|guitar|door|cushion|feather|coin|orange|violin|shovel|book|ticket|pillow|gown",
        "beside|behind|under|near|beyond|outside|above|toward",
        "the bridge|a cottage|the garage|a tower|the church|a pond|the zoo|a village|the beach|a dark cave|the gate",
    ],
    "spanish": [
        "hoy|ayer|de noche|por fin|en verano|otra vez|con calma|al alba|pronto|el jueves",
        "el|mi|un|ese|tu|su|aquel|cada",
        "panadero|piloto|doctor|cuñado|jardinero|tío|gato|niño|pintor|vecino|juez|bombero|ratón|poeta|chico|cocinero",
        "bajo|cansado|tímido|bueno|gordo|joven|dulce|feliz|callado|listo|pobre|rubio|tonto|guapo|serio|valiente",
        "compró|tomó|pintó|cargó|dejó|ganó|buscó|lavó|midió|halló|movió|pidió|tiró|dobló|quemó|vendió",
        "una|la|otra|esta|esa|alguna",
        "bolsa|pala|taza|cama|guitarra|dama|goma|pluma|moneda|naranja|vela|silla|caja|tela|piña|ducha",
        "cerca de|detrás de|lejos de|dentro de|fuera de|debajo de|delante de|encima de",
        "la torre|una casa|la iglesia|un puente|la playa|un pozo|la granja|un bosque|la calle|un barco|la puerta",
    ],
}


def write_sentences(language: str, folder: Path) -> None:
    work = list(product(VOICES, range(SENTENCES_PER_VOICE)))
    synthesizers = {voice: call("Create SpeechSynthesizer", ACCENTS[language], voice) for voice in VOICES}
    for voice, number in track(work, f"Making synthetic {language.title()} sentences"):
        rng = derive_rng(0, language, voice, number)
        pitch, words_per_minute = rng.uniform(0.85, 1.2), rng.uniform(150, 190)
        call(synthesizers[voice], "Speech output settings", 22_050, 0.0, pitch, 1.0, words_per_minute, "IPA")
        text = " ".join(rng.choice(slot.split("|")) for slot in SLOTS[language])
        grid, sound = call(synthesizers[voice], "To Sound", text, True)
        path = folder / voice / f"{voice}-{number:02d}.wav"
        path.parent.mkdir(exist_ok=True)
        soundfile.write(path, 0.9 * peak_normalised(sound.values[0]), round(sound.sampling_frequency))
        tiers = {"words": _intervals(grid, 3), "phones": _intervals(grid, 4)}
        write_textgrid(path.with_suffix(".TextGrid"), tiers, sound.duration)


def _intervals(grid: object, tier: int) -> list[Interval]:
    queries = ("Get start time of interval", "Get end time of interval", "Get label of interval")
    numbers = range(1, call(grid, "Get number of intervals", tier) + 1)
    return [Interval(*(call(grid, query, tier, number) for query in queries)) for number in numbers]
