"""Plans a nest for the GPU: one launcher copies its arrays in once, runs all of its kernels, and copies back."""

from collections.abc import Iterable, Sequence
from itertools import combinations

from polyvec.ir.affine import is_fixed, number
from polyvec.ir.build import TRUE, add, compare, const, convert, index, mul, not_, serial, temporary
from polyvec.ir.expr import Expr, Object, walk
from polyvec.ir.nest import (
    Array,
    Body,
    DomainError,
    Nest,
    Stack,
    defined_by,
    descend,
    inputs,
    leaves,
    levels,
    references,
)
from polyvec.ir.source import Refusal, name_in
from polyvec.ir.stmt import ZERO, Assign, Block, Break, Evaluate, If, Stmt, While
from polyvec.ir.types import F64, I64, U64, pointer_to
from polyvec.plan.code import Code, local_array
from polyvec.plan.cuda.economy import CYCLES_PER_NS, LEAST_CPU_NS
from polyvec.plan.cuda.folds import folding
from polyvec.plan.cuda.host import PASSED, START, Call, Link, Offload, through_runtime
from polyvec.plan.cuda.nests.extents import Extents
from polyvec.plan.cuda.nests.grids import ordered, plain_grid, volume
from polyvec.plan.cuda.nests.mapping import (
    Band,
    HostLoop,
    Mapper,
    Part,
    bands,
    estimated,
    iterations,
    nanoseconds,
)
from polyvec.plan.cuda.nests.points import Context, Point
from polyvec.plan.cuda.nests.tiles import Tiling
from polyvec.plan.cuda.nests.totals import Total
from polyvec.plan.cuda.phases import check_operations, is_inexact
from polyvec.plan.cuda.program import Launcher, as_word, from_word, get, perform, put
from polyvec.plan.nests.frame import CodeInPlace
from polyvec.plan.nests.guard import Guard
from polyvec.plan.nests.sizes import Sizes
from polyvec.polyhedral.legality import any_meet
from polyvec.transform.counting import is_division

HUGE = 1e6  # A size at which any nest repays a launch, unless its sizes are known.


