"""From bytes to text. It is UTF-8 unless the user names another encoding."""

import re

from adbench.errors import InputError

_FIX = (
    "Save it as UTF-8, or name its encoding: --encoding cp1252 for a CSV from Excel on Western Windows, "
    'and --encoding utf-16 for "Unicode text".'
)


def decode(content: bytes, encoding: str | None) -> str:
    """The text, with `\\n` for every line end."""
    try:
        text = content.decode(encoding or "utf-8")
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}. Give one such as utf-8 or cp1252.") from None
    except UnicodeDecodeError as error:
        line = len(error.object[: error.start + 1].splitlines())
        raise InputError(f"Line {line} is not text in {encoding or 'UTF-8'}. {_FIX}") from None
    # Files joined end to end repeat the byte-order mark, and old exports end in NUL or Ctrl-Z.
    text = text.replace("\ufeff", "").rstrip("\0\x1a")
    if len(re.findall(r"[\x00-\x08\x0e-\x19]", text[:2000])) > 2 + len(text[:2000]) // 20:
        raise InputError(f"It is not text in {encoding or 'UTF-8'}. {_FIX}")
    if not text or text.isspace():
        raise InputError("The file is empty. Save or export it again.")
    return re.sub(r"\r\r?\n|\r", "\n", text)
