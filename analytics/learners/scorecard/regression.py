"""Ridge regression on indicator columns, with logistic or squared loss and optional signs."""

from collections.abc import Sequence
from math import log
from typing import NamedTuple

import numpy as np
from scipy.optimize import lsq_linear

from ...core.arrays import Codes, Floats
from .kernels import HESSIAN, RESIDUAL, STATISTIC_COUNT, WEIGHT, add_to_rows, sum_products, toggle_column

MAX_NEWTON_STEPS = 50
MAX_STEP_HALVINGS = 30
MAX_LOG_ODDS = 30
INTERCEPT_RIDGE = 1e-6  # keeps the intercept finite if one class has no weight
COLUMN_BLOCK = 32  # `sum_products` reads this many columns at a time


class Column(NamedTuple):
    rows: Codes  # those in which it is 1
    sign: int  # 1 or -1 if its coefficient must have that sign or be 0; otherwise 0


class Objective(NamedTuple):
    """The loss of a score per row."""

    targets: Floats  # rates in [0, 1], or standardized values
    weights: Floats
    is_numeric: bool  # half the squared error; otherwise log loss

    def estimate_intercept(self) -> float:
        mean = float(np.average(self.targets, weights=self.weights))
        return mean if self.is_numeric else log((mean + 1e-9) / (1 - mean + 1e-9))

    def evaluate(self, scores: Floats) -> tuple[float, Floats]:
        """Return the total loss of `scores`, and their predictions."""
        if self.is_numeric:
            return float((self.weights * (scores - self.targets) ** 2).sum()) / 2, scores
        scores = scores.clip(-MAX_LOG_ODDS, MAX_LOG_ODDS)
        odds = np.exp(scores)
        total = 1 + odds
        return float((self.weights * (np.log(total) - self.targets * scores)).sum()), odds / total


def compute_scores(columns: Sequence[Column], coefficients: Floats, row_count: int) -> Floats:
    """Return each row's sum. `coefficients` holds the intercept, then one for each of `columns`."""
    scores = np.full(row_count, coefficients[0])
    for column, coefficient in zip(columns, coefficients[1:].tolist(), strict=True):
        add_to_rows(scores, column.rows, coefficient)
    return scores


def minimize_quadratic(hessian: Floats, linear: Floats, signs: Floats) -> Floats:
    """Return the x that minimizes x'·hessian·x / 2 − linear'·x, subject to x · signs ≥ 0."""
    solution = np.linalg.solve(hessian, linear)
    if (solution * signs >= 0).all():
        return solution
    factor = np.linalg.cholesky(hessian)
    bounds = np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)
    return lsq_linear(factor.T, np.linalg.solve(factor, linear), bounds, method="bvls").x.clip(*bounds)


