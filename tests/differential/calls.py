"""The C code that describes a kernel to driver.c and calls it."""

import math
from collections.abc import Iterable

from . import values as v
from .kernel import Data, Function, Kernel
from .render import STATIC_LENGTH, declarations, indent, parameters


def _any_bits_valid(data: Data) -> bool:
    return data.type in (*v.INTEGERS, v.CHAR) and (data.low, data.high) == (data.type.low, data.type.high)


def may_overlap(kernel: Function, a: Data, b: Data) -> bool:
    """Whether C's aliasing rules and both ranges survive an overlap."""
    if kernel.restrict or a is b:
        return False
    for data in (a, b):
        if data.alone or data.home == "static" or not (data.array or data.home == "pointer"):
            return False
    if a.fields or b.fields:  # Distinct struct types never overlap.
        return False
    if (a.type, a.low, a.high) == (b.type, b.low, b.high):
        return True
    compatible = a.type.bits == b.type.bits or 8 in (a.type.bits, b.type.bits)
    return compatible and _any_bits_valid(a) and _any_bits_valid(b)


def buffer(data: Data, partners: Iterable[bool], more: str) -> str:
    """A `struct buffer`. `partners` says which of the kernel's data it may overlap."""
    mask = sum(may << j for j, may in enumerate(partners))
    if data.type.real:
        special = data.high == math.inf
        limits = f".real = 1, .special = {int(special)}, .low = {-16 if special else data.low}ul"
        limits += f", .span = {32 if special else data.high - data.low}"
    else:
        limits = f".low = {int(data.low) % 2**64}ul, .span = {data.high - data.low}ul"
    return f"    {{.size = {data.type.bits // 8}, .fill = {data.fill}, .partners = {mask}ul, {limits}{more}}},"


def buffers(kernel: Function, each: Iterable[str]) -> str:
    return "\n".join([f"static const struct buffer {kernel.name}_buffers[] = {{", *each, "};"])


def argument(data: Data, position: int) -> str:
    """What the caller passes for the buffer at this position."""
    by_address = data.array or data.home in ("local", "pointer")
    return f"(void *)c->at[{position}]" if by_address else f"*({data.type.name} *)c->at[{position}]"


def caller(kernel: Function, given: dict[Data, str], names: Iterable[str]) -> str:
    """Puts each value where its variable lives. Other parameters in `names` get the call's member of that name."""
    arguments, before, after = {"s": "s"}, [], []
    if any(data.home == "field" for data in given):
        before.append(f"struct {kernel.name}_context context = {{0}}, *s = &context;")
    for data, passed in given.items():
        arguments[data.name] = arguments[f"{data.name}_at"] = passed
        if data.home in ("field", "global"):
            before.append(f"{data.text} = {passed};")
            after += [f"{passed} = {data.text};"] * (data.written and not data.array)
    call = f"long result = {kernel.name}({', '.join(arguments.get(name, f'c->{name}') for name in names)});"
    return f"static long {kernel.name}_call(struct call *c)\n{{\n{indent([*before, call, *after, 'return result;'])}}}"


def _buffer(kernel: Kernel, data: Data) -> str:
    home = f", .home = {data.text}, .length = {STATIC_LENGTH}" if data.home == "static" else ""
    return buffer(data, (may_overlap(kernel, data, other) for other in kernel.data), home)


def _extents(kernel: Kernel) -> list[str]:
    scalars = [f"    touch(c, {j}, 0);" for j, data in enumerate(kernel.data) if not data.array]
    elements = [
        f"        if ({when}) touch(c, {j}, {index});"
        for j, data in enumerate(kernel.data)
        for index, when in dict.fromkeys(data.touched)
    ]
    return [
        f"static void {kernel.name}_extents(struct call *c)\n{{",
        "    long n = c->n, d = c->d, inc = c->inc, t = c->t;",
        *scalars,
        f"    {kernel.loop.plain_head} {{",
        *elements,
        "    }\n}",
    ]


def description(kernel: Kernel) -> tuple[list[str], str]:
    loop = kernel.loop
    bound = f"c->n + (c->n > {loop.first} ? {kernel.overshoot} : 0)" if kernel.overshoot else "c->n"
    given = {kernel.bound: bound} | {data: argument(data, j) for j, data in enumerate(kernel.data)}
    lines = [declarations(kernel, "extern ") + ";", *_extents(kernel), caller(kernel, given, parameters(kernel))]
    lines.append(buffers(kernel, (_buffer(kernel, data) for data in kernel.data)))
    least = loop.first if loop.spelling.needs_trips else -3 if loop.type.signed else 0
    backward = loop.type.signed and kernel.home != "static"
    members = f".first = {loop.first}, .least_n = {least}, .fixed_n = {kernel.fixed_n}, .backward = {int(backward)}"
    return lines, members
