"""The reasons for which a model is not imported."""

LONGEST_PATH = 4096


class Refusal(Exception):
    """Ends an import. Its text is the whole message for the user."""


class Unsupported(Exception):
    """One node cannot be imported. The others are still tried, so that all are listed at once."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Unsupported(reason)


def quoted(text: str, limit: int = 120) -> str:
    """Text from the file, as one harmless line of ASCII for a message or a comment."""
    cut = text if len(text) <= limit else text[: limit - 3] + "..."
    return '"' + cut.encode("unicode_escape").decode().replace('"', '\\"') + '"'
