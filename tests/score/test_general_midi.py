import pytest

from scoreaudio.score.general_midi import PROGRAM_NAMES, program_of

PARTS = {
    "violin": "Vl. I|Violino|Violin 1|Violinen|Violini II|violin2|1st Violins|Viol. I|Violons|Violino piccolo",
    "viola": "Viola.|Vla 2|Viole|Bratschen|TenorViola",
    "cello": "Vc.|V.C.|Violoncello e Basso|Violoncelles|Viola da gamba|Cello and bass",
    "double bass": "Kb.|Contrabasso|Kontrabässe|Kontrabaß|doublebass|Double Basses|Violone e Organo|D.B.",
    "piano": "Klavier|Pianoforte|Pno.|Piano left|Acoustic Grand Piano|Flügel",
    "clarinet": "Clarinet in B♭|Bass Clarinet|Baßklarinette|Clarinette basse|Corno di bassetto|B♭ Cl. 2",
    "english horn": "Cor anglais|Cors anglais|Corno inglese|Englischhorn|englishhorn|English Horns|Oboe da caccia",
    "horn": "Corno I in F|Hörner in Es|French Horn|Cors|Eb Horn 1",
    "bassoon": "Fag.|Basson|Bassons|Kontrafagott|Contrabassoon|Contrebasson|Double Bassoon",
    "trumpet": "Tromba|Trombe in D|Piccolo Trumpet|Flügelhorn|C Trumpet 2",
    "trombone": "Tromboni|Bassposaune|Alto Trombone|Trombone basso",
    "flute": "Flöte|Flûtes|Flauto traverso|Alto Flute|Altflöte",
    "piccolo": "Flauto piccolo|Kleine Flöte|Petites flûtes|Db Piccolo",
    "recorder": "Altblockflöte|Soprano Recorder|Flûte à bec",
    "alto saxophone": "Alto Sax|Altsaxophon|Saxophone alto",
    "tenor saxophone": "Tenor Sax.|Tenor Saxophones|Tenorsaxophon",
    "voice": "Soprano|Singstimme|Bass|Bass I|Basso|Alto|Alto II|Tenor (Evangelist)|Mezzo-soprano|Solo Voice|S. 1|B.",
    "choir": "Chœur|Coro|Choir Aahs",
    "timpani": "C, G Timpani|Pauken",
}


@pytest.mark.parametrize(
    ("part", "program"), [(part, program) for program, parts in PARTS.items() for part in parts.split("|")]
)
def test_a_part_gets_its_program(part, program):
    assert program_of(part) == PROGRAM_NAMES.index(program)


def test_each_program_is_found_by_its_own_name():
    assert [program_of(name.title()) for name in PROGRAM_NAMES] == list(range(128))


@pytest.mark.parametrize("part", ["", "P1", "MusicXML Part", "upper:", "Solo", "Bass Drum", "Basso continuo", "箏"])
def test_other_names_get_none(part):
    assert program_of(part) is None
