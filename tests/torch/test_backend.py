"""The back end against eager PyTorch: layouts, aliasing, mutation, sizes and fallbacks."""

import copy
import inspect
import warnings

import kgen
import pytest
import torch
import torch.nn.functional as F
from backend_support import agree, agree_in_gradients, assert_same, compiled, fresh  # noqa: F401
from kgen.torch import FallbackWarning, ops, statistics
from torch._dynamo.exc import BackendCompilerFailed
from torch.utils.checkpoint import checkpoint

LAYOUTS = {
    "transposed": lambda: torch.randn(5, 7).t(),
    "channels last": lambda: torch.randn(2, 3, 4, 5).to(memory_format=torch.channels_last),
    "offset": lambda: torch.randn(41)[1:].view(5, 8),
    "gaps": lambda: torch.randn(6, 9, 8)[1:, ::2, 3:7].permute(2, 0, 1),
    "column": lambda: torch.randn(6, 9)[:, 4:5],
    "expanded": lambda: torch.randn(4, 1, 3).expand(4, 5, 3).transpose(0, 2),
    "overlapping": lambda: torch.randn(20).unfold(0, 6, 2),
    "empty": lambda: torch.randn(0, 4).t(),
    "scalar": lambda: torch.randn(()),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_strided_input_is_read_where_it_lies(layout, tmp_path):
    def f(x):
        return x * 2 + 1, x.sum(-1)

    x = LAYOUTS[layout]()
    assert_same(compiled(f, dump=tmp_path)(x), f(x))
    (wrapper,) = tmp_path.glob("*.py")
    assert "contiguous" not in wrapper.read_text()


@pytest.mark.parametrize("layout", ["transposed", "gaps", "expanded"])
def test_strides_may_be_symbolic(layout):
    x = LAYOUTS[layout]()
    assert_same(compiled(torch.sin, dynamic=True)(x), x.sin())


def test_results_alias_what_they_do_in_eager():
    def f(x):
        y = x.cos()
        return y, y.t(), y[1:, ::2], x[2], x, y.sum(0).expand(2, -1), y.clone(), y.split(2)[1]

    x = torch.randn(4, 6)
    y, transposed, sliced, row, same, _, clone, half = agree(f, x)
    storages = [t.untyped_storage().data_ptr() for t in (y, transposed, sliced, half, clone)]
    assert storages[:4] == [storages[0]] * 4
    assert storages[4] != storages[0]
    assert row.data_ptr() == same[2].data_ptr()


def test_a_result_may_have_gaps():
    agree(lambda x: torch.empty_strided((3, 4), (10, 2)).copy_(x.exp()), torch.randn(3, 4))


def test_inputs_are_updated_in_place(tmp_path):
    def f(cache, counts, row, at):
        cache.index_copy_(0, at, row)
        counts += 1
        return cache.sum(0)

    inputs = torch.randn(9, 4), torch.zeros(3, 2).t(), torch.randn(1, 4), torch.tensor([5])
    agree(f, *inputs, subject=compiled(f, dump=tmp_path))
    (program,) = tmp_path.glob("*.kir")
    assert program.read_text().count("replaces") == 2


def test_updates_read_the_old_values():
    def swap(a, b, square):
        old = a.clone()
        a.copy_(b)
        b.copy_(old)
        square.copy_(square.t().clone())

    agree(swap, torch.randn(5), torch.randn(5), torch.randn(40, 40))
    agree(swap, torch.randn(10)[::2], torch.randn(5), torch.randn(4, 8)[:, ::2])


def test_inputs_that_overlap_are_updated_as_in_eager():
    def f(a, b):
        a.mul_(2)
        return b + 1

    ours = torch.randn(12)
    theirs = ours.clone()
    assert_same(compiled(f)(ours[:8], ours[4:]), f(theirs[:8], theirs[4:]))
    assert_same(ours, theirs)


def test_constants_small_and_large():
    def f(x):
        small = torch.tensor([[1.5, -2.0, 3.0]], dtype=torch.bfloat16)
        return x * small + torch.tensor([[float(i * i)] for i in range(300)]), torch.tensor([1, 2])

    subject = compiled(f)
    agree(f, torch.randn(300, 3), subject=subject)[1].zero_()
    agree(f, torch.randn(300, 3), subject=subject)


def test_dynamic_sizes_compile_once():
    def f(x, w):
        rows = x.shape[0] * x.shape[1]
        y = (x.reshape(rows, -1) @ w).softmax(-1) / x.shape[1] ** 0.5
        return torch.cat([y, y[: rows // 2]]) + torch.arange(w.shape[1])

    subject = compiled(f, dynamic=True)
    for a, b in (3, 5), (7, 4), (2, 33):
        x, w = torch.randn(a, b, 6, requires_grad=True), torch.randn(6, 9, requires_grad=True)
        agree_in_gradients(f, x, w, subject=subject)
    assert (statistics.graphs, statistics.programs) == (2, 2)


def test_numbers_pass_in_and_out():
    def f(x, n, scale):
        return (
            (x + n) * scale / (x.shape[0] / 1.5),
            x.shape[0] * n + 1,
            x.shape[0] / 2,
            x.new_full((2,), n),
        )

    subject = compiled(f, dynamic=True)
    for length, n, scale in (4, 3, 0.5), (9, -7, 2.25), (5, 2**40, -3.0):
        agree(f, torch.randn(length), n, scale, subject=subject)
    assert statistics.graphs == 1


def test_a_number_from_a_tensor():
    def f(x, count):
        return x * count.sum().item() + x.max().item()

    subject = compiled(f)
    with torch._dynamo.config.patch(capture_scalar_outputs=True):
        for counts in [1, 2], [-9, 4]:
            agree(f, torch.randn(5), torch.tensor(counts), subject=subject)


@torch.library.custom_op("kgen_tests::twice", mutates_args=())
def twice(x: torch.Tensor, rows: int) -> torch.Tensor:
    """Its strides are not the ones that it promises, and its shape need not be."""
    return (2 * x[:rows]).t().contiguous().t()


twice.register_fake(lambda x, rows: torch.empty_like(x))


def test_a_missing_op_runs_between_parts_with_one_warning():
    def f(x):
        return twice(twice(x.sin(), 99).t().contiguous() + x.t(), 99).cos()

    subject = compiled(f, fallback=True)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for shape in (3, 4), (5, 2):
            x = torch.randn(shape)
            torch.testing.assert_close(subject(x), f(x))
    (warning,) = (w for w in caught if w.category is FallbackWarning)
    assert "kgen_tests.twice" in str(warning.message)
    assert f"{__file__}:{inspect.getsourcelines(f)[1] + 1}" in str(warning.message)
    assert statistics.programs == 6


@pytest.mark.filterwarnings("ignore::kgen.torch.FallbackWarning")
def test_a_result_of_the_wrong_shape_is_an_error():
    with pytest.raises(RuntimeError, match=r"twice.* \[2, 4\], but was traced as .* \[3, 4\]"):
        compiled(lambda x: twice(x, 2) + 1, fallback=True)(torch.randn(3, 4))


@pytest.mark.filterwarnings("ignore::kgen.torch.FallbackWarning")
def test_complex_numbers_and_branches_fall_back():
    def f(x):
        y = torch.fft.rfft(x * 2).abs() + 1
        return torch.cond(y.sum() > 0, torch.sin, torch.cos, (y,)) + y

    agree(f, torch.randn(3, 16), subject=compiled(f, fallback=True))
    assert {"cond", "aten._fft_r2c.default"} <= statistics.fallbacks
    assert statistics.programs >= 2


@pytest.mark.filterwarnings("ignore::kgen.torch.FallbackWarning")
def test_sizes_that_depend_on_data_are_dimensions():
    def expert(x, w, chosen):
        rows = chosen.nonzero()[:, 0]
        y = F.layer_norm(F.silu(x[rows] @ w), [6]).softmax(-1) * x[rows]
        return x.index_add(0, rows, y) + torch.cat([y, y]).sum(0)

    subject = compiled(expert, fallback=True)
    x, w = torch.randn(9, 6, requires_grad=True), torch.randn(6, 6, requires_grad=True)
    for count in 5, 0, 1:
        agree_in_gradients(
            expert, x, w, torch.arange(9) < count, subject=subject, atol=1e-4, rtol=0
        )
    assert (statistics.graphs, statistics.fallbacks) == (2, {"aten.nonzero.default"})


@torch.library.custom_op("kgen_tests::increment", mutates_args=["x"])
def increment(x: torch.Tensor) -> None:
    x += 1


def test_a_missing_op_may_mutate():
    def f(x):
        y = x * 2
        increment(x)
        increment(y)
        return x + y

    with pytest.warns(FallbackWarning, match=r"kgen_tests\.increment"):
        agree(f, torch.randn(4), subject=compiled(f, fallback=True))


def test_a_lowering_that_fails_falls_back(monkeypatch):
    def lower(context, node, *arguments, working=ops.lower):
        if node.target is torch.ops.aten.t.default:
            return context.builder.scalar(0, "f32").reshape([2])
        return working(context, node, *arguments)

    def f(x):
        return x.sin().t() + 1

    monkeypatch.setattr(ops, "lower", lower)
    with pytest.warns(FallbackWarning, match=r"aten\.t\.default.*reshape"):
        agree(f, torch.randn(2, 3), subject=compiled(f, fallback=True))


def test_falling_back_can_be_forbidden():
    with pytest.raises(BackendCompilerFailed, match=r"kgen cannot compile kgen_tests\.twice"):
        compiled(lambda x: twice(x, 9))(torch.randn(3, 4))


@pytest.mark.parametrize(
    ("options", "message"),
    [({"stritc": True}, "no option 'stritc'; it has strict"), ({"tf32": "no"}, "True or False")],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(BackendCompilerFailed, match=message):
        compiled(torch.sin, **options)(torch.ones(2))


def test_strict_rounds_after_every_op():
    def f(a, b):
        return (a * b + a) * b - a

    a, b = torch.randn(2, 500)
    assert torch.equal(compiled(f, strict=True)(a, b), f(a, b))
    assert not torch.equal(compiled(f)(a, b), f(a, b))


def test_an_index_out_of_range_is_an_error():
    subject, table = compiled(F.embedding), torch.randn(5, 3)
    agree(F.embedding, torch.tensor([4, 0]), table, subject=subject)
    with pytest.raises(IndexError, match="out of"):
        subject(torch.tensor([5, 0]), table)


def test_dropout_follows_the_seed_and_backward_sees_its_mask():
    subject = compiled(lambda x: (F.dropout(x, 0.25), F.dropout(x, 0.25)))
    x = torch.ones(20000, requires_grad=True)
    torch.manual_seed(3)
    (first, second), (later, _) = subject(x), subject(x)
    torch.manual_seed(3)
    assert torch.equal(subject(x)[0], first)
    for other in second, later:
        assert float((first != other).float().mean()) == pytest.approx(2 * 0.25 * 0.75, abs=0.02)
    assert float((first == 0).float().mean()) == pytest.approx(0.25, abs=0.02)
    assert_same(torch.autograd.grad(first.sum(), x)[0], first.detach())


@pytest.mark.filterwarnings("ignore::kgen.torch.FallbackWarning")
def test_a_checkpoint_draws_the_same_mask_again():
    def f(x):
        return checkpoint(lambda x: F.dropout(x.exp(), 0.5), x, use_reentrant=False)

    x = torch.randn(500, requires_grad=True)
    y = compiled(f, fallback=True)(x)
    assert_same(torch.autograd.grad(y.sum(), x)[0], y.detach())


def test_eager_random_draws_what_eager_draws():
    def f(x):
        return F.dropout(x.sin(), 0.5) + torch.randn_like(x)

    x, results = torch.randn(50), []
    for function in compiled(f, eager_random=True), f:
        torch.manual_seed(1)
        results.append(function(x))
    assert_same(*results)


@pytest.mark.parametrize(("dtype", "bound"), [(torch.float32, 1e-5), (torch.bfloat16, 2e-2)])
def test_attention_is_one_kernel(dtype, bound):
    def f(q, k, v):
        return F.scaled_dot_product_attention(q, k, v, is_causal=True)

    q, k, v = (torch.randn(2, 96, 3, 32, dtype=dtype).transpose(1, 2) for _ in range(3))
    agree(f, q, k, v, atol=bound, rtol=bound)
    assert statistics.kernels == 1
    compiled(f)(*(t.requires_grad_() for t in (q, k, v)))
    assert statistics.kernels == 2
    agree_in_gradients(f, q, k, v, atol=2 * bound, rtol=2 * bound)


def test_autocast():
    model = torch.nn.Sequential(torch.nn.Linear(16, 32), torch.nn.GELU(), torch.nn.LayerNorm(32))

    def f(x):
        with torch.autocast("cpu", torch.bfloat16):
            return model(x)

    agree_in_gradients(f, torch.randn(4, 16), weights=model.parameters(), atol=0.1, rtol=0.03)


def test_batch_norm_trains_its_statistics():
    eager = torch.nn.Sequential(torch.nn.Conv2d(3, 8, 3), torch.nn.BatchNorm2d(8), torch.nn.ReLU())
    ours = copy.deepcopy(eager)
    x = torch.randn(2, 3, 9, 9).to(memory_format=torch.channels_last)
    results = [compiled(ours)(x), eager(x)]
    assert_same(*results)
    for y in results:
        y.square().mean().backward()
    assert_same(ours.state_dict(), eager.state_dict())
    assert_same(*([p.grad for p in model.parameters()] for model in (ours, eager)))


def test_saved_tensors_may_come_back_with_other_strides():
    x = torch.randn(4, 6).t().requires_grad_()
    with torch.autograd.graph.saved_tensors_hooks(lambda t: t.detach().contiguous(), lambda t: t):
        agree_in_gradients(lambda x: x.sin() * x, x)


def test_an_optimizer_step():
    weights = [[torch.randn(4, 5), torch.randn(7)]]
    weights.append(copy.deepcopy(weights[0]))
    ours, theirs = (torch.optim.AdamW(group, lr=0.1) for group in weights)
    step = torch.compile(ours.step, backend="kgen", options={"fallback": False})
    for _ in range(3):
        for a, b in zip(*weights, strict=True):
            a.grad = b.grad = torch.randn_like(a)
        step()
        theirs.step()
    assert_same(*weights)
    assert statistics.programs == 1


def test_a_dump_compiles_by_itself(tmp_path):
    def f(x):
        return x.exp().sum(1)

    x = torch.randn(3, 4)
    compiled(f, dump=tmp_path)(x)
    (program,) = tmp_path.glob("inference-*.kir")
    assert_same(kgen.compile(program)(x), f(x))


def test_an_lstm_is_unrolled():
    lstm = torch.nn.LSTM(5, 6)
    with torch._dynamo.config.patch(allow_rnn=True):
        agree_in_gradients(lambda x: lstm(x)[0], torch.randn(3, 2, 5), weights=lstm.parameters())
    assert torch.backends.mkldnn.enabled
