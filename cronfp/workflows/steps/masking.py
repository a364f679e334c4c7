"""Mask secrets in a stream of output, even if one is split between two reads."""

import re
from collections.abc import Collection

from cronfp.core.secrets import MASK, URL_PASSWORD

_MASK = MASK.encode()
_URL_PASSWORD = re.compile(URL_PASSWORD.encode())
_LONGEST_URL_PASSWORD = 1000  # with its user's name


class MaskedStream:
    r"""Masks one stream. `secrets` may grow while it is in use.

    No secret spans two lines, so only the end of an unfinished line is held back.

    >>> stream = MaskedStream(["s3cret"])
    >>> stream.take(b"ok\nuse s3c"), stream.take(b"ret now"), stream.take_rest()
    (b'ok\n', b'', b'use *** now')
    """

    def __init__(self, secrets: Collection[str]) -> None:
        self._secrets = secrets
        self._held = b""

    def take(self, data: bytes) -> bytes:
        """Add some bytes, and return the masked bytes that can be written now."""
        data = self._held + data
        secrets = self._longest_first()
        end = _safe_end(data, secrets)
        self._held = data[end:]
        return _masked(data[:end], secrets)

    def take_rest(self) -> bytes:
        """Return what has been held back, once the stream has ended."""
        rest = _masked(self._held, self._longest_first())
        self._held = b""
        return rest

    def _longest_first(self) -> list[bytes]:
        encoded = (secret.encode(errors="surrogateescape") for secret in self._secrets)
        return sorted(encoded, key=len, reverse=True)


def _safe_end(data: bytes, secrets: list[bytes]) -> int:
    """Return a position near the end of some bytes that can't be inside a secret."""
    reach = max([_LONGEST_URL_PASSWORD, *map(len, secrets)])
    start_of_line = data.rfind(b"\n") + 1
    end = len(data) - reach
    if start_of_line >= end:
        return start_of_line
    patterns = [_URL_PASSWORD, *(re.compile(re.escape(secret)) for secret in secrets)]
    matches = (found for each in patterns for found in each.finditer(data, max(0, end - reach)))
    return min(
        (found.start() for found in matches if found.start() < end < found.end()), default=end
    )


def _masked(data: bytes, secrets: list[bytes]) -> bytes:
    for secret in secrets:
        data = data.replace(secret, _MASK)
    if b"@" not in data:  # this is much quicker than the search for a URL
        return data
    return _URL_PASSWORD.sub(rb"\1" + _MASK + b"@", data)
