"""General MIDI programs, counted from 0: their names, and the one that a part's name asks for."""

import re
import unicodedata
from functools import cache

PROGRAM_NAMES = tuple(
    name.strip()
    for name in """
    piano, bright piano, electric grand piano, honky-tonk piano, electric piano 1, electric piano 2, harpsichord,
    clavinet, celesta, glockenspiel, music box, vibraphone, marimba, xylophone, tubular bells, dulcimer,
    drawbar organ, percussive organ, rock organ, church organ, reed organ, accordion, harmonica, bandoneon,
    nylon guitar, steel guitar, jazz guitar, clean guitar, muted guitar, overdriven guitar, distortion guitar,
    guitar harmonics, acoustic bass, fingered bass, picked bass, fretless bass, slap bass 1, slap bass 2,
    synth bass 1, synth bass 2, violin, viola, cello, double bass, tremolo strings, pizzicato strings, harp, timpani,
    strings, slow strings, synth strings 1, synth strings 2, choir, voice, synth voice, orchestra hit,
    trumpet, trombone, tuba, muted trumpet, horn, brass, synth brass 1, synth brass 2,
    soprano saxophone, alto saxophone, tenor saxophone, baritone saxophone, oboe, english horn, bassoon, clarinet,
    piccolo, flute, recorder, pan flute, blown bottle, shakuhachi, whistle, ocarina,
    square lead, sawtooth lead, calliope lead, chiff lead, charang lead, voice lead, fifths lead, bass lead,
    new age pad, warm pad, polysynth pad, choir pad, bowed pad, metallic pad, halo pad, sweep pad,
    rain, soundtrack, crystal, atmosphere, brightness, goblins, echoes, sci-fi,
    sitar, banjo, shamisen, koto, kalimba, bagpipe, fiddle, shanai,
    tinkle bell, agogo, steel drums, woodblock, taiko, melodic tom, synth drum, reverse cymbal,
    fret noise, breath noise, seashore, bird tweet, telephone, helicopter, applause, gunshot
    """.split(",")  # noqa: SIM905
)

# Further names in English, Italian, German and French, as `_words` spells them. A plural in -s needs no entry.
# An instrument that General MIDI lacks stands with its nearest relative.
_INSTRUMENTS = {
    "piano": "pianoforte, fortepiano, pianoforti, klavier, klaviere, clavier, hammerklavier, flugel, disklavier, "
    "acoustic grand, pno, pf, pfte, klav",
    "bright piano": "bright acoustic piano",
    "harpsichord": "cembalo, cembali, clavicembalo, clavecin, virginal, spinet, cemb, hpd, hpschd, hch",
    "celesta": "celeste, cel",
    "glockenspiel": "campanelli, jeu de timbres, glock, glk",
    "vibraphone": "vibrafono, vibraphon, vibes, vib",
    "xylophone": "xilofono, silofono, xylophon, xyl",
    "tubular bells": "bells, chimes, campane, glocken, rohrenglocken, cloches",
    "dulcimer": "cimbalom, hackbrett",
    "church organ": "organ, organo, orgel, orgue, org",
    "reed organ": "harmonium, armonio",
    "accordion": "fisarmonica, akkordeon, accordeon",
    "nylon guitar": "guitar, chitarra, gitarre, guitare, gtr, git, lute, liuto, laute, luth, theorbo, tiorba, theorbe",
    "steel guitar": "mandolin, mandolino, mandoline",
    "clean guitar": "electric guitar",
    "fingered bass": "bass guitar, electric bass",
    "violin": "violino, violini, violine, violinen, violon, geige, geigen, viol, violn, vl, vln, vn, vno, vni, vns",
    "viola": "viole, violen, bratsche, bratschen, alto viola, vla, vle, vlas, va, br",
    "cello": "celli, violoncello, violoncelli, violoncelle, violoncell, violincello, viola da gamba, viole de gambe, "
    "gamba, gambe, bass viol, v c, vc, vcs, vcl, vlc, vcllo",
    "double bass": "double basses, string bass, basses, bassi, contrabass, contrabasses, contrabasso, contrabassi, "
    "contrabbasso, contrabbassi, contrebasse, kontrabass, kontrabasse, violone, cb, kb, ctb, vne",
    "harp": "arpa, arpe, harfe, harfen, harpe, hp, hrp, hf",
    "timpani": "timpano, tympani, kettledrum, pauke, pauken, timbales, timp, tymp, timb, pk",
    "strings": "string ensemble, string orchestra, archi, streicher, cordes",
    "choir": "chorus, coro, chor, choeur, satb",
    "trumpet": "tromba, trombe, clarino, clarini, trompete, trompeten, trompette, piccolo trumpet, cornet, cornetto, "
    "cornetti, kornett, flugelhorn, tpt, tpts, trp, trpt, trump, tr, tbe",
    "trombone": "tromboni, posaune, posaunen, sackbut, tromb, tbn, tbns, tbni, trb, trbn, pos",
    "tuba": "tuben, euphonium, baritone horn, ophicleide, oficleide, cimbasso, tba, tb",
    "horn": "corno, corni, horner, waldhorn, waldhorner, cor, hn, hns, hr, hrn",
    "soprano saxophone": "soprano sax, sopransaxophon, saxophone soprano, sax soprano, sassofono soprano, s sax",
    "alto saxophone": "saxophone, saxophon, saxofon, sassofono, sax",
    "tenor saxophone": "tenor sax, tenorsaxophon, saxophone tenor, sax tenore, sassofono tenore, t sax, ten sax",
    "baritone saxophone": "baritone sax, baritonsaxophon, saxophone baryton, sax baritono, sassofono baritono, "
    "bar sax, bari sax",
    "oboe": "oboi, oboen, hoboe, hoboen, hautbois, hautboy, ob, obs, hb, htb",
    "english horn": "cor anglais, corno inglese, corni inglesi, englisch horn, englisches horn, oboe da caccia, "
    "oboi da caccia, eng horn, engl horn, eng hn, engl hr, cor ang, cor angl, cor ingl, c ingl, c ing, e h, e hn",
    "bassoon": "fagotto, fagotti, fagott, fagotte, fagot, basson, double bassoon, bsn, bsns, bn, fag, fg, "
    "cbsn, cbn, cfg, kfg",
    "clarinet": "clarinetto, clarinetti, clarinette, klarinette, klarinetten, basset horn, bassetthorn, "
    "corno di bassetto, corni di bassetto, cor de basset, clar, klar, cl, cls, kl, bcl, bkl",
    "piccolo": "ottavino, flauto piccolo, fl picc, kleine flote, kl fl, petite flute, pikkolo, pikkoloflote, "
    "piccoloflote, picc",
    "flute": "flauto, flauti, flote, floten, querflote, traverso, traversflote, fl, fls, flt",
    "recorder": "flauto dolce, flauti dolci, blockflote, blockfloten, flute a bec, rec",
}
# These count only where no instrument is named: `Bass` sings, and `Bass Clarinet` does not.
_ALONE = {
    "voice": "vocal, voce, voci, voix, vox, chant, canto, cantus, gesang, singstimme, stimme, soprano, soprani, "
    "sopran, sop, sopr, mezzo, mezzosoprano, mezzosopran, alto, alti, alt, contralto, countertenor, contratenor, "
    "tenor, tenore, tenori, ten, baritone, baritono, bariton, baryton, bass, basso, basse, bassus, altus, superius, "
    "quinto, quintus, motetus, triplum, cant, calto, barit",
    "double bass": "db, d b",
}
_NOT_SUNG = {"continuo", "continue", "cont", "drum", "drums", "clef", "staff"}
_PREFIXES = re.compile(r"^(?:solo|soprano?|alto?|tenor|bass|[ck]ontra|contre|contro)")
_LONGEST_NAME_WORDS = 3


