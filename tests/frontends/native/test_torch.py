import numpy as np
import pytest
import torch
from torch import distributions as dist
from torch import linalg, nn, special
from torch.nn import functional

import adbench
from adbench.errors import UnsupportedError
from adbench.frontends.registry import translate

AT = [2, 0, 2, -1]
ROWS = torch.tensor([[2, 0], [1, 1], [0, 2]])


def matrix(x):
    return torch.outer(x[:3], x[3:]) + 2 * torch.eye(3)


def positive(x):
    return matrix(x) @ matrix(x).T


def stack(x):
    return torch.stack([positive(x), positive(x.flip(0))])


def grid(x):
    return torch.sin(x[:4, None, None] + x[None, 1:4, None] * x[4:])


def written(x):
    a = torch.zeros(3, 3, dtype=x.dtype)
    row, turned = a[1], a.T
    a[tuple(torch.tril_indices(3, 3))] = x
    a[0, 1:] += x[:2]
    a.diagonal().exp_()
    turned[2] *= 2
    b = x.clone()
    b[b > 0.5] = 0.0
    b[0] = 1.0
    return [a, row, turned, b.unsqueeze_(0)]


GROUPS = {
    "elementwise": lambda x: [
        *(f(x) for f in (torch.exp2, torch.rsqrt, torch.logit, torch.i0, special.ndtr,
          special.log_ndtr, special.entr)),
        *(f(4 * x - 2) for f in (functional.gelu, functional.elu, functional.silu,
          functional.logsigmoid, torch.trunc)),
        *(f(4 * x - 2) for f in (functional.leaky_relu, functional.hardtanh,
          functional.mish, torch.sinc, torch.frac)),
        *(f(7 * x - 3, x.flip(0)) for f in (torch.fmod, torch.remainder, torch.max, torch.xlogy)),
        torch.lerp(x, x ** 2, 0.3) + torch.addcmul(x, x, x) + 2 ** x + torch.polygamma(1, x)
          + torch.mvlgamma(x + 2, 2),
        torch.nan_to_num(x) + x.clamp(0.3, 0.6) + functional.softplus(x, 2, 1) + (x > 0.5) * x + (1 - x),
    ],
    "distributions": lambda x: [
        dist.StudentT(3 + x[0], x[1], x[2], validate_args=True).log_prob(x), dist.Beta(x, 2.0).log_prob(x),
        dist.Dirichlet(x).log_prob(x / x.sum()), dist.Categorical(logits=matrix(x)).log_prob(ROWS[:, 0]),
        dist.Bernoulli(logits=x).log_prob(x.new_ones(6)), dist.NegativeBinomial(x, x).log_prob(x.new_ones(6)),
        dist.MultivariateNormal(x[:3], stack(x)).log_prob(grid(x).mT),
        dist.Binomial(5, x).log_prob(x.new_ones(6)),
        dist.MultivariateNormal(x[:3], precision_matrix=positive(x)).log_prob(x[3:]),
        dist.Weibull(x, x).log_prob(x),
        dist.MixtureSameFamily(dist.Categorical(x[:3]), dist.Normal(x[3:], x[0])).log_prob(x),
        dist.LKJCholesky(3, 1 + x[0]).log_prob(dist.CorrCholeskyTransform()(x[:3])),
        dist.HalfCauchy(x).log_prob(x), dist.Wishart(4 + x[0], positive(x)).log_prob(stack(x)),
        dist.VonMises(x, x).log_prob(x[0]),
    ],
    "shapes": lambda x: [
        functional.pad(grid(x), (1, -1, 0, 2), value=3.0), x.roll(2), x.repeat(2, 1), x.unfold(0, 3, 2),
        *x.split(4), torch.diag(x), matrix(x).tril(), torch.einsum("ijk,ilk->lj", grid(x), grid(x)),
        torch.kron(x, x), grid(x).std(1), grid(x).mean((0, 2), keepdim=True), x.repeat_interleave(2),
        torch.block_diag(x, x), x.diff(),
    ],
    "orders": lambda x: [
        *grid(x).sort(1, True), *x.topk(2), x.median(), *grid(x).max(1), x.cummax(0)[0], x.logcumsumexp(0),
        torch.bucketize(x, torch.tensor([0.2, 0.6])), grid(x).norm(dim=1), x.norm(1),
        torch.cdist(matrix(x), positive(x)),
    ],
    "indexing": lambda x: [
        x[AT], grid(x)[:, AT], grid(x)[AT, :, [0, 1, 1, 0]], grid(x)[:, ROWS, ROWS % 2],
        x[torch.arange(6) > 2], x[x.argsort()], matrix(x).gather(1, ROWS),
        matrix(x).scatter_add(1, ROWS, positive(x)), matrix(x).index_add(1, ROWS[0], x.reshape(3, 2)),
        matrix(x).scatter(0, ROWS.T, 2.0), *written(x),
    ],
    "matrices": lambda x: [
        linalg.solve(matrix(x), x[:3]), linalg.solve(stack(x), matrix(x)), linalg.inv(stack(x)),
        matrix(x).logdet(), linalg.det(stack(x)), linalg.cholesky(stack(x), upper=True),
        linalg.eigvalsh(stack(x)), matrix(x).trace(),
        torch.cholesky_solve(matrix(x), linalg.cholesky(stack(x))), torch.cholesky_inverse(matrix(x).tril()),
        linalg.solve_triangular(matrix(x), positive(x), upper=True, left=False),
        linalg.matrix_power(matrix(x), 3),
    ],
    "layers": lambda x: [
        functional.cross_entropy(matrix(x), ROWS[:, 0]), functional.mse_loss(x, x ** 2),
        functional.huber_loss(x, -x), functional.binary_cross_entropy(x, x.flip(0)),
        functional.layer_norm(grid(x), (2,)), functional.conv1d(grid(x), stack(x)[..., :2], x[:2], padding=1),
        functional.max_pool2d(grid(x), 2, 1), functional.avg_pool1d(grid(x), 2),
        functional.normalize(matrix(x)), functional.embedding(ROWS, matrix(x)),
        functional.scaled_dot_product_attention(stack(x), stack(x), stack(x)),
        torch.autograd.grad(x.tanh().sum() ** 2, x, create_graph=True)[0],
        torch.vmap(torch.dot)(matrix(x), positive(x)),
    ],
}  # fmt: skip


