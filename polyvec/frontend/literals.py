"""The values and types of C constants."""

import re
from fractions import Fraction
from functools import lru_cache

from polyvec.frontend.ctype import DOUBLE, FLOAT, INT, CType, arithmetic
from polyvec.ir.source import Refusal

MAX_DIGITS = 2000

_ESCAPES = {"a": 7, "b": 8, "t": 9, "n": 10, "v": 11, "f": 12, "r": 13, "e": 27, "\\": 92, "'": 39, '"': 34, "?": 63}
_INTEGER = re.compile(r"(0x[0-9a-f]+|0b[01]+|\d+)([ul]*)")
_FLOATING = re.compile(r"(?:0x([0-9a-f]*)\.?([0-9a-f]*)p([+-]?\d{1,4})|([\d.]+(?:e[+-]?\d{1,4})?))(f?)")


@lru_cache(4096)
def literal(text: str, char_is_signed: bool) -> tuple[float, CType]:
    if text in ("true", "false"):
        return text == "true", arithmetic("_Bool")
    if found := re.fullmatch(r"'(?:([ -\[\]-~])|\\([0-7]{1,3})|\\x([0-9a-fA-F]{1,2})|\\([abtnvfre\\'\"?]))'", text):
        code = (
            ord(found[1])
            if found[1]
            else _ESCAPES[found[4]]
            if found[4]
            else int(found[2] or found[3], 8 if found[2] else 16)
        )
        return arithmetic("char", char_is_signed).scalar.wrap(code), INT
    digits = text.replace("'", "").lower() if text[0] in ".0123456789" and len(text) <= MAX_DIGITS else ""
    if found := _INTEGER.fullmatch(digits):
        return _integer(found[1], found[2])
    if found := _FLOATING.fullmatch(digits):
        whole, fraction, exponent, decimal, suffix = found.groups()
        exact = (
            Fraction(decimal)
            if decimal
            else int(whole + fraction, 16) * Fraction(2) ** (int(exponent) - 4 * len(fraction))
        )
        if exact < (2**128 - 2**103 if suffix else 2**1024 - 2**970):
            return (_single(exact), FLOAT) if suffix else (float(exact), DOUBLE)
    raise Refusal(f"it uses the constant {text[:40]}{'...' * (len(text) > 40)}")


def _integer(digits: str, suffix: str) -> tuple[int, CType]:
    base = {"0x": 16, "0b": 2}.get(digits[:2], 8 if digits[0] == "0" else 10)
    value = int(digits, base)
    for name in ["int", "long", "long long"][suffix.count("l") :]:
        signed, unsigned = arithmetic(name), arithmetic(f"unsigned {name}".removesuffix(" int"))
        for type in [unsigned] if "u" in suffix else [signed] if base == 10 else [signed, unsigned]:
            if value <= type.scalar.maximum:
                return value, type
    raise Refusal(f"it uses the constant {digits}, which is too large")


def _single(exact: Fraction) -> float:
    """Rounds once; going through a double could round twice."""
    exponent = exact.numerator.bit_length() - exact.denominator.bit_length()
    exponent -= exact < Fraction(2) ** exponent
    unit = Fraction(2) ** (max(exponent, -126) - 23)
    return float(round(exact / unit) * unit)
