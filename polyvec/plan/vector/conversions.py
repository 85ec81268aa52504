"""Conversions between lane types, which regroup the lanes into more or fewer registers."""

from polyvec.ir.build import bitcast, const, convert
from polyvec.ir.expr import Expr
from polyvec.ir.types import F32, F64, I32, I64, U32, U64, Type
from polyvec.plan.vector.registers import Registers, Wide, lane_type


def converted(r: Registers, value: Wide, to: Type) -> Wide:
    source = U64 if value.type.kind == "pointer" else value.type
    if "float" in (source.kind, to.kind):
        return _floating(r, value, to) if source != to else value
    if to.size == source.size:
        return value._replace(type=to)
    return _extended(r, value, to) if to.size > source.size else _truncated(r, value, to)


def signed_view(part: Expr, type: Type) -> Expr:
    return bitcast(part, type.times(part.type.lanes) if type.kind != "pointer" else part.type)


def _pieces(r: Registers, value: Wide, to: Type, exact: bool = False) -> list[Expr]:
    """For each register of the wider type, a register that starts with its lanes."""
    lanes, sources = r.lanes(to), r.sources(value)
    physical = lanes if exact else r.register(value.type, lanes).lanes
    reload = None if exact else value.reload
    return [
        (reload and reload(at, lanes)) or r.gathered(sources[at : at + lanes], physical)
        for at in range(0, r.width, lanes)
    ]


def _extended(r: Registers, value: Wide, to: Type) -> Wide:
    source = value.type
    if found := r.find(f"to_{to.signed}", source, r.register(to).bytes):
        return Wide(to, tuple(r.call(found, r.register(to), piece) for piece in _pieces(r, value, to)))
    double, lanes = source._replace(size=2 * source.size), r.lanes(source._replace(size=2 * source.size))
    parts = []
    for part in value.parts:
        zero = r.splat_register(const(0, source), part.type)
        high = (
            r.op("lt", *(signed_view(x, source) for x in (part, zero)), type=part.type)
            if source.kind == "int"
            else zero
        )
        for first in range(0, r.lanes(source), lanes):
            half = part.type.lanes // 2
            zipped = [first + lane + side * part.type.lanes for lane in range(half) for side in (0, 1)]
            parts.append(bitcast(r.shuffle(part, high, zipped), r.register(double)))
    return converted(r, Wide(double, tuple(parts)), to)


def _truncated(r: Registers, value: Wide, to: Type) -> Wide:
    # Compilers find poor shuffles for this where lanes have to cross 128-bit blocks, or with no byte shuffle.
    awkward = value.parts[0].type.bytes > 16 or r.machine.name == "sse2"
    if value.type.size <= 4 and awkward and (to.size == 1 or not r.machine.has_mask_registers):
        low_bits = r.each(
            value.type.signed, lambda x, y: r.op("and", x, y), value, r.splat(const(to.unsigned.maximum, value.type))
        )
        if packed := saturated(r, low_bits, to.unsigned):
            return packed._replace(type=to)
    half = Type("uint", value.type.size // 2)
    split = [bitcast(part, half.times(2 * part.type.lanes)) for part in value.parts]
    wanted = [(part, 2 * lane) for part in split for lane in range(r.lanes(value.type))]
    return converted(r, r.arranged(half, wanted), to)


def saturated(r: Registers, value: Wide, to: Type) -> Wide | None:
    """Narrows signed lanes to the nearest value that fits, if there is an instruction for it."""
    steps = [r.find(f"pack_{to.kind}", value.type._replace(size=2 * to.size), value.parts[0].type.bytes)]
    steps[:0] = [r.find("pack_int", value.type)] * (value.type.size == 4 * to.size)
    ratio, size, parts = value.type.size // to.size, value.parts[0].type.bytes, []
    words = Type("uint", 16 // ratio).times(size * ratio // 16)
    for at in range(0, len(value.parts), ratio):
        group = list(value.parts[at : at + ratio])
        for found in steps:
            if found is None:
                return None
            group = [r.call(found, words, *(group[first : first + 2] * 2)[:2]) for first in range(0, len(group), 2)]
        # The instructions pack each 128 bits by itself.
        order = [block * ratio + part for part in range(ratio) for block in range(size // 16)]
        wanted = tuple(order[: r.register(to).bytes // words.size])
        ordered = (
            group[0] if size == 16 else r.code.value(Expr("shuffle", words.times(len(wanted)), (group[0],) * 2, wanted))
        )
        parts.append(bitcast(ordered, r.register(to)))
    return Wide(to, tuple(parts))


def _floating(r: Registers, value: Wide, to: Type) -> Wide:
    source = value.type
    if source.is_integer and source.size < 4:
        return _floating(r, converted(r, value, I32), to)
    if to.is_integer and to.size < 4:
        return converted(r, _floating(r, value, I32), to)
    if source.size == to.size:
        return r.each(
            to, lambda part: r.op("convert", signed_view(part, source), type=to.times(part.type.lanes)), value
        )
    if source == U32:  # To double, exactly, by way of int.
        shifted = r.each(I32, lambda x, y: r.op("xor", x, y), value, r.splat(const(1 << 31, U32)))
        return r.each(F64, lambda x, y: r.op("add", x, y), _floating(r, shifted, F64), r.splat(const(1 << 31, F64)))
    if source == F32 and to != F64:
        return _floating(r, _floating(r, value, F64), to)
    if source.is_integer and to == F32:  # Going by way of double would round twice.
        return r.build([r.code.value(convert(r.extract(*lane, source), to)) for lane in r.sources(value)])
    found = r.find(f"to_{to}", source, r.register(F64).bytes)
    if to.is_integer and not found:
        return converted(r, _floating(r, value, I64), to)
    if source.is_integer and not found:
        return _floating(r, converted(r, value, I64), to)
    if to == F64:
        pieces = _pieces(r, value, to, exact=not found)
        return Wide(
            to,
            tuple(
                r.call(found, r.register(to), p) if found else r.op("convert", p, type=r.register(to)) for p in pieces
            ),
        )
    lanes = r.lanes(source)
    halves = [
        r.call(found, r.register(to, lanes), p) if found else r.op("convert", p, type=lane_type(to).times(lanes))
        for p in value.parts
    ]
    return r.arranged(to, [(half, lane) for half in halves for lane in range(lanes)])