def program_of(part_name: str) -> int | None:
    """The program for a part's name, such as 40 for `Vl. I`, `Violino` and `Violinen`; None if it names none.

    Of several instruments the first counts. All singers get `voice`, and so do a bare `Alto` and `Bass`.
    """
    if (name := part_name.strip().lower()) in PROGRAM_NAMES:
        return PROGRAM_NAMES.index(name)
    words = ["voice"] if re.fullmatch(r"(?:[satb]|bar)\.[\s\di]*", name) else _words(name)
    instruments, alone = _programs()
    program = _first_named(words, instruments)
    return _first_named(words, alone) if program is None and _NOT_SUNG.isdisjoint(words) else program


def _words(name: str) -> list[str]:
    """In lower case, without accents, numbers and punctuation."""
    letters = unicodedata.normalize("NFKD", name.casefold().replace("œ", "oe"))
    return re.findall("[a-z]+", "".join(letter for letter in letters if not unicodedata.combining(letter)))


def _first_named(words: list[str], programs: dict[str, int]) -> int | None:
    """The earliest name wins, and of those that start together the longest: `cor anglais` before `cor`."""
    for start in range(len(words)):
        for count in range(_LONGEST_NAME_WORDS, 0, -1):
            name = " ".join(words[start : start + count])
            singular = re.sub(r"(?<=\w{3})s\b", "", name, count=1), re.sub(r"(?<=\w{3})s\b", "", name)
            for spelling in name, *singular, *(_PREFIXES.sub("", form) for form in (name, *singular)):
                if spelling in programs:
                    return programs[spelling]
    return None


@cache
def _programs() -> tuple[dict[str, int], dict[str, int]]:
    """By name, for `_INSTRUMENTS` with the programs' own names, and for `_ALONE`."""
    instruments: dict[str, int] = {}
    alone: dict[str, int] = {}
    for program, own_name in enumerate(PROGRAM_NAMES):
        for programs, names in (
            (instruments, f"{own_name},{_INSTRUMENTS.get(own_name, '')}"),
            (alone, _ALONE.get(own_name, "")),
        ):
            for words in filter(None, map(_words, names.split(","))):
                programs.setdefault(" ".join(words), program)
                programs.setdefault("".join(words), program)
    return instruments, alone
