"""The C code that describes a nest to the driver: its dry run, its call and its buffers."""

from ..calls import argument, buffer, buffers, caller, may_overlap
from ..kernel import Data
from ..render import indent, mentions
from .nest import Nest
from .render import STATIC_LENGTH, declarations, hoisted, parameters, variables
from .tree import MARK, Array, Branch, For, Index, Node, Statement, statement_text, walk

_FORMS = {"flat": "FLAT", "fixed": "TYPED", "variable": "TYPED", "pointers": "POINTERS"}


def _arguments(nest: Nest, array: Array, subscripts: tuple[Index, ...]) -> str:
    return ", ".join(map(str, ["c", nest.data.index(array), *[0] * (3 - array.rank), *subscripts]))


def _touches(nest: Nest, text: str) -> list[str]:
    """A subscript that is loaded from memory may be anything below n."""
    lines = []
    for number in dict.fromkeys(MARK.findall(text)):
        access = nest.accesses[int(number)]
        call = f"touch_cell({_arguments(nest, access.array, access.subscripts)});"
        lines += [*dict.fromkeys(MARK.sub(end, call) for end in ("0", "(n - 1)")), *_touches(nest, call)]
    return lines


def _ends_suffice(nest: Nest, loop: For) -> bool:
    """Whether the first and the last iteration reach furthest, as they do with affine subscripts."""
    accesses = [nest.accesses[int(number)] for number in MARK.findall(statement_text(loop.body))]
    rows = " ".join(access.subscripts[0].base for access in accesses if access.array.form == "pointers")
    return all(isinstance(node, Statement) and not node.dry for node in loop.body) and not mentions(rows, loop.counter)


def _dry_loop(nest: Nest, loop: For) -> list[str]:
    i, step = loop.counter, loop.step
    lines = _touches(nest, " ".join(map(str, loop.loaded or ())))
    for access in hoisted(nest, loop):
        start = tuple(loop.low + index.offset if index.base == i else index for index in access.subscripts[:-1])
        column = loop.low if loop.addressing == "pointers" and access.subscripts[-1].base == i else Index()
        lines.append(f"reach({_arguments(nest, access.array, (*start, column))});")
    lines += ["{", f"long low = {loop.low}, high = {loop.high};"]
    statements = len(list(walk([node for node in loop.body if not isinstance(node, For)])))
    conditions = ["low >= 0", f"(c->work -= high > low ? (high - low) * {max(statements, 1)} : 0) >= 0"]
    if loop.spelling == "unequal":
        conditions.append("low <= high")
    if not nest.counter_type.signed and loop.spelling != "shifted":
        conditions.append(f"high >= {int(loop.spelling == 'at most')}")
    lines.append(f"REQUIRE({' && '.join(conditions)});")
    if loop.down:
        lines.append(f"if (low < high) low += (high - 1 - low) % {step};")
    advance = (
        f"{i} = {i} + {step} < high ? LAST(low, high, {step}) : high" if _ends_suffice(nest, loop) else f"{i} += {step}"
    )
    lines += [f"for (long {i} = low; {i} < high; {advance}) {{", *_touches(nest, loop.also)]
    return [*lines, *_dry_run(nest, loop.body), "}", "}"]


def _dry_run(nest: Nest, nodes: list[Node]) -> list[str]:
    lines = []
    for node in nodes:
        if isinstance(node, Statement):
            lines += [*_touches(nest, node.text), node.dry]
        elif isinstance(node, For):
            lines += _dry_loop(nest, node)
        elif isinstance(node, Branch) and MARK.search(node.condition):
            lines += [*_touches(nest, node.condition), *_dry_run(nest, node.body + node.otherwise)]
        elif isinstance(node, Branch):
            lines += [f"if ({node.condition}) {{", *_dry_run(nest, node.body)]
            lines += ["} else {", *_dry_run(nest, node.otherwise), "}"]
        else:
            lines += _dry_run(nest, node.body)
    return lines


def _extents(nest: Nest) -> str:
    lines = [f"c->{size.name} = {size.text};" for size in nest.sizes.values() if size.home == "constant"]
    lines.append("long n = c->n, m = c->m, p = c->p, t = c->t;")
    for j, data in enumerate(nest.data):
        if not data.array:
            lines.append(f"touch(c, {j}, 0);")
        elif isinstance(data, Array):
            for member, size in zip(("pitch", "height"), reversed(data.dimensions), strict=False):
                if not size.endswith(member):
                    lines += [f"c->{member}[{j}] = {size};", f"REQUIRE({size} > 0);" * (data.form == "variable")]
    return f"static void {nest.name}_extents(struct call *c)\n{{\n{indent(lines + _dry_run(nest, nest.body))}}}"


def _argument(nest: Nest, data: Data) -> str:
    if data.name in nest.sizes:
        array, _, member = data.name.partition("_")
        return f"c->{member}[{[d.name for d in nest.data].index(array)}]" if member else f"c->{data.name}"
    return argument(data, nest.data.index(data) + (isinstance(data, Array) and data.form == "pointers"))


def _may_overlap(nest: Nest, a: Data, b: Data) -> bool:
    """Arrays of arrays overlap only if they have one type, and then by whole rows."""
    typed = [(d.type, d.dimensions) for d in (a, b) if isinstance(d, Array) and _FORMS[d.form] == "TYPED"]
    return len(set(typed)) < 2 and a.type == b.type and may_overlap(nest, a, b)


def _buffer(nest: Nest, data: Data) -> str:
    more = ""
    if isinstance(data, Array):
        more = f", .rank = {data.rank}, .form = {_FORMS[data.form]}"
        if data.form == "fixed":
            more += f", .length = {int(data.dimensions[0]) ** data.rank}"
        if data.home == "static":
            more += f", .home = {data.text}" + f", .length = {STATIC_LENGTH}" * (data.rank == 1)
    return buffer(data, (_may_overlap(nest, data, other) for other in nest.data), more)


def description(nest: Nest) -> tuple[list[str], str]:
    call = caller(nest, {data: _argument(nest, data) for data in variables(nest)}, parameters(nest))
    table = buffers(nest, (_buffer(nest, data) for data in nest.data))
    return [declarations(nest, "extern ") + ";", _extents(nest), call, table], ".kind = NEST"