@pytest.mark.parametrize(
    "group", [pytest.param(name, marks=() if name in ("indexing",) else pytest.mark.long) for name in GROUPS]
)
def test_operations_give_what_pytorch_gives(agrees, group):
    parts = GROUPS[group]
    agrees("torch", lambda x, data: torch.cat([part.reshape(-1).double() for part in parts(x)]))


def test_a_python_branch_becomes_a_branch(agrees):
    def f(x, data):
        if x[0] < 0:
            raise ValueError("negative")
        y = x.sin() if x[1] > 0.5 else x.cos()
        return y.sum() * max(x[2], x[3])

    assert sum(node.op == "cond" for node in agrees("torch", f).body.walk()) == 4


def test_a_python_loop_becomes_a_loop(agrees):
    def f(x, data):
        variance, total = x[0], 0.0
        for y in data:
            variance = x[1] + x[2] * y**2 + x[3] * variance
            total = total + variance.log()
        return total

    program = agrees("torch", f, np.random.default_rng(0).normal(size=200))
    assert "scan" in [node.op for node in program.body.nodes]
    assert len(list(program.body.walk())) < 40


def halved(x, data):
    while x.sum() > 1:
        x = x / 2
    return x


def with_fallback(x, data):
    try:
        return linalg.cholesky(positive(x))
    except RuntimeError:
        return matrix(x)


@pytest.mark.parametrize(
    ("function", "below", "words"),
    [
        (halved, 1, "Python control flow"),
        (with_fallback, 2, "A `try`"),
        (lambda x, data: x * (2 if x[0].item() > 0 else 3), 0, "`item`"),
        (lambda x, data: x[0] * len(x[x > 0]), 0, "`index`"),
        pytest.param(lambda x, data: special.zeta(2 + x, 1.0), 0, "zeta`", marks=pytest.mark.long),
        (lambda x, data: torch.ones(3) * x[0], 0, "Rounding to torch.float32"),
    ],
)
def test_a_refusal_names_the_operation_and_the_line(translated, function, below, words):
    with pytest.raises(
        UnsupportedError, match=f"test_torch.py:{function.__code__.co_firstlineno + below}: .*{words}"
    ):
        translated("torch", function)


def test_a_module_starts_from_its_own_parameters(translated):
    module = nn.Sequential(nn.Linear(2, 3), nn.Tanh(), nn.Linear(3, 2))
    data = {"X": np.arange(8.0).reshape(4, 2), "y": np.array([0, 1, 1, 0])}
    problem = adbench.LogDensity(native={"torch": (module, nn.CrossEntropyLoss())}, data=data)
    assert [name for name, _ in problem.layout.parts] == ["0.weight", "0.bias", "2.weight", "2.bias"]
    expected = functional.cross_entropy(module.double()(torch.tensor(data["X"])), torch.tensor(data["y"]))
    assert translate(problem).true_value(problem.x0) == pytest.approx(expected.item(), rel=1e-12)
