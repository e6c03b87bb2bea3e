"""ABC 2.1. Each tune of a file is a movement.

music21 reads it too, but forgets accidentals within the bar, drops notes under a fermata and misplaces voices.
"""

import re
from bisect import bisect_left, bisect_right
from copy import deepcopy

from scoreaudio.score.abc.fields import Settings, order_of_parts, quarters_per_minute
from scoreaudio.score.abc.voice import TOKEN, Voice
from scoreaudio.score.limits import MAX_NOTES, Unreadable, check_limit
from scoreaudio.score.model import Repeat, Score, joined
from scoreaudio.score.notation import BAR_END, Notation
from scoreaudio.score.signs import JUMPS
from scoreaudio.score.timing import SLACK_QUARTERS

_FIELD = re.compile(r"([A-Za-z+]):(?![|:])(.*)|%%(.*)")
_COMMENT = re.compile(r"(?<!\\)%.*")
_TYPESETTING = re.compile(r"^%%begin(\w+).*?^%%end\1", re.DOTALL | re.MULTILINE)
_LOOKS_LIKE_MUSIC = re.compile(r"[A-Ga-gz][\d/,']* ?\|.*[A-Ga-gz][\d/,']* ?:?\|")


def read_abc(text: str) -> Score:
    text = re.sub(r"\r\n?", "\n", text)
    lines = _TYPESETTING.sub(lambda block: "%\n" * block[0].count("\n") + "%", text).split("\n")
    defaults, tunes = Settings(), []
    tune = None if any(line.lstrip().startswith("X:") for line in lines) else _Tune(defaults)
    tunes += [tune] if tune else []
    for number, line in enumerate(map(str.strip, lines), 1):
        field = _FIELD.match(line)
        name_and_text = field and (field[1] or "I", _COMMENT.sub("", field[2] or field[3] or "").strip())
        try:
            if name_and_text and name_and_text[0] == "X":
                tunes.append(tune := _Tune(deepcopy(defaults), number))
            elif tune and name_and_text:
                tune.read_field(*name_and_text)
            elif tune and line:
                tune.read_music(_COMMENT.sub("", line))
            elif tune and tune.in_body:
                tune = None
            elif name_and_text and not tunes:
                defaults.apply(*name_and_text)
            elif not field and _LOOKS_LIKE_MUSIC.search(_COMMENT.sub("", line)):
                raise ValueError("this music belongs to no tune, since an empty line ends one")
        except ValueError as error:
            bar = f", bar {len(tune.voice.bars) + 1}" if tune and tune.voices else ""
            raise Unreadable(f"line {number}{bar}: {error}") from None
    check_limit(sum(len(voice.notes) for tune in tunes for voice in tune.voices.values()), MAX_NOTES, "notes")

    scores = []
    for tune in tunes:
        try:
            if any(voice.notes for voice in tune.voices.values()):
                scores.append(tune.to_score())
        except (ValueError, Unreadable) as error:
            raise Unreadable(f"the tune at line {tune.line}: {error}") from None
    if not scores:
        raise Unreadable("it holds no pitched notes")
    return joined(scores)


