"""Keeping the environment's secrets out of all that the gate sends or stores."""

import base64
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import quote

MASK = "***"

_SECRET_NAME = re.compile(
    r"KEY|TOKEN(?!S|IZER)|SECRET|PASS(?:W|PHRASE|$)|CREDENTIAL|AUTH(?!OR_|OR$)|COOKIE|WEBHOOK"
    r"|CONNECTION_STRING|HEADERS?$|(?:^|_)(?:PAT|DSN|JWT)$",
    re.IGNORECASE,
)
_POINTER_NAME = re.compile(r"_(?:FILE|PATH|DIR|SOCK)$|^GIT_CONFIG_KEY_")
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")
# Shorter values, such as "true", would mask ordinary words. A declared secret is trusted further.
_SHORTEST_GUESSED = 8
_SHORTEST_DECLARED = 4
_SHORTEST_STUMP = 6
_ELLIPSIS = re.compile(r"(…|\.\.\.)")


def _secrets(variables: Iterable[tuple[str, str]], declared: Collection[str]) -> Iterator[str]:
    for name, value in variables:
        guessed = _URL_PASSWORD.findall(value)
        if _SECRET_NAME.search(name) and not _POINTER_NAME.search(name):
            guessed.append(value)
        yield from (secret for secret in guessed if len(secret.strip()) >= _SHORTEST_GUESSED)
        if name in declared and len(value.strip()) >= _SHORTEST_DECLARED:
            yield value


def _spellings(secret: str) -> set[str]:
    raw = secret.encode(errors="replace")
    lines = {line.strip() for line in secret.splitlines() if len(line) >= _SHORTEST_GUESSED}
    encoded = base64.b64encode(raw).decode().rstrip("=")
    return {
        secret,
        json.dumps(secret, ensure_ascii=False)[1:-1],
        quote(raw, safe=""),
        encoded,
        *lines,
    } - {""}


class Redactor:
    def __init__(
        self,
        variables: Mapping[str, str] | Iterable[tuple[str, str]],
        declared: Collection[str] = (),
    ) -> None:
        """Masks the values of the `declared` variables, and of those named like a secret."""
        pairs = variables.items() if isinstance(variables, Mapping) else variables
        secrets = _secrets(pairs, declared)
        spellings = {spelling for secret in secrets for spelling in _spellings(secret.strip())}
        self._spellings = sorted(spellings, key=len, reverse=True)

    def finds(self, text: str) -> bool:
        return self.text(text) != text

    def text(self, text: str) -> str:
        for spelling in self._spellings:
            text = text.replace(spelling, MASK)
        if self._spellings and ("…" in text or "..." in text):
            text = "".join(map(self._without_stumps, _ELLIPSIS.split(text)))
        return text

    def _without_stumps(self, piece: str) -> str:
        """Text that was shortened, by us or by a framework, can start or end inside a secret."""
        for secret in self._spellings:
            start = piece.find(secret[:_SHORTEST_STUMP], -len(secret))
            if start >= 0 and secret.startswith(piece[start:]):
                piece = piece[:start] + MASK
            end = piece.rfind(secret[-_SHORTEST_STUMP:], 0, len(secret))
            if end >= 0 and secret.endswith(piece[: end + _SHORTEST_STUMP]):
                piece = MASK + piece[end + _SHORTEST_STUMP :]
        return piece

    def data(self, value: Any) -> Any:
        """Any JSON value, with each string in it redacted."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {self.data(key): self.data(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.data(item) for item in value]
        return value
