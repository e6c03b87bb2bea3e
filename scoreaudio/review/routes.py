"""What the review server answers. The pages are the report's, at the same addresses, with controls added."""

from io import BytesIO
from typing import Any

from flask import Flask, Response, abort, redirect, request, send_file
from flask.typing import ResponseReturnValue as Answer

from scoreaudio.corrections import Basis, Correction
from scoreaudio.errors import ScoreAudioError
from scoreaudio.review.doubts import acceptance_of
from scoreaudio.review.index_page import index_values
from scoreaudio.review.live_dataset import LiveDataset, Queue
from scoreaudio.review.live_track import View
from scoreaudio.review.passages import bar_lines
from scoreaudio.review.playback import wav_bytes, wav_size_bytes
from scoreaudio.review.rendering import render
from scoreaudio.review.track_page import tile_of, track_values

_TILE_PX = 1120
_ZOOMS_PX_PER_S = (14, 28, 56, 112, 224, 448)
_WIDEST_PX = 15e6  # browsers lay out little more
_KEPT_S = 3600


def add_routes(app: Flask, dataset: LiveDataset) -> None:
    def view(track_id: str) -> View:
        return dataset.track(track_id).view(dataset.file(track_id))

    @app.before_request
    def refuse_unknown_tracks() -> None:
        track_id = (request.view_args or {}).get("track_id")
        if track_id is not None and track_id not in dataset.rows():
            abort(404, "This dataset has no such track.")

    @app.errorhandler(ScoreAudioError)
    @app.errorhandler(OSError)
    def explain(error: Exception) -> Answer:
        text = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)
        return Response(text.encode(errors="replace"), 409, mimetype="text/plain")

    @app.get("/")
    @app.get("/index.html")
    def index() -> Answer:
        standings = dataset.standings()
        counts = {name: standing.counts for name, standing in standings.items() if standing.counts}
        faults = {name: standing.fault for name, standing in standings.items() if standing.fault}
        values = index_values(dataset.out, [standing.row for standing in standings.values()], counts, faults)
        return render("index.html", values | {"live": True, "standings": standings, "queue": Queue.of(standings)})

    @app.get("/tracks/<track_id>.html")
    def track(track_id: str) -> Answer:
        shown, audio_fault = view(track_id), dataset.track(track_id).audio_fault
        values = track_values(shown.shard) | {"live": True, "view": shown, "audio_fault": audio_fault}
        values |= {"state": _state(shown, not audio_fault), "doubt": None}
        if (start_s := request.args.get("doubt", type=float)) is not None:
            queue = Queue.of(dataset.standings())
            own = (doubt for doubt in queue.doubts if (doubt.track_id, doubt.start_s) == (track_id, start_s))
            values |= {"queue": queue, "doubt": next(own, None)}
        return render("track.html", values)

    @app.get("/tracks/<track_id>/tile")
    def tile(track_id: str) -> Answer:
        shown, spectrogram = view(track_id), dataset.track(track_id).spectrogram
        start_s, end_s = _tile_s(shown.shard.duration_s)
        px_per_s = int(request.args["px_per_s"])
        address = f"{request.base_url}.jpg?px_per_s={px_per_s}&index={int(request.args['index'])}"
        image = f"{address}&sound={shown.basis.sound}"
        return render("tile.html", {"tile": tile_of(shown.shard, spectrogram, image, start_s, end_s, px_per_s)})

    @app.get("/tracks/<track_id>/tile.jpg")
    def tile_image(track_id: str) -> Answer:
        track, image = dataset.track(track_id), BytesIO()
        (track.spectrogram or abort(404)).save(image, *_tile_s(track.shard.duration_s))
        return send_file(BytesIO(image.getvalue()), "image/jpeg", max_age=_KEPT_S)

    @app.get("/tracks/<track_id>/audio.wav")
    def audio(track_id: str) -> Answer:
        recording = dataset.track(track_id).recording or abort(404, dataset.track(track_id).audio_fault)
        size = wav_size_bytes(recording)
        start, stop = (request.range.range_for_length(size) or abort(416)) if request.range else (0, size)
        response = Response(wav_bytes(view(track_id).shard.alignment, recording, start, stop), mimetype="audio/wav")
        response.accept_ranges, response.content_length = "bytes", stop - start
        if request.range:
            response.status_code, response.content_range = 206, request.range.make_content_range(size)
        return response

    @app.post("/tracks/<track_id>/correct")
    def correct(track_id: str) -> Answer:
        """Answers with the rows that were saved."""
        form, track = request.form, dataset.track(track_id)
        start_s, end_s = (form.get(name, type=lambda text: round(float(text), 3)) for name in ("start", "end"))
        measure, repeat_pass = (form.get(name, type=int) for name in ("measure", "repeat_pass"))
        rows = [Correction(form["action"], start_s, end_s, measure, repeat_pass)]
        if form["action"] == "bar" and "tapped" in form:
            rows = [track.snapped(rows[0])]
        elif form["action"] == "keep" and "passage" in form:
            rows = acceptance_of(view(track_id).shard.alignment, start_s or 0.0, end_s or 0.0)
        seen = Basis(form["files"], form["sound"], form["labels"])
        return [str(row) for row in track.add(dataset.file(track_id), rows, seen)]

    @app.post("/tracks/<track_id>/undo")
    def undo(track_id: str) -> Answer:
        dataset.file(track_id).remove(*request.form.getlist("row"))
        return redirect("/", 303) if "to_list" in request.form else ("", 204)


def _tile_s(duration_s: float) -> tuple[float, float]:
    px_per_s, index = request.args.get("px_per_s", 0, int), request.args.get("index", -1, int)
    if px_per_s not in _ZOOMS_PX_PER_S or not 0 <= index < duration_s * px_per_s / _TILE_PX:
        abort(404)
    return index * _TILE_PX / px_per_s, min((index + 1) * _TILE_PX / px_per_s, duration_s)


def _state(view: View, has_audio: bool) -> dict[str, Any]:
    """What the page's script needs."""
    duration_s, pinned = view.shard.duration_s, [row.start_s for row in view.corrections if row.action == "bar"]
    return {
        "durationS": duration_s,
        "hasAudio": has_audio,
        "basis": view.basis._asdict(),
        "tilePx": _TILE_PX,
        "zooms": [zoom for zoom in _ZOOMS_PX_PER_S if zoom * duration_s < _WIDEST_PX],
        "bars": bar_lines(view.shard.alignment),
        "pinnedS": pinned,
        "lastRows": [str(row) for row in view.corrections[-1:]],
    }
