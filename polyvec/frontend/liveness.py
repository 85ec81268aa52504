"""Which variables are assigned anew before anything outside a nest reads them."""

from collections import defaultdict
from collections.abc import Container

from pycparser import c_ast

from polyvec.frontend.syntax import descendants


class Liveness:
    """For the body of one function."""

    def __init__(self, body: c_ast.Compound) -> None:
        self._body = body
        self._parents = {child: node for node in descendants(body) for child in node}
        # The nodes that hold a mention of each name, a declaration of it, and a case of a switch.
        self._mentioning: dict[str, set[c_ast.Node]] = defaultdict(set)
        self._declaring: dict[str, set[c_ast.Node]] = defaultdict(set)
        self._entered: set[c_ast.Node] = set()
        for node in self._parents:
            if isinstance(node, c_ast.ID | c_ast.Decl):
                self._mark(node, (self._mentioning if isinstance(node, c_ast.ID) else self._declaring)[node.name])
            elif isinstance(node, c_ast.Case | c_ast.Default):
                self._mark(node, self._entered)
        self._has_labels = any(isinstance(node, c_ast.Label) for node in self._parents)
        self._beside: dict[tuple[str, c_ast.Node], bool] = {}

    def _mark(self, node: c_ast.Node | None, marked: set[c_ast.Node]) -> None:
        """The node, and those around it."""
        while node and node not in marked:
            marked.add(node)
            node = self._parents.get(node)

    def is_set_before_each_use(self, name: str, nest: c_ast.Node) -> bool:
        """Whether each mention outside the nest follows a plain assignment, with no way through the nest between."""
        around: set[c_ast.Node] = set()
        self._mark(nest, around)
        return not self._has_labels and not self._is_exposed(name, self._body, nest, around)

    def _sets(self, name: str, node: c_ast.Node | None) -> bool:
        """Surely, and without reading it."""
        mentioning = self._mentioning[name]
        match node:
            case c_ast.For():
                return self._sets(name, node.init)
            case c_ast.Assignment(op="=", lvalue=c_ast.ID(name=target)) if target == name:
                return node.rvalue not in mentioning
            case c_ast.Assignment(op="="):
                return node.lvalue not in mentioning and self._sets(name, node.rvalue)
            case c_ast.ExprList():
                return self._sets(name, next(filter(mentioning.__contains__, node.exprs), None))
        return False

    def _is_exposed(self, name: str, node: c_ast.Node, nest: c_ast.Node, around: Container[c_ast.Node]) -> bool:
        if node is nest:
            return getattr(node, "init", None) in self._mentioning[name] and not self._sets(name, node)
        if node in around:
            return self._holds_exposed(name, node, nest, around)
        if node not in self._mentioning[name]:
            return False
        if (name, node) not in self._beside:  # It is the same for each nest that is not in it.
            reads = isinstance(node, c_ast.ID) or self._holds_exposed(name, node, nest, around)
            self._beside[name, node] = reads and not self._sets(name, node)
        return self._beside[name, node]

    def _holds_exposed(self, name: str, node: c_ast.Node, nest: c_ast.Node, around: Container[c_ast.Node]) -> bool:
        is_set, in_sequence = False, isinstance(node, c_ast.Compound)
        for item in node:
            # A jump past the assignment ends what is known, and another variable of this name tells nothing.
            passable = item in around or item in self._entered
            is_set &= not passable
            if not is_set:
                if self._is_exposed(name, item, nest, around):
                    return True
                is_set = in_sequence and not passable and item not in self._declaring[name] and self._sets(name, item)
        return False
