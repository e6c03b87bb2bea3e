"""`PrettyMIDI` objects. Their times are taken as they are, since writing a file would round them to ticks."""

from bisect import bisect_right

import numpy as np
from pretty_midi import Instrument, PrettyMIDI

from scoreaudio.score.general_midi import PROGRAM_NAMES
from scoreaudio.score.limits import MAX_HOURS, Unreadable, check_limit
from scoreaudio.score.midi.bars import in_bars
from scoreaudio.score.midi.decoding import BEND, CONTROLLER, PROGRAM
from scoreaudio.score.midi.keys import STROKE, sounding_strokes
from scoreaudio.score.midi.synthesizer import BANK, Message, synthesizers_after
from scoreaudio.score.model import Score
from scoreaudio.score.timing import Metre, integrate


def read_pretty_midi(midi: PrettyMIDI, name: str, pedal: bool) -> Score:
    """Instruments know nothing of channels, so each has a port to itself."""
    pitched = [instrument for instrument in midi.instruments if not instrument.is_drum]
    ports = synthesizers_after(
        message for port, instrument in enumerate(pitched) for message in _messages(instrument, port)
    )
    rows, instruments = [], {}
    for port, instrument in enumerate(pitched):
        if not 0 <= instrument.program <= 127:
            raise Unreadable(f"program {instrument.program} is outside 0 to 127")
        label = instrument.name.strip("\0 \t\r\n") or PROGRAM_NAMES[int(instrument.program)]
        instruments[port, 16 * port] = label
        all_released_s = [*ports[port].channels[0].keys_released, np.inf]
        for note in instrument.notes:
            if not (0 <= note.start <= note.end < np.inf and note.pitch in range(128)):
                raise Unreadable(f"{label}: no note can have pitch {note.pitch} from {note.start} to {note.end} s")
            end_s = min(note.end, all_released_s[bisect_right(all_released_s, note.start)])
            rows.append((note.start, end_s, note.pitch, 16 * port, port))
    last_s = midi.get_end_time()
    check_limit(last_s / 3600, MAX_HOURS, "hours")
    strokes = sounding_strokes(np.array(rows, STROKE), ports, pedal, last_s)

    changes_s, quarters_per_minute = midi.get_tempo_changes()
    quarters_per_s = dict(zip(changes_s.tolist(), (quarters_per_minute / 60).tolist(), strict=True))
    changes = integrate(quarters_per_s, list(quarters_per_s)).tolist()
    quarter_s = {start: 1 / rate for start, rate in zip(changes, quarters_per_s.values(), strict=True)}
    signatures = sorted(midi.time_signature_changes, key=lambda signature: signature.time)
    metres = {0.0: Metre.of(4, 4)}
    for start, signature in zip(integrate(quarters_per_s, [each.time for each in signatures]), signatures, strict=True):
        metres[round(start, 7)] = Metre.of(signature.numerator, signature.denominator)
    seconds = np.stack([strokes["press"], strokes["release"]])
    return in_bars(name, strokes, integrate(quarters_per_s, seconds), seconds, instruments, metres, quarter_s)


def _messages(instrument: Instrument, port: int) -> list[Message]:
    events = [(bend.time, BEND, *divmod(int(bend.pitch) + 8192, 128)[::-1]) for bend in instrument.pitch_bends]
    for change in instrument.control_changes:
        events.append((change.time, CONTROLLER, int(change.number), int(change.value)))
        if change.number == BANK:
            events.append((change.time, PROGRAM, instrument.program, 0))
    # The order of bends and controllers at one time is lost. A bend is not sent only to be reset.
    events.sort(key=lambda event: event[1] == BEND)
    return [Message(time_s, port, 16 * port, kind, first, second) for time_s, kind, first, second in events]