def offloaded_nest(nest: Nest, cycles: float, force: bool) -> Offload:
    """`cycles` is what an iteration of an innermost loop costs on the CPU."""
    mapper, every = Mapper(nest), references(nest.body)
    check_operations(inputs(nest.body), lambda node: not is_fixed(node), nest.region.semantics)
    for x, y in combinations(every, 2):
        if (x.type.size, x.type.kind == "float") != (y.type.size, y.type.kind == "float") and any_meet(
            mapper.instances, [x], [y], ""
        ):
            raise Refusal(f"{y.site.text} is the memory of {x.site.text} in another type", y.site.position)
    parts = mapper.mapped(nest.root, ())
    if not any(band.loops for band in bands(parts)):
        raise Refusal("none of its loops is independent")
    cpu_ns, gpu_ns = mul(iterations(nest.body, ()), const(round(cycles / CYCLES_PER_NS, 4), F64)), nanoseconds(parts)
    huge = Sizes(nest, HUGE)
    if not force and estimated(gpu_ns, huge) >= estimated(cpu_ns, huge):
        raise Refusal("it has too little independent work between one launch and the next")
    guard, launcher = Guard(nest), Launcher()
    origins = {array: launcher.code.variable(array.name, origin) for array, origin in guard.origins.items()}
    origins |= _private_arrays(list(bands(parts)))
    words = temporary("scalars", pointer_to("long"))
    context = Context(nest, mapper.instances, launcher, origins, _parameters(nest, guard, launcher.code), words)
    extents, program = Extents(context, guard), _Program(context)
    results = {variable: value for variable, value in nest.results.items() if not is_fixed(value)}
    for variable in results:
        context.slot(variable)
    kernels = program.parts(parts) + program.assignments(results.items())
    sets_errno = any(isinstance(item, DomainError) for item, _ in descend(nest.body))
    work = [*extents.expected, START, *extents.needed, perform("call.upload")]
    if context.slots or sets_errno:
        zero = local_array("zero", U64, 1)
        memory = launcher.scratch("scalars", I64, const(len(context.slots) + 1, U64))
        work += [*launcher.allocated(), Assign(words, memory), put(zero, 0, ZERO), perform("call.copy", words, zero, 8)]
    work += kernels
    if results or sets_errno:
        work.append(perform("call.copy", index(PASSED, const(1, U64), 8), words, 8 * len(results) + 8))
    cpu_word, gpu_word = (
        const(0, F64) if force else launcher.code.fixed(guard.value(time), "ns") for time in (cpu_ns, gpu_ns)
    )
    call = Call(work, cpu_word, gpu_word, const(1, U64), len(results) + 1)
    handing_back = Code()
    handing_back.assign_together(
        [
            (variable, call.result(1 + context.slot(variable), variable) if variable in results else guard.value(value))
            for variable, value in nest.results.items()
        ]
    )
    errno = If(compare("ne", call.result(1, ZERO), ZERO), (Evaluate(Expr("helper", F64, (), "DOMAIN_ERROR")),))
    # Small nests should not pay for the guard twice.
    early = not any(node.op in ("fetch", "fitted") or is_division(node) for node in walk([cpu_ns]))
    large = compare("ge", cpu_ns if early else guard.value(cpu_ns), const(LEAST_CPU_NS, F64))

    def stage(link: Link, name: str) -> Block:
        asking = [If(not_(link.worth_asking(large)), (Break(),))] * (not force)
        block = launcher.cleaned(
            [
                *(asking + guard.block if early else guard.block + asking),
                *launcher.code.before,
                *call.made(link, name),
                If(compare("eq", call.result(0, ZERO), ZERO), (Break(),)),
                *[errno] * sets_errno,
                *handing_back.body,
            ]
        )
        return through_runtime(block, link, lambda statement: early or force or statement is block[-1])

    stage(Link(""), "")  # It may still be refused.
    bounds = [bound for level, _ in levels(nest.body) for bound in level.lower + level.upper]
    return Offload(
        launcher,
        call.body,
        stage,
        ", ".join(dict.fromkeys(program.features)),
        "always" if force else "where the work, at the sizes that it meets, repays the transfers",
        [*(array.origin for array in guard.origins), *bounds, *(ref.address for ref in every)],
        frozenset(array.origin for array in guard.origins),
        any(node.op == "call" for node in walk(inputs(nest.body))) and not nest.region.semantics.math_errno,
        too_small=not force and estimated(cpu_ns, huge) < LEAST_CPU_NS,
    )


def _private_arrays(kernels: Sequence[Band]) -> dict[Array, Expr]:
    """An array that is declared in the nest becomes a variable of each thread."""
    found: dict[Array, Expr] = {}
    for band in kernels:
        for array in dict.fromkeys(ref.array for ref in references(band.body) if ref.array.scratch):
            if (
                array in found
                or not array.is_local
                or any(x.counter not in array.private_to for x in (*band.stack, *band.loops))
            ):
                raise Refusal(
                    f"its local array {array.name} is too large for a thread, or several threads would share it"
                )
            assert array.scratch
            found[array] = Expr("object", array.origin.type, (), Object(array.name, serial(), array.scratch.data))
    return found


def _parameters(nest: Nest, guard: Guard, code: Code) -> dict[Expr, Expr]:
    """What only the C code can name, or compute to the bit."""

    def is_passed(node: Expr) -> bool:
        from_floats = node.type.kind != "float" and any(arg.type.kind == "float" for arg in node.args)
        return is_fixed(node) and (node.op in ("var", "fetch", "object") or is_inexact(node) or from_floats)

    roots = [*inputs(nest.body), *nest.results.values(), *(p for array in guard.origins for p in array.pitches)]
    passed = filter(is_passed, walk(roots, lambda node: not is_passed(node)))
    return {node: code.variable(name_in(getattr(node.data, "name", "")), guard.value(node)) for node in passed}


