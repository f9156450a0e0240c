"""Run published models under torch.compile, and time kgen beside Inductor on the CPU.

Each model must match eager PyTorch with no op left to it, and distilgpt2 must generate the same
greedy text. The weights come from Hugging Face. The exit status is 1 if a check fails.
"""

import argparse
import copy
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import torch._dynamo
import torch._inductor.config

MODELS = {
    "distilgpt2": "distilbert/distilgpt2",
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "resnet18": "hf-hub:timm/resnet18.a1_in1k",
}
BACKENDS: dict[str, dict[str, Any]] = {
    "kgen": {"backend": "kgen", "options": {"fallback": False}},
    "inductor": {},
    # Takes the weights as constants, to fold batch norms and to pack them for oneDNN and MKL.
    "frozen": {"options": {"freezing": True}},
}
BATCHES = (1, 8)
TOKENS = 128
NEW_TOKENS = 32
PROMPT = "A compiler turns a program into machine code, and a good one"
# The most that an element may differ from eager's, as a share of the largest.
TOLERANCE = 1e-4

# Let PyTorch reuse freed buffers, or it is timed on page faults.
FAIR = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 34), "MALLOC_ARENA_MAX": "1"}
# conda-forge's PyTorch keeps SLEEF apart; without it Inductor silently emits scalar code.
if (SLEEF := Path(sys.prefix, "lib/libsleef.so")).exists():
    FAIR["LD_PRELOAD"] = str(SLEEF)


def load(name: str) -> torch.nn.Module:
    if name == "resnet18":
        import timm

        return timm.create_model(MODELS[name], pretrained=True).eval()
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    kind = transformers.AutoModelForCausalLM if name == "distilgpt2" else transformers.AutoModel
    return kind.from_pretrained(MODELS[name]).eval()


def caller(name: str, model: Any, batch: int) -> Callable[[], torch.Tensor]:
    torch.manual_seed(batch)
    if name == "resnet18":
        images = torch.randn(batch, 3, 224, 224)
        return lambda: model(images)
    tokens = torch.randint(1000, 20000, (batch, TOKENS))
    if name == "distilgpt2":
        return lambda: model(tokens, use_cache=False).logits
    mask = (torch.arange(TOKENS) < TOKENS - 5 * torch.arange(batch)[:, None]).long()
    return lambda: model(tokens, attention_mask=mask).last_hidden_state


def generator(model: Any) -> Callable[[], torch.Tensor]:
    from transformers import AutoTokenizer

    prompt = AutoTokenizer.from_pretrained(MODELS["distilgpt2"])(PROMPT, return_tensors="pt")
    lengths = {"min_new_tokens": NEW_TOKENS, "max_new_tokens": NEW_TOKENS}
    return lambda: model.generate(**prompt, **lengths, do_sample=False, pad_token_id=0)


def compiled(model: Any, backend: str, dynamic: bool | None) -> Any:
    """Only `forward` is compiled, so that `generate` uses it too."""
    model = copy.deepcopy(model)
    settings = {"fullgraph": True, "dynamic": dynamic, **BACKENDS[backend]}
    model.forward = torch.compile(model.forward, **settings)
    if backend == "frozen":  # Dynamo reads the global setting, and not the option.
        model.forward = torch._inductor.config.patch(freezing=True)(model.forward)
    return model


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def first_call(name: str, backend: str) -> dict[str, float]:
    """A trivial function goes first, to part a back end's start from its work on the model."""
    model = compiled(load(name), backend, dynamic=False)
    start = seconds(
        lambda: torch.compile(lambda x: x.sin() + 1, **BACKENDS[backend])(torch.ones(64))
    )
    return {"start": start, "model": seconds(caller(name, model, BATCHES[0]))}


def race(calls: dict[str, Callable[[], torch.Tensor]], budget: float) -> dict[str, float]:
    """Checks the calls against eager's, and gives their median milliseconds. They take turns, and
    the first call of a turn is not counted."""
    expected = calls["eager"]()
    bound = TOLERANCE * float(expected.abs().max()) if expected.is_floating_point() else 0
    errors = {}
    for backend, call in calls.items():
        actual = call()
        torch.testing.assert_close(actual, expected, rtol=0, atol=bound, check_stride=True)
        errors[backend] = float((actual - expected).abs().max() / expected.abs().max())
    times: dict[str, list[float]] = {backend: [] for backend in calls}
    deadline = time.perf_counter() + budget
    while not times["eager"] or time.perf_counter() < deadline:
        for backend, call in calls.items():
            times[backend] += [seconds(call) for _ in range(4)][1:]
    return {"error": errors["kgen"]} | {b: statistics.median(t) * 1e3 for b, t in times.items()}


