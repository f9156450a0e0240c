"""The back end's pipeline.

    Dynamo → AOTAutograd → steps (split.py) → kgen graphs (lower.py) → one function (wrapper.py)

Every tensor that passes between steps has the strides that tracing found for it.
"""

import contextlib
import functools
import itertools
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch.fx import GraphModule, Node

from kgen.torch import devices, ops
from kgen.torch.lower import Lowered, Refusal, lower
from kgen.torch.options import Options
from kgen.torch.prepare import prepare
from kgen.torch.report import report_fallback, statistics
from kgen.torch.split import Part, Plan, split, traced
from kgen.torch.wrapper import Wrapper

_serials = itertools.count()


def _plan(module: GraphModule, name: str, options: Options) -> tuple[Plan, dict[Part, Lowered]]:
    """An op whose lowering fails goes to PyTorch, and the graph is split again."""
    refused: dict[Node, str] = {}
    while True:
        plan = split(module.graph, refused, options.eager_random)
        parts = [step for step in plan.steps if isinstance(step, Part)]
        try:
            return plan, {
                part: lower(module, plan, part, f"{name}_{i}") for i, part in enumerate(parts)
            }
        except Refusal as refusal:
            refused[refusal.node] = " ({})".format(str(refusal.__cause__).partition("\n")[0])


def _compile_graph(
    module: GraphModule, _inputs: Sequence[Any], *, name: str, options: Options
) -> Callable[[list[Any]], Any]:
    prepare(module)
    plan, lowered = _plan(module, name, options)
    for node, reason in plan.fallbacks.items():
        report_fallback(node, reason, options.fallback)
    stem = None
    if options.dump is not None:
        Path(options.dump).mkdir(parents=True, exist_ok=True)
        stem = Path(options.dump, f"{name}-{os.getpid()}-{next(_serials)}")
        for i, each in enumerate(lowered.values()):
            Path(f"{stem}-{i}.kir").write_text(str(each.graph), encoding="utf-8")

    wrapper = Wrapper(module, plan)
    for step in plan.steps:
        if isinstance(step, Part):
            program = devices.compile_for(step.device, lowered[step].graph, options)
            statistics.programs += 1
            statistics.cached += program.was_cached
            statistics.kernels += program.kernel_count
            wrapper.launch(step, lowered[step], devices.launcher(step.device, program))
        else:
            wrapper.run(step)
    statistics.graphs += 1
    source = wrapper.source()
    if stem:
        Path(f"{stem}.py").write_text(source, encoding="utf-8")
    return wrapper.load(source, f"{stem}.py" if stem else f"<kgen {name}>")


def _partition(joint: GraphModule, *args: Any, **kwargs: Any) -> tuple[GraphModule, GraphModule]:
    """Chooses what forward saves for backward."""

    def is_lowered(node: Node) -> bool:
        return ops.supports(node) and devices.is_supported(traced(node)[0].device)

    ops.unsave_attention_totals(joint.graph, is_lowered)
    joint.recompile()
    return min_cut_rematerialization_partition(joint, *args, **kwargs)


def _unfused_recurrences(module: GraphModule) -> contextlib.AbstractContextManager[Any]:
    """While oneDNN is enabled, PyTorch traces an LSTM's layer as one op of that library."""
    if not module.graph.find_nodes(op="call_function", target=torch.lstm):
        return contextlib.nullcontext()
    return torch.backends.mkldnn.flags(False, None, None, None)


def backend(
    module: GraphModule,
    inputs: Sequence[Any],
    *,
    options: Mapping[str, object] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """What `torch.compile` calls with each graph. docs/pytorch.md lists the options."""
    if mode is not None:
        warnings.warn(f"kgen ignores mode={mode!r}, which is Inductor's", stacklevel=1)
    compiler = functools.partial(_compile_graph, options=Options.parse(options or {}))
    compile_graphs = aot_autograd(
        inference_compiler=functools.partial(compiler, name="inference"),
        fw_compiler=functools.partial(compiler, name="forward"),
        bw_compiler=functools.partial(compiler, name="backward"),
        partition_fn=_partition,
        decompositions=ops.decompositions(),
        keep_inference_input_mutations=True,
    )
    with _unfused_recurrences(module):
        return compile_graphs(module, inputs)


backend.reset = statistics.reset  # type: ignore[attr-defined]