class _Program:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.features: list[str] = []
        self._joined: dict[Expr, Expr] = {}  # What CUB has reduced, and its load.

    def parts(self, parts: Sequence[Part]) -> list[Stmt]:
        return [s for part in parts for s in (self._band(part) if isinstance(part, Band) else self._host_loop(part))]

    def _kernel(self, roots: Iterable[Expr], body: Body = ()) -> tuple[CodeInPlace, dict[Expr, Expr]]:
        """Code that starts by reading the scalars that earlier kernels have left for it."""
        context, code = self.context, CodeInPlace(self.context.launcher.code.names)
        own = {value for item, _ in descend(body) for value in defined_by(item)}
        kept = {x: from_word(get(context.words, at, I64), x.type) for x, at in context.slots.items() if not is_fixed(x)}
        kept |= self._joined
        return code, {leaf: code.value(kept[leaf]) for leaf in leaves(roots) if leaf in kept and leaf not in own}

    def _single(self, body: Body, outputs: Sequence[tuple[Expr, Expr]], stack: Stack = ()) -> list[Stmt]:
        context = self.context
        code, values = self._kernel([*inputs(body), *(value for _, value in outputs)], body)
        point = Point(context, code, values)
        point.body(body, stack)
        words = [convert(as_word(point.scalar(value)), I64) for _, value in outputs]
        code.body += [put(context.words, context.slot(x), word) for (x, _), word in zip(outputs, words, strict=True)]
        stores = any(ref.writes for ref in references(body))
        return [context.launcher.run("single", code.body, [const(1, U64)], [1], stores)]

    def assignments(self, pairs: Iterable[tuple[Expr, Expr]]) -> list[Stmt]:
        listed = list(pairs)
        return self._single((), listed) if listed else []

    def _band(self, band: Band) -> list[Stmt]:
        if not band.loops:
            self.features.append("some of it in a single thread")
            return self._single(band.body, [(x, x) for item in band.body for x in defined_by(item)], band.stack)
        context, items = self.context, [total.item for total in band.totals]
        code, values = self._kernel([*inputs(band.body), *items, *(level.guard for level in band.loops)], band.body)
        tiling = Tiling(context, band, code, values)
        names = " by ".join(level.name for level in reversed(ordered(band)))
        self.features += [f"{len(band.loops)}-D grid of {names}", *["shared-memory tiles"] * bool(tiling.loads)]
        if tiling.loads:
            return tiling.launches()
        shares = [context.launcher.scratch("shares", item.type, volume(context, band)) for item in items]
        launches, joined = plain_grid(context, band, code, values, shares), []
        for array, total in zip(shares, band.totals, strict=True):
            self.features.append(f"{total.reduction.name} by CUB")
            call, joined_to = self._reduced(array, volume(context, band), total)
            launches.append(call)
            joined.append((total.carry.variable, total.finished(joined_to)))
        return launches + self.assignments(joined)

    def _reduced(self, array: Expr, count: Expr, total: Total) -> tuple[Stmt, Expr]:
        def item(iteration: Expr) -> list[Expr]:
            return [get(array, iteration, total.item.type)]

        call, records = folding(self.context.launcher, count, item, total.reduction.combine, [total.nothing])
        joined = temporary("total", total.item.type)
        self._joined[joined] = records.at(ZERO)[0]
        return call, joined

    def _host_loop(self, loop: HostLoop) -> list[Stmt]:
        context, level = self.context, loop.level
        self.features.append(f"{level.name} on the host")
        before = self.assignments((carry.variable, carry.initial) for carry in level.carried)
        counter = context.known[level.counter] = temporary(level.name, I64)
        body = self.parts(loop.parts) + self.assignments((carry.variable, carry.value) for carry in level.carried)
        del context.known[level.counter]
        goes_on = compare("lt", counter, context.on_host(level.end))
        running = While(goes_on, (*body, Assign(counter, add(counter, number(level.step)))))
        block = Assign(counter, context.on_host(level.start)), running
        return [*before, *(block if level.guard is TRUE else [If(context.on_host(level.guard), block)])]
