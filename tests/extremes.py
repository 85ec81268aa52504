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
    "horner": lambda n: function(f"a[i] = {'(' * n}b[i]{each(n, '* b[i] + $)')};"),
    "unary": lambda n: function(f"a[i] = {'-~' * n}b[i];"),
    "long chain": lambda n: function(
        f"unsigned x = b[i]; {'x = ((((x * 3 ^ 5) * 3 ^ 5) * 3 ^ 5) * 3 ^ 5) * 3 ^ 5; x ^= x >> 3;' * n} a[i] = x;"
    ),
    "casts": lambda n: function(f"a[i] = {'(int)(float)' * n}b[i];"),
    "ternaries": lambda n: function(f"a[i] = {each(n, 'b[i] == @ ? a[i] + $ :')} 0;"),
    "conjunction": lambda n: function(f"if ({each(n, 'b[i + @] != $', ' && ')}) a[i] = 1;"),
    "disjunction": lambda n: function(f"if ({each(n, '(b[i] > @ && a[i] < $)', ' || ')}) a[i] = 1;"),
    "parity": lambda n: function(f"if ({each(n, '(b[i] % 999 > @)', ' != ')}) a[i] = 1;"),
    "subscripts": lambda n: function(f"a[i] = {'b[' * n}i{']' * n};"),
    "stencil": lambda n: function(f"a[i] = {each(n, 'b[i + @]', ' + ')};"),
    "stencil in place": lambda n: function(f"a[i] = {each(n, 'a[i + @]', ' + ')};"),
    "else-if": lambda n: function(each(n, "if (b[i] == @) a[i] += $;", " else ")),
    "ifs": lambda n: function(f"unsigned x = b[i]; {each(n, 'if (x % 7 > 3) x += $;')} a[i] = x;"),
    "nested ifs": lambda n: function(each(n, "if (b[i] % 999 != @)") + " a[i] = 1;"),
    "exits": lambda n: function(each(n, "if (b[i] == @) break;") + " a[i] = 1;"),
    "switch": lambda n: function(f"switch (b[i]) {{ {each(n, 'case @: a[i] += $; break;')} }}"),
    "cases": lambda n: function(f"switch (b[i]) {{ {each(n, 'case @:')} a[i] += 3; }}"),
    "blocks": lambda n: function("{" * n + "a[i] += b[i];" + "}" * n),
    "nested loops": lambda n: function(each(n, "for (int j@ = 0; j@ < n; j@++)") + " a[i] += b[i];"),
    "short loops": lambda n: function(each(n, "for (int j@ = 0; j@ < 16; j@++)") + " a[i] = a[i] * 3 + b[i];"),
    "short loops of scalars": lambda n: function(
        f"unsigned x = b[i]; {each(n, 'for (int j@ = 0; j@ < 16; j@++)')} x = x * x + 1; a[i] = x;"
    ),
    "sibling loops": lambda n: function(each(n, "for (int j = 0; j < n; j++) a[j] += b[i] + @;")),
    "doubling": lambda n: function(f"unsigned x = b[i]; {'x = x * x + x; ' * n} a[i] = x;"),
    "doubling invariant": lambda n: function(f"unsigned x = n; {'x = x * x + x; ' * n} a[i] += x;"),
    "doubling subscript": lambda n: function(f"int x = n; {'x = x * x + n; ' * n} a[i + x] += b[i];"),
    "doubling in a nest": lambda n: function(
        f"int x = n + i; {'x = x * x + n; ' * n} for (int j = 0; j < n; j++) a[x + j] += b[j];"
    ),
    "doubling condition": lambda n: function(
        f"_Bool x = b[i], y = a[i]; {each(n, 'x = (x | (b[i] > @)) & !(x & y); y = x != y;')} if (x) a[i] = y;"
    ),
    "doubling carried": lambda n: function(f"x += b[i]; {'x = (x >> 3) + x; ' * n} a[i] = x;", start="unsigned x = 0;"),
    "doubling extremum": lambda n: function(
        each(n, "x = x > b[i] + @ ? x : b[i] + @;"), start="unsigned x = 0;", result="x"
    ),
    "doubling bound": lambda n: function(f"int x = n; {each(n, 'x = x / 2 + x % $;')} if (i > x) break; a[i]++;"),
    "bounds": lambda n: function(each(n, "if (i >= p@) break;") + " a[i]++;", "", each(n, ", int p@")),
    "invariant minimum": lambda n: function(
        f"int x = n; {each(n, 'x = x < p@ ? x : p@;')} a[i + x] += x;", "", each(n, ", int p@")
    ),
    "invariant magnitudes": lambda n: function(f"int x = n; {each(n, 'x = x < 0 ? -x : x; x -= 3;')} a[i] += x;"),
    "minimum": lambda n: function(f"int x = a[i]; {each(n, 'int y@ = b[i + @]; x = x < y@ ? x : y@;')} a[i] = x;"),
    "product subscript": lambda n: function(f"a[i + {each(n, '(p@ + 1)', ' * ')}] += 1;", "", each(n, ", int p@")),
    "pointers": lambda n: function(each(n, "p@[i] += b[i];"), "", each(n, ", unsigned *p@")),
    "read pointers": lambda n: function(f"a[i] = {each(n, 'p@[i]', ' + ')};", "", each(n, ", unsigned *p@")),
    "pointers in a nest": lambda n: function(
        f"for (int j = 0; j < n; j++) {{ {each(n, 'p@[j * n + i] += q@[j];')} }}", "", each(n, ", int *p@, int *q@")
    ),
    "cycles": lambda n: function(each(n, "p@[i] = p$[i + 1] + p0[i + 1];"), each(n + 1, "unsigned p@[999];")),
    "sums": lambda n: function(
        each(n, "s@ += b[i] ^ @;"), start=each(n, "unsigned s@ = 0;"), result=each(n, "s@", "^")
    ),
    "rotation": lambda n: function(
        f"a[i] = s0; {each(n, 's@ = s$;')} s{n} = b[i];", start=each(n + 1, "unsigned s@ = 0;")
    ),
    "table": lambda n: function("a[i] = t[b[i] & 7];", f"static const int t[] = {{{each(n, '@', ',')}}};"),
    "local table": lambda n: function("a[i] = t[b[i] & 7];", start=f"const int t[] = {{{each(n, '@', ',')}}};"),
    "zeroed array": lambda n: function(f"unsigned t[{n}][{n}] = {{{{0}}}}; a[i] = t[0][0] + b[i];"),
    "loops": lambda n: function(
        "", start=each(n, "for (int i = 0; i < n; i++) if (g(i)) return @;\n"), before="int g();"
    ),
    "loops on a line": lambda n: function("", start=each(n, "for (int i = 0; i < n; i++) a[i] += @;")),
    "loops on one counter": lambda n: function(
        "", start="int i;" + each(n, "for (i = 0; i < n; i++) a[i] += a[i - 1];\n")
    ),
    "macro chain": lambda n: function("a[i] += M0;", each(n, "#define M@ M$\n") + f"#define M{n} 3"),
    "macro doubling": lambda n: function("a[i] += M0;", each(n, "#define M@ (M$ ^ M$)\n") + f"#define M{n} b[i]"),
    "conditionals": lambda n: function(each(n, "#ifndef N@\n") + "a[i] += b[i];\n" + "#endif\n" * n),
    "typedef chain": lambda n: function(f"a[i] += (t{n})b[i];", "typedef int t0;" + each(n, "typedef t@ t$;")),
    "enumerators": lambda n: function(f"a[i] += e{n};", "enum { e0 };" + each(n, "enum { e$ = e@ + 1 };")),
    "struct doubling": lambda n: function(
        "p[i] = p[i + 1];", "struct s0 { int x; };" + each(n, "struct s$ { struct s@ x, y; };"), f", struct s{n} *p"
    ),
    "stars": lambda n: function(f"a[i] += {'*' * n}p;", "", f", int {'*' * n}p"),
    "dimensions": lambda n: function(f"a[i] += p[i]{'[0]' * n};", "", f", int p[]{'[1]' * n}"),
    "long constant": lambda n: function(f"a[i] += b[i] * 0.{'3' * n};"),
    "long name": lambda n: function(f"{'x' * n}[i] += b[i];", f"unsigned {'x' * n}[99];"),
    "long string": lambda n: function("a[i] += b[i];", f'const char *s = "{"x{" * n}";'),
    "long comment": lambda n: function(f"a[i] += b[i]; // {'x{' * n}"),
}
