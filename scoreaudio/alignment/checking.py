"""Judges labels that came with their times, by the aligner's own comparison. No note is moved or dropped."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from scoreaudio.alignment.comparison import best_shift
from scoreaudio.alignment.confidence import judge
from scoreaudio.alignment.copies import fit_copy
from scoreaudio.alignment.events import runs_of
from scoreaudio.alignment.listening import STEP_S, Listening, during, listen, step_of
from scoreaudio.alignment.parts import SEMITONES, UNPLAYED, described, fates, registers
from scoreaudio.alignment.refitting import onset_pairs, retimed, running_median
from scoreaudio.alignment.result import Alignment
from scoreaudio.alignment.retuning import drift_repairs, other_semitone_cents, with_drift
from scoreaudio.alignment.verdict import masks_of, trust_of, with_confidence
from scoreaudio.audio import Recording
from scoreaudio.errors import AlignmentError
from scoreaudio.records import SPAN
from scoreaudio.tuning import tuning_under_notes_cents

OUT_OF_TIME = "the notes are early or late"
WRONG_PART = "a part is not heard as labelled"

_HOLE_S = 1.0  # a shorter time without notes is a rest
_ON_TIME_S = 0.1
_OUT_OF_TIME_S = 0.15
_NEIGHBOUR_ONSETS = 2
_LEAST_MATCHING = 0.3
_WORSE = 0.5  # in confidence
_NEW_MASK_S = 0.4  # less than this is only another edge of a mask that the labels have
_UNSURE = 0.02  # a sureness of 0 would leave the onset out of the comparison


@dataclass(frozen=True)
class Findings:
    rated: Alignment  # the labels with confidences and a trust, and only the masks that they came with
    faults: np.ndarray  # SPAN: what should be masked as well
    share_matching: float  # of the time that has notes and no mask
    wrong_parts: list[str]  # what is heard of each part that is not played as labelled


def listen_for(notes: np.ndarray, recording: Recording, tuning_cents: float | None) -> Listening:
    """Unless the tuning is given, a drift is followed, and near a quarter tone the notes decide the semitone."""
    if tuning_cents is not None:
        return listen(recording, tuning_cents)
    listening = with_drift(listen(recording, tuning_under_notes_cents(recording, notes)), notes)
    if (cents := other_semitone_cents(listening)) and best_shift(listening, notes) == np.sign(cents):
        return listen(recording, cents, listening.drift_cents)
    return listening


def checked(labels: Alignment, listening: Listening, name: str, again: bool = False) -> Alignment:
    """With confidences, a trust and masks. Raises `AlignmentError` if most of the labels, from `name`, are wrong.

    `again` is for labels whose confidences come from what may be the same samples: only what got worse is masked.
    """
    findings, shift = examine(labels, listening), best_shift(listening, labels.notes)
    if shift and _share_matching(labels, listening, shift) > max(_LEAST_MATCHING, findings.share_matching / 2):
        interval = {1: "a semitone", 12: "an octave"}.get(abs(shift), f"{abs(shift)} semitones")
        raise AlignmentError(
            f"{name}: the notes are {interval} too {'low' if shift > 0 else 'high'} for {listening.recording.name}; "
            f"they must name the pitch that sounds at about A = 440 Hz, so transpose them by {shift:+d}"
        )
    if findings.share_matching < _LEAST_MATCHING:
        cause = "they seem to be of another piece or another performance"
        with suppress(AlignmentError):
            fit = fit_copy(labels.notes, listening)
            cause = f"they would have to be {fit}" if fit.moves_labels else "; ".join(findings.wrong_parts) or cause
        raise AlignmentError(f"{name}: the notes do not match {listening.recording.name}; {cause}")
    faults = findings.faults
    if again:
        worse_s = labels.notes["start"][labels.notes["confidence"] - findings.rated.notes["confidence"] > _WORSE]
        faults = faults[((faults["start"][:, None] <= worse_s) & (worse_s < faults["end"][:, None])).any(axis=1)]
    if not len(faults):
        return findings.rated
    masked_s = during(faults, listening.steps).sum() * STEP_S
    said = f"Masked {masked_s:.1f} s in which the notes do not fit the recording, the first at {faults[0][0]:.1f} s"
    repairs = *findings.rated.repairs, "; ".join([said, *findings.wrong_parts]) + "."
    return replace(findings.rated, masked=np.sort(np.r_[labels.masked, faults]), repairs=repairs)


def _share_matching(labels: Alignment, listening: Listening, semitones: int) -> float:
    notes = labels.notes.copy()
    notes["pitch"] += semitones
    return examine(replace(labels, notes=notes), listening).share_matching


def examine(labels: Alignment, listening: Listening) -> Findings:
    """`labels` must have a note that begins within the recording."""
    duration_s, notes = listening.recording.duration_s, labels.notes.copy()
    inside = np.flatnonzero(notes["start"] < duration_s)
    inside = inside[np.argsort(notes["start"][inside], kind="stable")]
    given = notes[inside]
    given["start"], given["end"] = given["start"].clip(0), given["end"].clip(0, duration_s)
    covered = _covered(given, listening.steps)

    heard = retimed(listening, given, given["start"]).notes
    on_time = 1 / (1 + ((heard["start"] - given["start"]) / _ON_TIME_S) ** 6)
    given["confidence"] = np.maximum(heard["confidence"] * on_time, _UNSURE)
    heard["confidence"] = judge(listening, heard, covered).of_notes
    out_of_time = _out_of_time(onset_pairs(given, heard))
    amiss, wrong_parts = _wrong_parts(listening, given)
    amiss_s = runs_of(_covered(given[amiss], listening.steps)) * STEP_S
    faults = np.r_[out_of_time, np.array([(*times_s, WRONG_PART) for times_s in amiss_s], SPAN)]

    confidence = judge(listening, given, covered)
    mismatches, valid = masks_of(confidence.match, covered, duration_s)
    was_valid = ~during(labels.masked, listening.steps)
    valid &= was_valid & ~during(faults, listening.steps)
    claimed = covered & was_valid
    matching = float((confidence.match * valid)[claimed].mean()) if claimed.any() else 1.0
    trust = trust_of(confidence.share_right, covered, valid)
    notes["confidence"] = 0
    notes["confidence"][inside] = confidence.of_notes * ~amiss
    bars = with_confidence(labels.bars, notes[inside], confidence.match * valid)
    rated = replace(labels, notes=notes, bars=bars, tuning_cents=listening.tuning_cents, trust=trust)
    rated = replace(rated, repairs=tuple(dict.fromkeys(labels.repairs + drift_repairs(listening))))
    return Findings(rated, _new(np.sort(np.r_[mismatches, faults]), was_valid), matching, wrong_parts)


def _wrong_parts(listening: Listening, notes: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Which notes belong to an instrument that is not played as labelled, and what is heard of each such one."""
    part = registers(notes["instrument"], notes["pitch"])
    fate, said = fates(listening, notes, part), []
    for one, kind in np.unique(np.c_[part, fate][fate > 0], axis=0):
        own = notes[(part == one) & (fate == kind)]
        said.append(
            f"the {described(own)} "
            + ("are not heard" if kind == UNPLAYED else f"sound {SEMITONES[kind]:+d} semitones away")
        )
    return fate > 0, said


def _new(spans: np.ndarray, was_valid: np.ndarray) -> np.ndarray:
    first, last = (step_of(spans[edge], len(was_valid)) for edge in ("start", "end"))
    valid_before = np.r_[0, np.cumsum(was_valid)]
    valid_steps = valid_before[last] - valid_before[first]
    return spans[(valid_steps == last - first) | (valid_steps * STEP_S >= _NEW_MASK_S)]


def _covered(notes: np.ndarray, steps: int) -> np.ndarray:
    covered = during(notes, steps)
    for first, last in runs_of(~covered):
        covered[first:last] = first > 0 and last < steps and (last - first) * STEP_S < _HOLE_S
    return covered


def _out_of_time(pairs_s: np.ndarray) -> np.ndarray:
    """The stretches in which most onsets are heard away from their labels, up to the nearest that are not."""
    away = np.abs(running_median(pairs_s[:, 1] - pairs_s[:, 0], _NEIGHBOUR_ONSETS)) > _OUT_OF_TIME_S
    around = (pairs_s[max(first - 1, 0) : last + 1].round(4) for first, last in runs_of(away))
    return np.array([(times_s.min(), times_s.max(), OUT_OF_TIME) for times_s in around], SPAN)
