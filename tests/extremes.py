"""C files that grow in one direction with `n`."""

from collections.abc import Callable


def each(n: int, text: str, between: str = " ") -> str:
    """The text n times, with `@` standing for the number and `$` for the next one."""
    return between.join(text.replace("@", str(k)).replace("$", str(k + 1)) for k in range(n))


def function(body: str, before: str = "", parameters: str = "", start: str = "", result: str = "0") -> str:
    head = f"unsigned f(unsigned *a, const unsigned *b, int n{parameters})"
    return f"{before}\n{head}\n{{\n{start}\nfor (int i = 0; i < n; i++) {{\n{body}\n}}\nreturn {result};\n}}\n"


SHAPES: dict[str, Callable[[int], str]] = {
    "parentheses": lambda n: function(f"a[i] = {'(' * n}b[i] + 1{')' * n};"),
    "sum": lambda n: function(f"a[i] = {each(n, '(b[i] ^ @)', ' + ')};"),
    "unary": lambda n: function(f"a[i] = {'-~' * n}b[i];"),
    "long chain": lambda n: function(
        f"unsigned x = b[i]; {'x = ((((x * 3 ^ 5) * 3 ^ 5) * 3 ^ 5) * 3 ^ 5) * 3 ^ 5; x ^= x >> 3;' * n} a[i] = x;"
    ),
    "conjunction": lambda n: function(f"if ({each(n, 'b[i + @] != $', ' && ')}) a[i] = 1;"),
    "else-if": lambda n: function(each(n, "if (b[i] == @) a[i] += $;", " else ")),
    "cases": lambda n: function(f"switch (b[i]) {{ {each(n, 'case @:')} a[i] += 3; }}"),
    "blocks": lambda n: function("{" * n + "a[i] += b[i];" + "}" * n),
    "short loops of scalars": lambda n: function(
        f"unsigned x = b[i]; {each(n, 'for (int j@ = 0; j@ < 16; j@++)')} x = x * x + 1; a[i] = x;"
    ),
    "doubling": lambda n: function(f"unsigned x = b[i]; {'x = x * x + x; ' * n} a[i] = x;"),
    "doubling subscript": lambda n: function(f"int x = n; {'x = x * x + n; ' * n} a[i + x] += b[i];"),
    "invariant minimum": lambda n: function(
        f"int x = n; {each(n, 'x = x < p@ ? x : p@;')} a[i + x] += x;", "", each(n, ", int p@")
    ),
    "invariant magnitudes": lambda n: function(f"int x = n; {each(n, 'x = x < 0 ? -x : x; x -= 3;')} a[i] += x;"),
    "table": lambda n: function("a[i] = t[b[i] & 7];", f"static const int t[] = {{{each(n, '@', ',')}}};"),
    "local table": lambda n: function("a[i] = t[b[i] & 7];", start=f"const int t[] = {{{each(n, '@', ',')}}};"),
    "macro chain": lambda n: function("a[i] += M0;", each(n, "#define M@ M$\n") + f"#define M{n} 3"),
    "macro doubling": lambda n: function("a[i] += M0;", each(n, "#define M@ (M$ ^ M$)\n") + f"#define M{n} b[i]"),
    "conditionals": lambda n: function(each(n, "#ifndef N@\n") + "a[i] += b[i];\n" + "#endif\n" * n),
    "typedef chain": lambda n: function(f"a[i] += (t{n})b[i];", "typedef int t0;" + each(n, "typedef t@ t$;")),
    "struct doubling": lambda n: function(
        "p[i] = p[i + 1];", "struct s0 { int x; };" + each(n, "struct s$ { struct s@ x, y; };"), f", struct s{n} *p"
    ),
    "long constant": lambda n: function(f"a[i] += b[i] * 0.{'3' * n};"),
    "long name": lambda n: function(f"{'x' * n}[i] += b[i];", f"unsigned {'x' * n}[99];"),
}
