"""The solvers as a PyTorch user writes them. A solve that fails gives NaN.

ODEs go to torchdiffeq. PyTorch has no library for adaptive quadrature or for roots, so those are written out.
"""

import math

from adbench.backends.python.expressions import Expr, call
from adbench.backends.python.writer import Writer
from adbench.errors import UnsupportedError
from adbench.program.facts import Trait
from adbench.program.graph import Node
from adbench.program.holders import named
from adbench.program.primitives import PRIMITIVES, has

NAMES = ("torchdiffeq", "brentq", "NODES", "KRONROD", "GAUSS")

HELPERS = {
    "solve_ode": """
import torchdiffeq


def solve_ode(slope, start, times, rtol, atol, max_step=math.inf):
    options = {"max_step": max_step, "max_num_steps": 2**15}
    new = torch.cat([torch.tensor([True]), times.diff() != 0])  # torchdiffeq takes no time twice
    try:
        path = torchdiffeq.odeint(
            slope, start, times[new], rtol=rtol, atol=atol, method="dopri5", options=options
        )
    except AssertionError:  # how torchdiffeq says that it failed
        return math.nan * slope(times[0], start).expand(len(times), -1)
    return path[new.cumsum(0) - 1]
""",
    "integrate": """
# The Kronrod rule of 15 points on [-1, 1], and the Gauss rule of 7 among them.
NODES, KRONROD, GAUSS = (
    torch.tensor([*half, middle, *(side * each for each in reversed(half))], dtype=torch.float64)
    for half, middle, side in (
        ([0.9914553711208126, 0.9491079123427585, 0.8648644233597691, 0.7415311855993945,
          0.5860872354676911, 0.4058451513773972, 0.20778495500789848], 0.0, -1),
        ([0.022935322010529224, 0.06309209262997856, 0.10479001032225019, 0.14065325971552592,
          0.1690047266392679, 0.19035057806478542, 0.20443294007529889], 0.20948214108472782, 1),
        ([0.0, 0.1294849661688697, 0.0, 0.27970539148927664, 0.0, 0.3818300505051189, 0.0],
         0.4179591836734694, 1),
    )
)


def integrate(integrand, low, high, rtol, atol, batched):
    width = high - low

    def panel(start, share):
        points = low + width * (start + share * (NODES + 1) / 2)
        values = torch.vmap(integrand)(points) if batched else torch.stack([integrand(t) for t in points])
        values = values * (width * share / 2)
        return ((KRONROD - GAUSS) @ values.detach()).abs().max().item(), start, share, KRONROD @ values

    panels = [panel(0.0, 1.0)]
    while True:
        total = torch.stack([each[3] for each in panels]).sum(0)
        excess = sum(each[0] for each in panels) / max(atol, rtol * total.detach().abs().max().item(), 1e-300)
        panels.sort(key=lambda each: each[0])
        _, start, share, _ = panels.pop()
        # Next to a singularity the numbers run out, and what is left is accepted if it is small.
        if not excess > 1 or len(panels) > 300 or share < 1e-13 * abs(start + (low / width).item()):
            return total if excess <= 30 else math.nan * total
        panels += [panel(start, share / 2), panel(start + share / 2, share / 2)]
""",
    "implicit": """
def implicit(residual, root):
    # Each Newton step from the root, with its Jacobian held fixed, makes one more derivative right.
    slope = torch.autograd.functional.jacobian(residual, root).detach()
    inverse = torch.linalg.inv_ex(slope).inverse if root.ndim else 1 / slope
    for _ in range(2):
        root = root - (inverse @ residual(root) if root.ndim else inverse * residual(root))
    return root
""",
    "root_between": """
from scipy.optimize import brentq


def root_between(residual, low, high, rtol, atol):
    def plain(z):
        return residual(torch.tensor(z, dtype=torch.float64)).item()

    try:
        with torch.no_grad():
            root = brentq(plain, low.item(), high.item(), xtol=atol, rtol=rtol, maxiter=300)
    except ValueError:  # the residual does not change its sign, or is NaN
        return math.nan * residual(low)
    return implicit(residual, torch.tensor(root, dtype=torch.float64))
""",
    "root_near": """
def root_near(residual, guess, rtol, atol):
    z = guess.detach()
    with torch.no_grad():
        value = residual(z)
        for _ in range(100):
            slope = torch.autograd.functional.jacobian(residual, z).reshape(z.numel(), -1)
            step = -torch.linalg.solve_ex(slope, value.reshape(-1)).result.reshape(z.shape)
            if (found := step.abs().max() <= atol + rtol * z.abs().max()) or not step.isfinite().all():
                break
            for halvings in range(30):
                share = 0.5**halvings
                moved = residual(z + share * step)
                if moved.square().sum() <= (1 - 0.2 * share) * value.square().sum():
                    break
            z, value = z + share * step, moved
    return implicit(residual, (z + step).detach()) if found else math.nan * residual(z)
""",
}


def write(out: Writer, node: Node, function: str, inputs: list[Expr]) -> Expr:
    params, atol = node.params, node.params["atol"]
    atol = call("torch.tensor", list(atol), dtype="torch.float64") if isinstance(atol, tuple) else atol
    options = {"rtol": params["rtol"], "atol": atol}
    if node.op == "ode":
        if params["stiff"]:
            raise UnsupportedError(
                f"The {named(node)} is stiff, and torchdiffeq has no adaptive implicit method."
            )
        helper, sentence = (
            "solve_ode",
            "ODEs are solved by torchdiffeq's dopri5, and differentiated through its steps.",
        )
        options |= {"max_step": params["max_step"]} if math.isfinite(params["max_step"]) else {}
    elif node.op == "quad":
        helper, sentence = (
            "integrate",
            "Integrals are taken by adbench's adaptive Gauss-Kronrod rule in PyTorch.",
        )
        options["batched"] = all(map(_can_batch, node.blocks[0].nodes))
    else:
        helper, method = (
            ("root_between", "SciPy's brentq") if len(inputs) == 2 else ("root_near", "damped Newton")
        )
        sentence = f"Roots are found by {method}, and differentiated implicitly."
        out.definitions["implicit"] = HELPERS["implicit"]
    out.definitions[helper], out.methods[sentence] = HELPERS[helper], None
    return call(helper, function, *inputs, **options)


def _can_batch(node: Node) -> bool:
    """Whether `torch.vmap` is sure to take it. Python's control flow and writes in place are barred."""
    if node.blocks or node.op not in PRIMITIVES:
        return False
    fixed = node.op == "index" and all(each.constant is not None for each in node.inputs[1:])
    return fixed or node.op in ("where", "cast") or not has(node, Trait.BY_INDEX)