class _Tune:
    def __init__(self, settings: Settings, line: int = 1) -> None:
        self.settings, self.line = settings, line
        self.in_body = False
        self.declared: dict[str, str] = {}  # the properties of the voices in the header
        self.voices: dict[str, Voice] = {}
        self.voice_name: str | None = None
        self.opening_tempo = self.order = ""
        self.tempos: dict[float, float] = {}
        self.part_starts: dict[str, float] = {}

    @property
    def voice(self) -> Voice:
        name = self.voice_name = self.voice_name or next(iter(self.declared), "1")
        if name not in self.voices:
            self.voices[name] = Voice(len(self.voices), deepcopy(self.settings))
            self.voices[name].settings.apply("V", self.declared.get(name, ""))
        return self.voices[name]

    def read_field(self, name: str, text: str) -> None:
        if name == "V":
            voice_name, properties = [*text.split(maxsplit=1), "", ""][:2]
            if self.in_body:
                self.voice_name = voice_name
                self.voice.settings.apply("V", properties)
            else:
                self.declared[voice_name] = properties
        elif not self.in_body:
            self._read_header(name, text)
        elif name == "Q":
            if rate := quarters_per_minute(text, self.voice.settings.unit):
                self.tempos[self.voice.now] = rate
        elif name == "P" and self.order:
            self.voice.end_bar()
            self.voice.begin_section()
            self.part_starts.setdefault(text[:1], self.voice.now)
        else:  # before any voice or note, it holds for all
            (self.voice.settings if self.voices else self.settings).apply(name, text)

    def _read_header(self, name: str, text: str) -> None:
        if name == "Q":
            self.opening_tempo = text
        elif name == "P":
            self.order = order_of_parts(text)
        elif name == "I" and self.declared and re.match(r"MIDI\s+(channel\s+10\b|r?transpose)", text):
            value = "clef=perc" if "channel" in text else f"transpose={text.split()[-1]}"
            self.declared[next(reversed(self.declared))] += f" {value}"
        else:
            self.settings.apply(name, text)
        if name == "K":
            self.in_body, self.settings.unit_quarters = True, self.settings.unit
            if rate := quarters_per_minute(self.opening_tempo, self.settings.unit):
                self.tempos[0] = rate

    def read_music(self, line: str) -> None:
        if not self.in_body and _LOOKS_LIKE_MUSIC.search(line):
            raise ValueError("the music begins before the key (K:)")
        at = 0
        while self.in_body and at < len(line):
            token = TOKEN.match(line, at)
            if not token:
                raise ValueError(f"{line[at : at + 12]!r} is not ABC, or is not supported")
            if token.lastgroup == "field":
                self.read_field(token[0][1], token[0][3:-1].strip())
            elif token.lastgroup != "spacing":
                self.voice.read(token.lastgroup or "", token[0])
            at = token.end()

    def to_score(self) -> Score:
        voices = list(self.voices.values())
        for voice in voices:
            voice.end_bar()
        notation = Notation(instruments=[voice.settings.name for voice in voices])
        starts = _add_bars(notation, max(voices, key=lambda voice: (round(voice.now, 6), len(voice.bars))))

        def place(quarters: float) -> tuple[int, float]:
            bar = bisect_right(starts, quarters + SLACK_QUARTERS) - 1
            return bar, max(quarters - starts[bar], 0)

        ordered = len(self.order) > 1 and bool(set(self.order) & set(self.part_starts))
        for voice in voices:
            for note in voice.notes:
                note.bar, note.onset = place(note.onset)
            notation.add_notes(voice.notes)
            for quarters, sign, at_bar_end in voice.signs:
                bar, into = place(quarters)
                if not (ordered and sign.mark in JUMPS):  # the order of parts spells them out
                    closes = at_bar_end and bar and into < SLACK_QUARTERS
                    notation.signs.append((bar - 1, BAR_END, sign) if closes else (bar, into, sign))
        notation.tempos = {place(quarters): rate for quarters, rate in self.tempos.items()}
        if not ordered:
            return notation.to_score("ABC")
        if missing := set(self.order) - set(self.part_starts):
            raise ValueError(f"the order of parts (P:) names {min(missing)}, which no P: in the music does")
        first_bars = {part: place(quarters)[0] for part, quarters in self.part_starts.items()}
        notation.movement_starts = set(first_bars.values())
        parts = sorted({0, *notation.movement_starts})
        opening = [0] * (0 not in notation.movement_starts)
        return _in_order(
            notation.to_score("ABC"), opening + [bisect_left(parts, first_bars[part]) for part in self.order]
        )


def _add_bars(notation: Notation, voice: Voice) -> list[float]:
    """The voice's bars, of which the halves of a split one share a number. Returns where each begins."""
    starts = [0.0, *(end for end, _ in voice.bars)]
    lacking = 0.0
    for start, (end, metre) in zip(starts, voice.bars, strict=False):
        short_by = metre.bar_quarters - (end - start) if metre else 0
        completes = abs(lacking - (end - start)) < SLACK_QUARTERS and len(notation.bars) > 1
        is_pickup = not start and short_by > SLACK_QUARTERS and len(voice.bars) > 1
        bar = notation.add_bar("" if completes or is_pickup else None)
        bar.metre, bar.filled_quarters, lacking = metre, end - start, 0 if completes else short_by
    return starts[:-1] or [0.0]


def _in_order(score: Score, order: list[int]) -> Score:
    """One movement, in which those of `score` are played in this order, each with its own repeats."""
    route: list[int] = []
    repeats: list[Repeat] = []
    movements = score.movements
    for part in order:
        steps = [step for step, bar in enumerate(score.route) if bar in movements[part]]
        repeats += [repeat.later_by(len(route) - steps[0]) for repeat in score.repeats if repeat.last in steps]
        route += [score.route[step] for step in steps]
    bars = score.written_bars.copy()
    bars["movement"] = 0
    return Score(score.name, score.written_notes, bars, tuple(route), tuple(repeats))
