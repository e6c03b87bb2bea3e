"""The `scoreaudio` program: the command line, and a quiet end on Ctrl-C at any moment."""

import _thread
import io
import signal
import sys
import time
from types import FrameType

_INTERRUPTED_STATUS = 128 + signal.SIGINT
_INSISTING_S = 0.1


class _Interruption:
    """A handler of Ctrl-C for code that may swallow a `KeyboardInterrupt`, print it, or turn it into another error."""

    happened = False

    def __call__(self, _signal: int, frame: FrameType | None) -> None:
        if not self.happened:
            self.happened = True
            sys.stderr = io.StringIO()
            _thread.start_new_thread(self._insist, ())
        if not _is_cleaning_up() and not _is_compiling(frame):
            raise KeyboardInterrupt

    @staticmethod
    def _insist() -> None:
        while True:
            time.sleep(_INSISTING_S)
            _thread.interrupt_main()


def _is_cleaning_up() -> bool:
    """Whether an earlier interrupt is on its way up, removing partial files as it goes."""
    error = sys.exception()
    while error and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None


def _is_compiling(frame: FrameType | None) -> bool:
    """LLVM crashes if one of its calls back into Python fails."""
    while frame and not frame.f_globals.get("__name__", "").startswith("llvmlite.binding"):
        frame = frame.f_back
    return frame is not None


def main() -> None:
    interruption = _Interruption()
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:  # as it is for a job in the background
        signal.signal(signal.SIGINT, interruption)
    try:
        try:
            from scoreaudio import cli

            cli.main()
        finally:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
    except BaseException:
        if not interruption.happened:
            raise
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        print("Interrupted.", file=sys.__stderr__)
        raise SystemExit(_INTERRUPTED_STATUS) from None


if __name__ == "__main__":
    main()
