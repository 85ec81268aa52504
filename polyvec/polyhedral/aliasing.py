"""Which accesses can never meet, whatever the run-time values are."""

from polyvec.ir.access import Access
from polyvec.ir.expr import Expr
from polyvec.ir.loop import Region


def never_overlap(x: Access, y: Access, region: Region) -> bool:
    """For two accesses of which at least one writes."""
    a, b = x.base, y.base
    if any("checked" in one.address.data and other.regular for one, other in ((x, y), (y, x))):
        return True
    if a is b:
        return False
    if _unreachable(a) or _unreachable(b) or (_is_object(a) and _is_object(b)):
        return a.op != b.op or a.data.name != b.data.name
    for one, other in ((a, b), (b, a)):
        if one in region.restricted and (other in region.parameters or other.op == "object"):
            return True
    # Types are the last resort, for when no range can be checked: much real code breaks that rule.
    typed = region.semantics.strict_aliasing and (x.extent is None or y.extent is None)
    return typed and min(x.type.size, y.type.size) > 1 and _family(x) != _family(y)


def _is_object(base: Expr) -> bool:
    return base.op == "object" and not base.data.aliased


def _unreachable(base: Expr) -> bool:
    """No store through another name can reach this object."""
    return base.op == "object" and (base.data.constant or not base.data.escapes)


def _family(access: Access) -> tuple[str, int]:
    return "int" if access.type.is_integer else access.type.kind, access.type.size
