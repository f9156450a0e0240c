"""Small rewrites of AOTAutograd's graph, which the later steps rely on."""

import operator
from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node

from kgen.torch.split import aten, is_view, traced

# AOTAutograd turns arithmetic on floats into these, after it has decomposed everything else.
_LATE_OPS: dict[Any, Callable[..., tuple[Any, ...]]] = {
    torch.ops.prims.convert_element_type.default: lambda x, to: (
        aten._to_copy.default,
        (x,),
        {"dtype": to},
    ),
    aten.true_divide.Tensor: lambda a, b: (aten.div.Tensor, (a, b)),
    aten.square.default: lambda x: (aten.mul.Tensor, (x, x)),
}


def _calls(graph: Graph, target: object) -> list[Node]:
    return graph.find_nodes(op="call_function", target=target)


def _respell_late_ops(graph: Graph) -> None:
    for target, respell in _LATE_OPS.items():
        for node in _calls(graph, target):
            with graph.inserting_before(node):
                plain = graph.call_function(*respell(*node.args))
            node.replace_all_uses_with(plain, propagate_meta=True)
            graph.erase_node(node)


def _detach_updates(graph: Graph) -> None:
    """No input's new value may be a view of an input that is itself overwritten."""
    updates = _calls(graph, aten.copy_.default)
    updated = {node.args[0] for node in updates}
    for node in updates:
        base = source = node.args[1]
        while isinstance(base, Node) and (is_view(base) or base.target is operator.getitem):
            base = base.args[0]
        if base in updated:
            with graph.inserting_before(updates[0] if source < updates[0] else node):
                copy = graph.call_function(aten.clone.default, (source,))
            copy.meta["val"] = traced(source).clone()
            node.update_arg(1, copy)


def prepare(module: GraphModule) -> None:
    graph = module.graph
    for node in graph.find_nodes(op="get_attr"):
        if traced(node) is None:
            node.meta["val"] = operator.attrgetter(node.target)(module)
    # Tracing has checked these, and each would keep its tensor in memory.
    for node in _calls(graph, aten._assert_tensor_metadata.default):
        graph.erase_node(node)
    _respell_late_ops(graph)
    _detach_updates(graph)
