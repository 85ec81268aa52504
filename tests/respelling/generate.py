"""Text is Latin-1, a character for each byte."""

import re
from random import Random

from polyvec.frontend.tokens import BOM

_CRUMBS = [
    *"{}()[];,:?#\\/*\"'<>%=.&\n\n \t\f\0\r", "\r\n", "\\\n", "\\\r\n", "\\ \n", "/*", "*/", "//", "<%", "%>", "%:",
    "??/", "??<", 'R"(', ')"', 'R"x(', ')x"', "u8", "L", "1'0'", "0x1p+3", "1, 2", "...", "\xe9", "\xc3\xa9", BOM,
    "for", "while", "do", "else", "case", "goto", "x", "int ", "typedef ", "struct ", "enum ", "asm", "__attribute__",
    "[[", "]]", "_Pragma", "\n#if 0\n", "\n#if 1\n", "\n#else\n", "\n#endif\n", "\n#define x ", "\n#pragma ",
    "\n#line 7\n", '\n# 3 "y" 1\n', "\n#\n",
]  # fmt: skip
_PROSE = [*'{};() "?', "for (;;)", "do", "don't", "#endif", "#if 1", "%>", "\\x", "\xe9\xff", "// "]
_KEPT_NEWLINE = "\x01"  # A lone CR in a raw string crashes GCC 12.
_DIGRAPHS = {"{": "<%", "}": "%>", "[": "<:", "]": ":>"}
_TOKEN = re.compile(
    r"""(?m)^#.*|TWICE\(|(?s:R"(\w*)\(.*?\)\1")|L?"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[\w.]+|[-+*&|^<>=!]+|\S"""
)

# Declarations at file scope. Here and below, @ stands for a number that makes names unique.
_DECLARATIONS = [
    'const char *text@ = "}; for (;;) { /* \\" // \\\\";',
    "const char marks@[] = {'}', '{', ';', '\\'', '\"', '\\\\', '#'};",
    'const char *shader@ = R"end(\n#version 1\nvoid main() { for (;;) { ")" /* }\n)end";',
    "int old@(x, y) int x; char *y; { return x + *y; }",
    "int (*chooser@(int x))(void) { (void)x; return 0; }",
    "struct __attribute__((packed)) record@ { char c; struct { int x; } inner; } record@ = {1, {2}};",
    "enum { FIRST@ = sizeof(struct { int x; }), SECOND@ };",
    "int *literal@ = (int[]){1, 2};",
    '_Static_assert(sizeof(int) == 4, "};");',
    '_Pragma("GCC diagnostic push") int quiet@; _Pragma("GCC diagnostic pop")',
    '__attribute__((noinline, section(".text.x@"))) int placed@(void) { return __LINE__; }',
    '__asm__("# } ; {");',
    'extern int renamed@(void) __asm__("other@");',
    "#define DECLARE@(name) int name(void) { return 1; }\nDECLARE@(made@)",
    "#ifdef ABSENT\nint two@(int x) {\n#else\nint two@(void) {\n#endif\nreturn 2; }",
    "typedef int (*callback@)(int); callback@ table@[2];",
    ";",
]
_STATEMENTS = [
    "total += __LINE__;",
    "total += ({ int t = 0; for (int k = 0; k < 3; k++) t += k; t; });",
    "do { total++; } while (0);",
    "switch (n) { case 1 ... 3: total++; break; default:; }",
    "skip@: __attribute__((unused));",
    '__asm__ volatile("" ::: "memory");',
    '_Pragma("GCC diagnostic ignored \\"-Wunused\\"") total++;',
    "total += sizeof \"for (;;) {\" + '}';",
    "total += TWICE(total & 1);",
    "{ struct { int x; } s = {1}; total += s.x ?: 2; }",
]
# Each of these must be rewritten, however it is spelled.
_LOOPS = [
    "for (int i = 0; i < n; i++) a[i] += b[i] * GAIN;",
    "for (int i = __LINE__ % 4; i < n; i++) { a[i] ^= b[i] + __LINE__; }",
    "{ int i = 0; while (i < n) { a[i] += TWICE(b[i]); i++; } }",
    "{ int i = 0; do { a[i] -= b[i] + '}'; } while (++i < n); }",
    "if (n > 3) for (int i = 0; i < n; i++) total += b[i]; else total = 0;",
    "for (int i = 0; i < n; i++) if (b[i] & 1) a[i]++; else a[i] += 2;",
    "for (int i = 0; i < n; i++) {\n#if GAIN > 2\na[i] += 5;\n#else\na[i] += 7;\n#endif\n}",
    "{ int i; for (i = 0; i < n; i++) { if (b[i] == 60) break; } total += i; }",
    "#ifndef ABSENT\nfor (int i = 0; i < n; i++) a[i] += helper(b[i]);\n#endif",
]
_HEAD = """int printf(const char *, ...);
#ifndef GAIN
#define GAIN 3
#endif
#ifndef SCALE
#define SCALE 5
#endif
#define TWICE(x) ((x) + (x))
static unsigned helper(unsigned x) { x += 1; x = TWICE(x); return x * SCALE; }
"""
_FUNCTION_HEADS = [
    "unsigned work@(unsigned *a, const unsigned *b, int n)",
    "unsigned work@(a, b, n) unsigned *a; const unsigned *b; int n;",
    "static __attribute__((noinline)) unsigned (work@)(unsigned a[], const unsigned b[static 1], int n)",
]


