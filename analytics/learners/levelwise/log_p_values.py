"""Log p-values for kernels, which cannot call SciPy. On large tables the p-values underflow to 0, and would tie."""

from math import erfc, exp, lgamma, log, log1p, sqrt

from ...jit.decorators import jit_inner

MAX_TERMS = 100_000
TOLERANCE = 1e-14


@jit_inner
def compute_chi_square_log_p(statistic: float, dof: float) -> float:
    """Return the log upper-tail probability of a chi-square `statistic` with `dof` degrees of freedom.

    Uses the series or the continued fraction of the incomplete gamma function (DLMF 8.7.1 and 8.9.2).
    """
    if statistic <= 0 or dof <= 0:
        return 0.0
    a, x = dof / 2, statistic / 2
    if dof == 1 and x < 600:
        return log(erfc(sqrt(x)))
    log_prefactor = a * log(x) - x - lgamma(a)
    if x < a + 1:
        term = total = 1 / a
        for n in range(1, MAX_TERMS):
            term *= x / (a + n)
            total += term
            if term < total * TOLERANCE:
                break
        return log1p(-total * exp(log_prefactor))
    fraction = forward = x + 1 - a
    backward = 0.0
    for n in range(1, MAX_TERMS):
        numerator, denominator = n * (a - n), x + 2 * n + 1 - a
        forward, backward = denominator + numerator / forward, 1 / (denominator + numerator * backward)
        fraction *= forward * backward
        if abs(forward * backward - 1) < TOLERANCE:
            break
    return log_prefactor - log(fraction)


@jit_inner
def compute_f_log_p(statistic: float, df_between: float, df_within: float) -> float:
    """Return the log upper-tail probability of an F `statistic` with `df_between` and `df_within`.

    Uses the continued fraction of the incomplete beta function (DLMF 8.17.22).
    """
    if statistic <= 0 or df_between <= 0 or df_within <= 0:
        return 0.0
    a, b = df_within / 2, df_between / 2
    x, complement = (
        df_within / (df_within + df_between * statistic),
        df_between * statistic / (df_within + df_between * statistic),
    )
    is_reflected = x > (a + 1) / (a + b + 2)
    if is_reflected:
        a, b, x, complement = b, a, complement, x
    fraction = forward = 1.0
    backward = 0.0
    for n in range(1, MAX_TERMS):
        m = n // 2
        numerator = (-(a + m) * (a + b + m) if n % 2 else m * (b - m)) * x / ((a + n - 1) * (a + n))
        forward, backward = 1 + numerator / forward, 1 / (1 + numerator * backward)
        fraction *= forward * backward
        if n % 2 and abs(forward * backward - 1) < TOLERANCE:
            break
    log_tail = a * log(x) + b * log(complement) + lgamma(a + b) - lgamma(a) - lgamma(b) - log(a * fraction)
    return log1p(-exp(log_tail)) if is_reflected else log_tail
