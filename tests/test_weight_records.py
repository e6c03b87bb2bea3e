import json
from pathlib import Path

import pytest

import scoreaudio
from scoreaudio.files import sha256_of

PACKAGE = Path(scoreaudio.__file__).parent


@pytest.mark.parametrize(
    "weights", [*sorted(PACKAGE.rglob("*.npz")), PACKAGE / "alignment/priors.toml"], ids=lambda path: path.name
)
def test_shipped_weights_have_a_record_of_their_own(weights):
    record = json.loads(weights.with_suffix(".json").read_text(encoding="utf-8"))
    assert record["sha256"] == sha256_of(weights)
    assert record.keys() >= {"command", "seed", "sound_fonts", "quality"}
