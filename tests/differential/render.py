"""A kernel as C text, for the file that polyvec rewrites."""

import re

from .kernel import Data, Function, Kernel

STATIC_LENGTH = 40000
_CONTROL = re.compile(r"[?{]|&&|\|\||\b(if|for)\b|[A-Z]")  # A capital may be a macro.


def mentions(text: str, name: str) -> int:
    return len(re.findall(rf"(?<![\w.>]){re.escape(name)}\b", text))


def indent(lines: list[str]) -> str:
    """The lines of a function's body."""
    text, depth = "", 1
    for line in filter(None, "\n".join(lines).splitlines()):
        depth -= line.startswith("}")
        text += "    " * depth + line + "\n"
        depth += line.endswith("{")
    return text


def element_type(kernel: Function, data: Data) -> str:
    name = f"struct {kernel.name}_{data.name}" if data.fields else data.type.name
    return name if data.written or data.home == "static" else f"const {name}"


def _loop(kernel: Kernel) -> list[str]:
    loop, spelling = kernel.loop, kernel.loop.spelling
    statements = list(kernel.statements)
    body = "\n".join(statements)
    cursors = {name: cursor for name, cursor in kernel.cursors.items() if mentions(body, name)}
    before, bumps = [], ""
    for name, (data, stride) in cursors.items():
        start = f" + {stride * loop.first}" if loop.first else ""
        before.append(f"{element_type(kernel, data)} *{name} = {data.text}{start};")
        # `*p++` is right only where it runs exactly once in each iteration.
        once = mentions(body, name) == 1 and not _CONTROL.search(body) and f"*{name}" in body
        if once and stride * loop.step == 1 and kernel.post_increment:
            statements = [re.sub(rf"\*{name}\b", f"*{name}++", text) for text in statements]
        else:
            bumps += f", {name}++" if stride * loop.step == 1 else f", {name} += {stride * loop.step}"
    words = {
        "type": loop.type.name,
        "first": loop.first,
        "less_first": f" - {loop.first}" if loop.first else "",
        "n": kernel.n,
        "next": loop.next,
        "bumps": bumps,
        "cursor": "i",
    }
    head = spelling.head
    if "{cursor}" in head and cursors:
        words["cursor"], (data, stride) = next(iter(cursors.items()))
        before.append(f"{element_type(kernel, data)} *end = {data.text} + {f'{stride} * ' * (stride > 1)}{kernel.n};")
    elif "{cursor}" in head:
        before.append(f"{loop.bound_type.name} end = {kernel.n};")
    counter_outlives = spelling.before != ""
    lines = [
        *kernel.prologue,
        *before,
        *(template.format(**words) for template in (spelling.before, head)),
        *statements,
        spelling.last.format(**words),
        spelling.tail.format(**words) if "{n}" in spelling.tail else spelling.tail,
        "done:" if "goto done" in body else "",
        *kernel.epilogue,
    ]
    # A counter that is only stepped would draw a warning.
    returned = counter_outlives and (kernel.counter_lives or not (mentions(head, "i") or mentions(body, "i")))
    return [*lines, "return (long)i;" if returned else "return 0;"]


def _body(kernel: Kernel) -> str:
    *loop, result = _loop(kernel)
    held = [data for data in kernel.data if data.home == "local" and mentions("\n".join(loop), data.name)]
    lines = [f"{data.type.name} {data.name} = *{data.name}_at;" for data in held]
    lines += [*loop, *(f"*{data.name}_at = {data.name};" for data in held), result]
    return indent(lines)


def parameters(kernel: Kernel) -> dict[str, str]:
    """The declaration of each parameter that the body uses, by name."""
    restrict = "restrict " if kernel.restrict else ""
    found = {"s": f"struct {kernel.name}_context *s"}
    for data in kernel.data:
        if data.home in ("local", "pointer") or (data.home == "parameter" and data.array):
            name = f"{data.name}_at" if data.home == "local" else data.name
            found[name] = f"{element_type(kernel, data)} *{restrict}{name}"
        elif data.home == "parameter":
            found[data.name] = f"{data.type.name} {data.name}"
    found |= {name: f"{kernel.loop.bound_type.name} {name}" for name in ("n", "d", "inc", "t")}
    body = _body(kernel)
    return {name: declaration for name, declaration in found.items() if mentions(body, name)}


def _variable(kernel: Kernel, data: Data, name: str) -> str:
    if data.home == "static":
        return f"{data.type.name} {name}[{STATIC_LENGTH}];"
    return f"{element_type(kernel, data)} *{name};" if data.array else f"{data.type.name} {name};"


def declarations(kernel: Kernel, storage: str = "") -> str:
    """The types and globals that the kernel shares with its caller, then its signature."""
    bound = kernel.loop.bound_type.name
    lines = [
        f"struct {kernel.name}_{data.name} {{ {data.type.name} {', '.join(f'f{j}' for j in range(data.fields))}; }};"
        for data in kernel.data
        if data.fields
    ]
    if kernel.home == "field":
        members = " ".join(_variable(kernel, data, data.name) for data in kernel.data if data.home == "field")
        lines.append(f"struct {kernel.name}_context {{ {bound} n; {members} }};")
    lines += [storage + _variable(kernel, d, d.text) for d in kernel.data if d.home in ("global", "static")]
    if kernel.fixed_n:
        lines.append(f"#define {kernel.n} (({bound}){kernel.fixed_n})")
    if kernel.bound.home == "global":
        lines.append(f"{storage}{bound} {kernel.n};")
    if not storage:
        lines += kernel.helpers
    return "\n".join([*lines, f"long {kernel.name}({', '.join(parameters(kernel).values()) or 'void'})"])


def definition(kernel: Kernel) -> str:
    return f"/* {', '.join(kernel.families)} */\n{declarations(kernel)}\n{{\n{_body(kernel)}}}\n"
