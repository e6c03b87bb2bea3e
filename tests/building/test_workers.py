from types import SimpleNamespace

import pytest

from scoreaudio.building import workers


@pytest.mark.parametrize(("platform", "counts"), [("win32", [60, 60, 3]), ("darwin", [128, 100, 3])])
def test_windows_gets_no_more_processes_than_it_can_wait_for(monkeypatch, platform, counts):
    monkeypatch.setattr(workers, "sys", SimpleNamespace(platform=platform))
    monkeypatch.setattr(workers, "os", SimpleNamespace(cpu_count=lambda: 128))
    assert [workers.process_count(jobs) for jobs in (None, 100, 3)] == counts