def soup(random: Random) -> str:
    return "".join(random.choices(_CRUMBS, k=random.randint(0, 60)))


def program(random: Random) -> tuple[str, int]:
    """A valid program in an odd spelling, and the number of its loops that must be rewritten."""
    pieces, count = [], random.randint(1, 3)
    for number in range(count):
        pieces += [f"{text}\n".replace("@", str(number)) for text in random.sample(_DECLARATIONS, 3)]
        body = [*random.sample(_STATEMENTS, 2), random.choice(_LOOPS)]
        random.shuffle(body)
        function = [random.choice(_FUNCTION_HEADS), "{ unsigned total = 0;", *body, "return total + __LINE__; }\n"]
        pieces.append("\n".join(function).replace("@", str(number)))
    calls = "".join(f'printf("%u\\n", work{number}(a, b, 77));' for number in range(count))
    main = (
        f"int main(void) {{ static unsigned a[77], b[77]; for (volatile int i = 0; i < 77; i++) b[i] = i * 3; {calls}"
        'for (volatile int i = 0; i < 77; i++) printf("%u ", a[i]); printf("%s %d", __FILE__, __LINE__); return 0; }'
    )
    return _Speller(random).respelled("".join([_HEAD, *pieces, main])), count


class _Speller:
    def __init__(self, random: Random) -> None:
        self.random = random
        self.oddness = random.choice([0.02, 0.1, 0.3])
        self.newlines = random.choice([["\n"], ["\n"], ["\r\n"], ["\r"], ["\n", "\r\n", "\r\v"]])

    def _odd(self) -> bool:
        return self.random.random() < self.oddness

    def respelled(self, text: str) -> str:
        pieces = [piece for token in _TOKEN.finditer(text) for piece in (self._token(token[0]), self._gap())]
        lines = re.sub("\n", lambda _: self.random.choice(self.newlines), "".join(pieces))
        return BOM * self._odd() + lines.replace("\\\r\v", "\\\n").replace(_KEPT_NEWLINE, "\n")

    def _prose(self) -> str:
        return "".join(self.random.choices(_PROSE, k=self.random.randint(0, 5)))

    def _spliced(self, text: str) -> str:
        at = self.random.randint(0, len(text))
        return f"{text[:at]}\\\n{text[at:]}" if self._odd() else text

    def _token(self, text: str) -> str:
        if text.startswith("#"):
            sign = self.random.choice(["%:", " # ", "/* */#", "#/*\n*/"]) if self._odd() else "#"
            return f"\n{self._spliced(sign + text[1:])}{f' /* {self._prose()} */' * self._odd()}\n"
        if text.startswith('R"'):
            return text.replace("\n", _KEPT_NEWLINE)
        return self._spliced(_DIGRAPHS.get(text, text) if self._odd() else text)

    def _gap(self) -> str:
        if not self._odd():
            return " "
        prose = self._prose()
        gaps = [
            "\n",
            "\n" * 12,
            "\t",
            "\f",
            " \\\n",
            f" /* {prose}\n{prose} */",
            f" // {prose}\n",
            f" // \\\n{prose}\n",
        ]
        gaps += [self._spliced(f" /* {prose} */"), "\n#\n"]
        skipped = [f"\n#if 0\nit's /* {prose}\nsee {prose}\n#endif\n"] * (self.random.random() < 0.1)
        return self.random.choice(gaps + skipped)
