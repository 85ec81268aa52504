"""The two C files of a trial: the kernels, which polyvec rewrites, and their calls."""

from .kernel import Function
from .kinds import KINDS

_HEADERS = "".join(f"#include <{name}.h>\n" for name in ("math", "stddef", "stdint", "stdlib", "string"))
_KEEPS_ERRNO = "#ifdef __NO_MATH_ERRNO__\nconst int keeps_errno = 0;\n#else\nconst int keeps_errno = 1;\n#endif"


def kernels_file(kernels: list[Function]) -> str:
    kind = KINDS[kernels[0].kind]
    return "\n".join([_HEADERS + kind.header, *map(kind.definition, kernels)])


def calls_file(kernels: list[Function]) -> str:
    lines, table = [_HEADERS + '#include "driver.h"', _KEEPS_ERRNO], []
    for kernel in kernels:
        name = kernel.name
        code, rest = KINDS[kernel.kind].description(kernel)
        lines += ["", *code]
        parts = f"{name}_extents, {name}_call, {name}_buffers, {len(kernel.data)}"
        table.append(f'    {{"{name}", {kernel.seed}, {parts}, {rest}}},')
    return "\n".join([*lines, "", "const struct kernel kernels[] = {", *table, "    {0}", "};", ""])
