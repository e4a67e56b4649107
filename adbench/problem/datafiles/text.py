"""From bytes to text, whatever the encoding."""

import codecs
import re

import charset_normalizer

from adbench.errors import InputError
from adbench.problem.datafiles.reading import quoted

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_WESTERN = ("cp1252", "mac_roman", "cp850")
_OTHER_SCRIPTS = ["cp1251", "koi8_r", "cp1253", "cp1255", "cp1256", "cp932", "gb18030", "big5", "cp949"]
_SAMPLE_BYTES = 1_000_000


def decode(content: bytes, encoding: str | None) -> tuple[str, list[str]]:
    """The text, with `\\n` for every line end, and a note if its encoding is a guess."""
    notes = []
    if encoding := encoding or _wide_encoding(content):
        text = _decode_as(content, encoding)
    else:
        content = content.removeprefix(codecs.BOM_UTF8)
        try:
            text = content.decode()
        except UnicodeDecodeError:
            text, guess = _guess(content)
            if word := re.search(r"\w{0,20}[^\x00-\x7f]\w*", text):
                notes.append(f"Read as {guess}, not UTF-8. If {quoted(word[0])} is wrong, give --encoding.")
    # Files joined end to end repeat the mark, and old exports end in NUL or Ctrl-Z.
    text = text.replace("\ufeff", "").rstrip("\0\x1a")
    if len(re.findall(r"[\x00-\x08\x0e-\x19]", text[:2000])) > 2 + len(text[:2000]) // 20:
        raise InputError(
            "It is not text. Save it as CSV, TSV, xlsx, Parquet, JSON or npz, or give --encoding."
        )
    if not text or text.isspace():
        raise InputError("The file is empty. Save or export it again.")
    return re.sub(r"\r\r?\n|\r", "\n", text), notes


def _decode_as(content: bytes, encoding: str) -> str:
    try:
        return content.decode(encoding)
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}. Give one such as utf-8 or cp1252.") from None
    except UnicodeError as error:
        raise InputError(f"It is not valid {encoding} ({error}). Give another --encoding.") from None


def _wide_encoding(content: bytes) -> str | None:
    """UTF-16 or UTF-32. Without a mark, digits and separators give UTF-16 away by their zero bytes."""
    for mark, encoding in _MARKS.items():
        if content.startswith(mark):
            return encoding
    even, odd = content[:4000:2], content[1:4000:2]
    for high, low, encoding in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if high.count(0) > len(high) / 2 and low.count(0) < len(low) / 10:
            return encoding
    return None


def _guess(content: bytes) -> tuple[str, str]:
    start = re.search(rb"[\x80-\xff]", content)
    first_line = content.rfind(b"\n", 0, start.start() if start else 0) + 1
    sample = content[first_line : first_line + _SAMPLE_BYTES]
    runs = re.findall(rb"[\x80-\xff]+", sample)
    # Latin scripts have an accent here and there. Other scripts have whole words of high bytes.
    if sum(len(run) > 2 for run in runs) * 3 > len(runs):
        words = b" ".join(re.findall(rb"[A-Za-z]*[\x80-\xff][\x40-\xff]*", sample)[:5000])
        for match in charset_normalizer.from_bytes(words, cp_isolation=_OTHER_SCRIPTS):
            try:
                return content.decode(match.encoding), match.encoding
            except UnicodeDecodeError:
                continue
    encoding = min(_WESTERN, key=lambda name: _oddities(sample.decode(name, "replace")))
    # Only the stray bytes, so that rows appended to a UTF-8 file keep the same labels.
    strays = {0xDC00 + byte: bytes([byte]).decode(encoding, "replace") for byte in range(128, 256)}
    return content.decode(errors="surrogateescape").translate(strays), encoding


def _oddities(text: str) -> int:
    """Counts what a wrong Western encoding makes of accents: signs or capitals inside a word."""
    inside = re.findall(r"(?<=[a-z])[^\x00-\x7f]|(?<=[A-Z])[^\x00-\x7f](?=[a-z])", text)
    return text.count("\ufffd") + sum(not (each.islower() or each in "’²³°®™–\xa0") for each in inside)
