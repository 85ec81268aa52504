"""Plans one loop for the GPU, from the same prepared loop and renamings as for the CPU."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil

from polyvec.ir.build import TRUE, add, compare, const, convert, index, mul
from polyvec.ir.expr import Expr, uses, walk
from polyvec.ir.loop import Carried, Limit, Loop, Store
from polyvec.ir.polynomial import COUNT, ITERATION
from polyvec.ir.source import Refusal
from polyvec.ir.stmt import ZERO, Assign, Block, Break, If, Stmt, operands
from polyvec.ir.types import F64, U64
from polyvec.plan.candidate import known_trips
from polyvec.plan.cuda.economy import CYCLES_PER_NS, LAUNCH_NS, Estimate, device_ns
from polyvec.plan.cuda.extents import Extents
from polyvec.plan.cuda.folds import finals, fold
from polyvec.plan.cuda.fused import FusedKernel
from polyvec.plan.cuda.host import PASSED, START, Call, Link, Offload, Wishes, through_runtime
from polyvec.plan.cuda.phases import Phases, grid_schedule
from polyvec.plan.cuda.program import Launcher, perform
from polyvec.plan.cuda.single_block import single_block
from polyvec.plan.cuda.threads import Grid
from polyvec.plan.frame import Frame
from polyvec.plan.guard import staged
from polyvec.transform.counting import UNLIMITED
from polyvec.transform.recurrences import Reduction, Scan
from polyvec.transform.renaming import Renamed


def offloaded(loop: Loop, renamed: Renamed, cycles: float, votes: Sequence[Expr], wishes: Wishes) -> Offload:
    """`cycles` is what an iteration costs on the CPU, and `votes` are the tests to put to whole warps."""
    phases = Phases(grid_schedule(loop, renamed.ranks))
    loop, launcher = phases.loop, Launcher()
    grid = Grid(phases, Frame(loop), launcher)
    extents = Extents(grid)
    estimate = Estimate(cycles / CYCLES_PER_NS, device_ns(loop.roots()), extents.moved_bytes())
    if estimate.gpu_ns >= estimate.cpu_ns and not wishes.force:
        raise Refusal("the CPU is estimated to be as fast")
    least = loop.fewest_iterations
    plain = all(isinstance(task, Expr | Store | Carried) for task in phases.tasks)
    one_block = wishes.single_block and plain
    work = [*extents.expected(), START, *extents.gathered(least)]
    results = launcher.scratch("finals", U64, const(len(phases.finals), U64)) if phases.finals else None
    if one_block:
        kernels = [single_block(grid, renamed, wishes.renaming == "chu"), *([finals(grid, results)] if results else [])]
        features = ["one block"]
    else:
        kernels, features = _on_the_grid(grid, votes, results)
    work += [*launcher.allocated(), *kernels]
    if results:
        work.append(perform("call.copy", index(PASSED, const(1, U64), 8), results, 8 * len(phases.finals)))
    cpu_ns, gpu_ns = (mul(convert(COUNT, F64), const(round(each, 4), F64)) for each in estimate[:2])
    call = Call(work, cpu_ns, add(gpu_ns, const(launcher.launches * LAUNCH_NS, F64)), COUNT, len(phases.finals))

    def stage(link: Link, name: str) -> Block:
        large = TRUE if wishes.force else link.worth_asking(compare("ge", COUNT, const(estimate.least, U64)))
        asking = replace(phases.schedule, loop=replace(loop, limits=(Limit(large, UNLIMITED), *loop.limits)))
        running = (
            *launcher.code.before,
            *call.made(link, name),
            Assign(ITERATION, call.result(0, ITERATION)),
            If(compare("eq", ITERATION, ZERO), (Break(),)),
            *(Assign(variable, call.result(at, variable)) for at, variable in enumerate(phases.finals, 1)),
        )
        widths = loop.granule, 1 << 20
        block = staged(asking, grid.frame, phases.aparts(not one_block), running, widths, least).block
        return through_runtime(launcher.cleaned(block), link, lambda s: any(map(uses(COUNT), operands(s))))

    stage(Link(""), "")  # The guard may still refuse.
    trips = known_trips(loop) or loop.likely_most
    return Offload(
        launcher,
        call.body,
        stage,
        ", ".join(features),
        "always" if wishes.force else _economy(estimate),
        [*grid.frame.pointers, *(expression for bound in loop.bounds for expression in bound[:2])],
        frozenset(access.base for access in extents.every),
        any(node.op == "call" for node in walk(loop.roots())) and not loop.region.semantics.math_errno,
        any(assumption.reads_ahead for assumption in loop.assumptions),
        bool(loop.exits),
        not wishes.force and bool(trips) and (trips or 0) * loop.granule < estimate.least,
    )


def _on_the_grid(grid: Grid, votes: Sequence[Expr], results: Expr | None) -> tuple[list[Stmt], list[str]]:
    phases, kernels, fused = grid.phases, [], []
    for phase in range(phases.count):
        for task in phases.tasks:
            if isinstance(task, Reduction | Scan) and phases.phase[task] == phase and task not in grid.folded:
                kernels.append(fold(grid, task))
        if results and phase == phases.count - 1:
            kernels.append(finals(grid, results))
        kernel = FusedKernel(grid, phase, votes)
        launches = kernel.launches()
        kernels += launches
        fused += [kernel] * bool(launches)
    features = ["one kernel" if len(fused) == 1 else f"{len(fused)} kernels in turn"] * bool(fused)
    features += ["block boundaries saved"] * any(kernel.has_halos for kernel in fused)
    features += ["earlier values recomputed"] * any(phases.shifts.values())
    features += ["warp votes"] * any(kernel.votes for kernel in fused)
    return kernels, features + [f"{recurrence.name} by CUB" for recurrence in grid.folded]


def _economy(estimate: Estimate) -> str:
    start, uses = f"from {estimate.least:,} iterations", ceil(estimate.uses_to_repay)
    if uses <= 1:
        return f"{start}, since its work repays copying {estimate.moved_bytes} bytes for each"
    return (
        f"{start}, if its arrays are on the device or stay there for up to {uses} runs, "
        f"since one run does not repay copying {estimate.moved_bytes} bytes for each"
    )