def steady_state(name: str, backends: list[str], budget: float) -> dict[str, dict[str, float]]:
    if "inductor" in backends or "frozen" in backends:
        from torch._inductor.cpu_vec_isa import pick_vec_isa

        assert pick_vec_isa(), "Inductor found no vector instructions: not a fair peer"
    torch._dynamo.config.recompile_limit = 32
    eager = load(name)
    rows = {}
    for batch in BATCHES:
        torch.compiler.reset()
        models = {"eager": eager} | {b: compiled(eager, b, dynamic=False) for b in backends}
        calls = {backend: caller(name, model, batch) for backend, model in models.items()}
        rows[f"batch {batch}"] = race(calls, budget)
    if name == "distilgpt2":
        torch.compiler.reset()
        models = {"eager": eager} | {b: compiled(eager, b, dynamic=None) for b in backends}
        rows[f"{NEW_TOKENS} tokens"] = race({b: generator(m) for b, m in models.items()}, budget)
    return rows


def in_child(caches: Path, *arguments: str) -> Any:
    """Inductor keeps its precompiled headers under TMPDIR, whatever else it is told."""
    caches.mkdir(parents=True, exist_ok=True)
    places = {"TMPDIR": caches, "TORCHINDUCTOR_CACHE_DIR": caches / "inductor"}
    places["KGEN_CACHE_DIR"] = caches / "kgen"
    environment = os.environ | FAIR | {name: str(path) for name, path in places.items()}
    command = [sys.executable, __file__, "--child", *arguments]
    child = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=False)
    if child.returncode:
        sys.exit(f"{arguments[0]} failed")
    return json.loads(child.stdout.splitlines()[-1])


def print_row(*cells: object) -> None:
    texts = [f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells]
    print(f"| {' | '.join(texts)} |", flush=True)


def print_first_calls(names: list[str], folder: Path) -> None:
    print("\nSeconds to the first result, in a new process with empty caches. In brackets, without")
    print("what any first compile costs.\n")
    print_row("Model", "kgen", "Inductor", "Ratio")
    print_row(*["---"] * 4)
    for name in names:
        cells = [
            in_child(folder / f"{name}-{b}", name, f"--first={b}") for b in ("kgen", "inductor")
        ]
        ours, theirs = ((cell["start"] + cell["model"], cell["model"]) for cell in cells)
        ratio = (ours[0] / theirs[0], ours[1] / theirs[1])
        print_row(name, *("{:.2f} ({:.2f})".format(*pair) for pair in (ours, theirs, ratio)))


def print_steady_state(options: argparse.Namespace, folder: Path) -> None:
    columns = ["kgen", *options.peers, "eager"]
    print(
        f"\nMilliseconds a call, on {torch.get_num_threads()} threads. The error is kgen's largest"
    )
    print("difference from eager, as a share of the largest result.\n")
    print_row("Model", "Input", *columns, "Error")
    print_row(*["---"] * (len(columns) + 3))
    for name in options.names:
        caches = options.caches or folder / f"{name}-inductor"
        rows = in_child(caches, name, f"--seconds={options.seconds}", "--peers", *options.peers)
        for case, row in rows.items():
            print_row(name, case, *(row[column] for column in columns), f"{row['error']:.1e}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="MODEL", help=f"of {', '.join(MODELS)}")
    parser.add_argument("--only", choices=["cold", "steady"])
    peers = [backend for backend in BACKENDS if backend != "kgen"]
    parser.add_argument("--peers", nargs="*", choices=peers, default=peers, help="in steady state")
    parser.add_argument("--seconds", type=float, default=5, help="of timing for each input")
    parser.add_argument("--caches", type=Path, help="a folder that keeps steady state's compiles")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--first", help=argparse.SUPPRESS)
    options = parser.parse_args()
    options.names = options.names or list(MODELS)
    if unknown := set(options.names) - set(MODELS):
        parser.error(f"no model is called {min(unknown)}")
    if options.child:
        name = options.names[0]
        with torch.no_grad():
            if options.first:
                print(json.dumps(first_call(name, options.first)))
            else:
                print(json.dumps(steady_state(name, [*options.peers, "kgen"], options.seconds)))
        return
    with tempfile.TemporaryDirectory() as folder:
        if options.only != "steady":
            print_first_calls(options.names, Path(folder))
        if options.only != "cold":
            print_steady_state(options, Path(folder))


if __name__ == "__main__":
    main()