class RidgeRegression:
    """A fit whose columns can be added and removed. A column is given as its rows; column 0 is the intercept.

    Attributes:
        coefficients: One per column.
        statistics: Each row's residual, Hessian, weight and count at `coefficients`.
        hessian: Of the penalized loss at `coefficients`.
    """

    def __init__(self, objective: Objective, ridge: float, columns: Sequence[Column], coefficients: Floats) -> None:
        """`coefficients` are the starting values: the intercept, then one for each of `columns`."""
        self.objective, self.ridge = objective, ridge
        row_count = len(objective.targets)
        self.columns = [Column(np.arange(row_count, dtype=np.int32), 0), *columns]
        self.statistics = np.ones((row_count, STATISTIC_COUNT))
        self.statistics[:, WEIGHT] = objective.weights
        self._slots = list(range(len(self.columns)))  # each column's index in `_design`
        self._design = np.zeros((row_count, -(-len(self.columns) // COLUMN_BLOCK) * COLUMN_BLOCK // 8), np.uint8)
        for slot, column in enumerate(self.columns):
            toggle_column(self._design, column.rows, slot)
        self._move_to(coefficients, *self._evaluate(coefficients))

    @property
    def _penalties(self) -> Floats:
        return np.append(INTERCEPT_RIDGE, np.full(len(self.columns) - 1, self.ridge))

    def measure_columns(self, column_rows: Sequence[Codes], statistics: Floats) -> tuple[Floats, Floats]:
        """Return the residual sum of each of `column_rows`, and [those, columns]: their Hessian with each column."""
        products = np.empty((len(column_rows), 8 * self._design.shape[1]))
        sums = [sum_products(self._design, rows, statistics, products[index]) for index, rows in enumerate(column_rows)]
        return np.array(sums), products[:, self._slots]

    def _evaluate(self, coefficients: Floats) -> tuple[float, Floats]:
        """Return the penalized loss and the predictions at `coefficients`."""
        loss, predictions = self.objective.evaluate(
            compute_scores(self.columns[1:], coefficients, len(self.statistics))
        )
        return loss + float(self._penalties @ coefficients**2) / 2, predictions

    def _move_to(self, coefficients: Floats, loss: float, predictions: Floats) -> None:
        targets, weights, is_numeric = self.objective
        self.coefficients, self.loss = coefficients, loss
        self.statistics[:, RESIDUAL] = weights * (targets - predictions)
        self.statistics[:, HESSIAN] = weights if is_numeric else weights * predictions * (1 - predictions)
        residuals, products = self.measure_columns([column.rows for column in self.columns], self.statistics)
        self._descent = residuals - self._penalties * coefficients  # the negative gradient
        self.hessian = products + np.diag(self._penalties)

    def solve_newton(self, omitted: int | None = None) -> Floats:
        """Return the coefficients that minimize the quadratic approximation, with 0 for the column `omitted`."""
        kept = np.array([index for index in range(len(self.columns)) if index != omitted])
        linear = self._descent + self.hessian @ self.coefficients
        signs, solution = np.array([column.sign for column in self.columns]), np.zeros(len(self.columns))
        solution[kept] = minimize_quadratic(self.hessian[kept][:, kept], linear[kept], signs[kept])
        return solution

    def approximate_statistics(self, coefficients: Floats) -> Floats:
        """Return `statistics` with the residuals of the quadratic approximation at `coefficients`."""
        statistics = self.statistics.copy()
        changes = compute_scores(self.columns[1:], coefficients - self.coefficients, len(statistics))
        statistics[:, RESIDUAL] -= statistics[:, HESSIAN] * changes
        return statistics

    def compute_gains(self, column_rows: Sequence[Codes], statistics: Floats, omitted: int | None) -> Floats:
        """Return twice the fall in the approximate loss from adding each of `column_rows` and refitting all columns.

        `statistics` are those at `solve_newton(omitted)`. The part of a residual that the other columns' shrinkage
        leaves is not counted, or near copies of a strong column would be added to share its penalty. An exact copy,
        or its opposite, gains 0.
        """
        residuals, products = self.measure_columns(column_rows, statistics)
        own_hessians, kept = products[:, 0], [index for index in range(len(self.columns)) if index != omitted]
        hessian, products = self.hessian[kept][:, kept], products[:, kept]
        slopes = np.linalg.solve(hessian, products.T).T
        shrinkage = slopes @ (self._penalties * self.solve_newton(omitted))[kept]
        squares = np.minimum(residuals**2, (residuals - shrinkage) ** 2)
        gains = squares / (np.maximum(own_hessians - (products * slopes).sum(axis=1), 0) + self.ridge)
        differences = (own_hessians[:, None] + (hessian.diagonal() - self.ridge) - 2 * products)[:, 1:]
        total = hessian[0, 0] - INTERCEPT_RIDGE
        return np.where((np.minimum(differences, total - differences) < 1e-10 * total).any(axis=1), 0, gains)

    def fit(self, tolerance: float) -> None:
        """Take damped Newton steps until the next would lower the loss by at most `tolerance`."""
        for _iteration in range(MAX_NEWTON_STEPS):
            solution = self.solve_newton()
            step = solution - self.coefficients
            if self._descent @ step - step @ self.hessian @ step / 2 <= tolerance:
                return
            for _halving in range(MAX_STEP_HALVINGS):
                loss, predictions = self._evaluate(solution)
                if loss < self.loss:
                    break
                solution = (solution + self.coefficients) / 2
            else:
                return
            self._move_to(solution, loss, predictions)

    def add_column(self, column: Column) -> None:
        """Append `column`, with the coefficient 0."""
        slot = min(set(range(len(self._slots) + 1)).difference(self._slots))
        if slot == 8 * self._design.shape[1]:
            self._design = np.pad(self._design, ((0, 0), (0, COLUMN_BLOCK // 8)))
        toggle_column(self._design, column.rows, slot)
        self._slots.append(slot)
        self.columns.append(column)
        residuals, products = self.measure_columns([column.rows], self.statistics)
        products[0, -1] += self.ridge
        self.hessian = np.block([[self.hessian, products[:, :-1].T], [products]])
        self.coefficients, self._descent = np.append(self.coefficients, 0.0), np.append(self._descent, residuals)

    def remove_column(self, index: int) -> None:
        """Remove the column at `index`, and let the others make up for it."""
        coefficients = np.delete(self.solve_newton(omitted=index), index)
        toggle_column(self._design, self.columns.pop(index).rows, self._slots.pop(index))
        self._move_to(coefficients, *self._evaluate(coefficients))
