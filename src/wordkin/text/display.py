"""Escaping of control characters in words, for terminals and figures."""

_UNSAFE_RANGES = (
    *((0, 0x20), (0x7F, 0xA0), (0x2028, 0x202F), (0x2066, 0x206A)),  # controls and bidi overrides
    *((0xD800, 0xE000), (0xFFFE, 0x10000)),  # invalid in XML, and therefore in SVG
)
_ESCAPES = {
    code: f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}"
    for bounds in _UNSAFE_RANGES
    for code in range(*bounds)
}


def escape_controls(text: str) -> str:
    """Escape the control characters in `text`, to prevent terminal escapes and bidi overrides."""
    return text if text.isprintable() else text.translate(_ESCAPES)
