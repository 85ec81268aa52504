"""The order in which the parts of a dependence graph can run."""

from collections.abc import Callable
from typing import Any

import networkx as nx


def ordered_components(graph: "nx.DiGraph[int]", priority: Callable[[list[int]], Any]) -> list[list[int]]:
    """The strongly connected components, each ascending. Where the edges leave a choice, the least priority is next."""
    components = nx.condensation(graph)
    members = {component: sorted(components.nodes[component]["members"]) for component in components}
    return [members[c] for c in nx.lexicographical_topological_sort(components, key=lambda c: priority(members[c]))]
