"""`scoreaudio review`: the server's start and end, and whom it answers."""

import logging
import socket
import webbrowser
from pathlib import Path
from threading import Thread

from flask import Flask, Response, abort, request
from werkzeug.serving import make_server

from scoreaudio.errors import ScoreAudioError, counted
from scoreaudio.review.live_dataset import LiveDataset
from scoreaudio.review.routes import add_routes

_LOOPBACK = "127.0.0.1"
_MOST_REQUEST_BYTES = 10_000
_HEADERS = {
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def serve(out: Path | str, *, port: int = 0, browser: bool = True, audio: Path | str | None = None) -> None:
    """Serve the review pages of the dataset in `out` on 127.0.0.1, until Ctrl-C. Their address is printed first.

    Port 0 is any free one. `audio` is a folder to search for recordings that have moved since the build.
    """
    dataset = LiveDataset(Path(out), None if audio is None else Path(audio))
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except (OSError, OverflowError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise ScoreAudioError(f"port {port}: {cause}; choose another") from error
    with listener:
        logging.getLogger("werkzeug").setLevel(logging.WARNING)  # not a line for every request
        server = make_server(_LOOPBACK, port, create_app(dataset), threaded=True, fd=listener.fileno())
        address = f"http://{_LOOPBACK}:{listener.getsockname()[1]}/"
        print(f"{address}\nEach correction is saved at once. Stop with Ctrl-C.", flush=True)
        if browser:
            Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        server.serve_forever()  # which returns on Ctrl-C
    if unbuilt := sum(standing.unbuilt for standing in dataset.standings().values()):
        print(f"\nRun `scoreaudio build` again, to apply the corrections of {counted(unbuilt, 'track')}.")


def create_app(dataset: LiveDataset) -> Flask:
    app = Flask(__name__, static_folder="wavesurfer")
    # Another site's name can be made to lead to this machine, but its requests still carry that name.
    app.config.update(TRUSTED_HOSTS=[_LOOPBACK, "localhost"], MAX_CONTENT_LENGTH=_MOST_REQUEST_BYTES)

    @app.before_request
    def refuse_other_sites() -> None:
        own, headers = request.host_url, request.headers
        sources = headers.get("Origin", own[:-1]) + "/", headers.get("Referer", own)
        by_own_page = headers.get("Sec-Fetch-Site", "none") in ("same-origin", "none")
        if not (by_own_page and all(source.startswith(own) for source in sources)):
            abort(403, "This request comes from another site's page. Type the address into the browser.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    add_routes(app, dataset)
    return app
