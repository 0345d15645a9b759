"""The paper's two bounds."""

import math

from kcagg.core.checks import is_between, is_count, require


def distortion_probability(n_points: int, n_components: int, distortion: float) -> float:
    """Proposition 1: a floor on the chance that projection keeps every distance nearly whole.

    With probability at least 1 - 2n exp(-m (δ²/2 - δ³/3) / 2), the squared distances from one
    point to n others all change by a factor within 1 ± δ. A negative floor is returned as 0.

    Parameters
    ----------
    n_points : int
        n, the number of training rows.
    n_components : int
        m, the number of columns after the projection.
    distortion : float
        δ, between 0 and 1.

    Returns
    -------
    float
        The probability.

    Examples
    --------
    >>> round(distortion_probability(240, 900, 0.25), 3)
    0.996
    """
    require(is_count(n_points), "n_points", n_points, "a positive integer")
    require(is_count(n_components), "n_components", n_components, "a positive integer")
    require(is_between(distortion, 0.0, 1.0), "distortion", distortion, "between 0 and 1")
    exponent = n_components * (distortion**2 / 2 - distortion**3 / 3) / 2
    return max(0.0, 1 - 2 * n_points * math.exp(-exponent))


def distortion_bound(n_points: int, n_components: int, risk: float) -> float:
    """Proposition 1 turned round: the least δ that it promises with probability 1 - `risk`.

    Parameters
    ----------
    n_points : int
        n, the number of training rows.
    n_components : int
        m, the number of columns after the projection.
    risk : float
        The chance that some distance may change by more.

    Returns
    -------
    float
        δ, or infinity where no δ below 1 is promised.

    Examples
    --------
    >>> round(distortion_bound(240, 900, 0.05), 3)
    0.218
    """
    require(is_between(risk, 0.0, 1.0), "risk", risk, "between 0 and 1")
    needed = 2 * math.log(2 * n_points / risk) / n_components
    if needed >= 1 / 6:
        return math.inf
    return 0.5 + math.sin(math.asin(12 * needed - 1) / 3)  # It solves δ²/2 - δ³/3 = needed.


def min_components(
    n_points: int,
    bandwidth: float,
    gap: float,
    risk: float,
    bound: float,
    alpha: float = 2.0,
    sigma: float = 2.0,
    n_machines: int = 1,
) -> int:
    """Theorem 1: the least m for which projection hardly moves a prediction.

        m ≥ C₁ log(2 / (1 - (1 - δ)^(1/n))) / (h^(2α) ε²),  C₁ = 3 (2 + α)² (2R₀)^(2 + 2α) / σ²

    Parameters
    ----------
    n_points : int
        n, the number of training rows.
    bandwidth : float
        h.
    gap : float
        ε, the most that the prediction may move.
    risk : float
        δ, the chance that it may move by more.
    bound : float
        R₀. The machines' predictions and y lie within ±R₀.
    alpha, sigma : float, default=2.0
        α and σ of the exponential kernel. The defaults make it the Gaussian.
    n_machines : int, default=1
        The proof bounds the distance between two vectors of predictions by 2R₀, but M machines
        allow 2R₀√M. Giving M restores the factor M^α that this omits, and 1 gives the theorem as
        printed.

    Returns
    -------
    int
        m, the number of columns to project to.

    Examples
    --------
    >>> min_components(240, bandwidth=1.0, gap=0.1, risk=0.05, bound=0.5)
    10973
    """
    require(is_count(n_points), "n_points", n_points, "a positive integer")
    require(is_between(risk, 0.0, 1.0), "risk", risk, "between 0 and 1")
    positive = {"bandwidth": bandwidth, "gap": gap, "bound": bound, "alpha": alpha, "sigma": sigma}
    for name, value in positive.items():
        require(is_between(value), name, value, "a positive number")
    diameter = 2 * bound * math.sqrt(n_machines)
    constant = 3 * ((2 + alpha) / sigma * (2 * bound / gap) * (diameter / bandwidth) ** alpha) ** 2
    return math.ceil(constant * math.log(2 / -math.expm1(math.log1p(-risk) / n_points)))
