"""Standard output and error that survive being closed, so that losing the reader never costs the work."""

import contextlib
import errno
import os
import sys
from collections.abc import Iterator
from typing import Any, TextIO, cast

_READER_GONE = (errno.EPIPE, errno.EIO, errno.EBADF, errno.ECONNRESET)  # EIO is a terminal that has hung up


class _SafeStream:
    """A text stream that drops what it can't write."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream
        self.failure: OSError | None = None
        """Why text was lost that somebody still wanted, as on a full disk."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._try("write", text)
        return len(text)

    def flush(self) -> None:
        self._try("flush")

    def isatty(self) -> bool:
        return bool(self._try("isatty"))

    def _try(self, method: str, *arguments: str) -> Any:
        if self._stream is None or getattr(self._stream, "closed", False):
            return None
        try:
            return getattr(self._stream, method)(*arguments)
        except OSError as error:
            if error.errno not in _READER_GONE:
                self.failure = error
            # Python flushes the stream once more as it exits, and would fail there instead.
            with contextlib.suppress(OSError):
                _send_to_null(self._stream.fileno())
            return None


def safe_stderr() -> TextIO:
    """Standard error for progress output, as in `rich.console.Console(file=safe_stderr())`.

    Returns:
        A stream that never raises. Once standard error is closed, broken or full, it drops what it is given.
    """
    return cast(TextIO, _SafeStream(sys.stderr))


@contextlib.contextmanager
def safe_standard_streams() -> Iterator[None]:
    """Within the block, printing to a closed or broken standard output or error does nothing.

    Raises:
        OSError: At the end of the block, if standard output failed for another reason, such as a full disk.
    """
    for descriptor in range(3):
        try:
            os.fstat(descriptor)
        except OSError:  # Left free, the number would go to the next file opened, and a library's messages into that
            _send_to_null(descriptor)
    with contextlib.ExitStack() as stack:
        out, err = (
            _SafeStream(stream or stack.enter_context(open(os.devnull, "w")))  # noqa: PTH123
            for stream in (sys.stdout, sys.stderr)
        )
        stack.enter_context(contextlib.redirect_stdout(cast(TextIO, out)))
        stack.enter_context(contextlib.redirect_stderr(cast(TextIO, err)))
        try:
            yield
        finally:
            out.flush()
            err.flush()
            if out.failure is not None:
                raise OSError(out.failure.errno, out.failure.strerror, "standard output")


def _send_to_null(descriptor: int) -> None:
    null = os.open(os.devnull, os.O_RDWR)
    if null == descriptor:
        os.set_inheritable(descriptor, True)
    else:
        os.dup2(null, descriptor)
        os.close(null)
