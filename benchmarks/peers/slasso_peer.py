"""Rolling S-LASSO from scikit-learn's path on a sliding Gram matrix, and adelie's group LASSO.

`python slasso_peer.py CASE.npz KNOTS`. The first characteristic is size.
"""

import json
import sys

import adelie
import numpy as np
from scipy.special import eval_hermite
from sklearn.linear_model import lars_path_gram
from timing import rolling

SIZES = (2, 3, 4, 5)
SHARES = np.logspace(0, -4, 21)[1:]


def raw_functions(z, with_line):
    x = 12**0.5 * z
    bell = np.exp(-x * x / 2)
    return np.stack([x**0, *[x][:with_line], *(eval_hermite(j, x) * bell for j in range(5))], axis=-1)


def orthonormal(with_line):
    nodes, weights = np.polynomial.legendre.leggauss(64)
    triangle = np.linalg.qr(raw_functions(nodes / 2, with_line) * np.sqrt(weights / 2)[:, None], mode="r")
    mixture = np.linalg.inv(triangle)[:, 1:]
    return lambda z: raw_functions(z, with_line) @ mixture


MAIN, FACTORS = orthonormal(True), orthonormal(False)


def design(z):
    """Six main effects for each characteristic, then 25 products with size for each but size."""
    factors = FACTORS(z)
    surfaces = factors[:, 1:, :, None] * factors[:, :1, None, :]
    terms = np.hstack([MAIN(z).reshape(len(z), -1), surfaces.reshape(len(z), -1)])
    return terms - terms.mean(axis=0)


def blocks(count, k):
    main = np.arange(6 * count).reshape(count, 6)
    surfaces = 6 * count + np.arange(25 * (count - 1)).reshape(-1, 5, 5)
    return [*main[:, :1], *main[:, 1 : 1 + k], *surfaces[:, :k, :k].reshape(count - 1, -1)]


def lowest_bic(path, gram, cross, squares, rows):
    """The best row of `path`, and its BIC."""
    used = np.flatnonzero(path.any(axis=0))
    values = path[:, used]
    error = squares + (values * (values @ gram[np.ix_(used, used)] - 2 * cross[used])).sum(axis=1)
    bic = rows * np.log(error) + np.log(rows) * np.count_nonzero(values, axis=1)
    return path[bic.argmin()], bic.min()


def two_steps(groups, gram, cross, squares, rows, knots):
    terms, first, second = np.concatenate(groups), np.zeros(len(cross)), np.zeros(len(cross))
    chosen = gram[np.ix_(terms, terms)]
    path = lars_path_gram(cross[terms], chosen, n_samples=rows, method="lasso", max_iter=knots)[2].T
    path[np.abs(path) < 1e-15] = 0
    first[terms], bic = lowest_bic(path, chosen, cross[terms], squares, rows)
    kept = [group for group in groups if first[group].any()]
    if not kept:
        return second, bic
    terms, norms = np.concatenate(kept), np.array([np.linalg.norm(first[group]) for group in kept])
    chosen = gram[np.ix_(terms, terms)]
    top = max(np.linalg.norm(cross[group]) * norm for group, norm in zip(kept, norms, strict=True))
    scale = np.sqrt(squares * rows)  # adelie's tolerance is absolute
    state = adelie.solver.gaussian_cov(
        np.asfortranarray(chosen / rows),
        cross[terms] / scale,
        groups=np.cumsum([0] + [len(group) for group in kept[:-1]]),
        penalty=norms.max() / norms,
        lmda_path=top * SHARES / scale / norms.max(),
        tol=1e-12,
        early_exit=False,
        progress_bar=False,
    )
    path = np.vstack([np.zeros(len(terms)), state.betas.toarray() * scale / rows])
    second[terms], bic = lowest_bic(path, chosen, cross[terms], squares, rows)
    return second, bic


def forecasts(z, labels, window, knots):
    count = z.shape[2]
    width = 31 * count - 25
    gram, cross, squares = np.zeros((width, width)), np.zeros(width), 0.0
    for month in range(len(labels)):
        terms, label = design(z[month]), labels[month] - labels[month].mean()
        gram += terms.T @ terms
        cross, squares = cross + label @ terms, squares + label @ label
        if month >= window:
            terms, label = design(z[month - window]), labels[month - window] - labels[month - window].mean()
            gram -= terms.T @ terms
            cross, squares = cross - label @ terms, squares - label @ label
        if month >= window - 1:
            fits = [
                two_steps(blocks(count, k), gram, cross, squares, window * len(label), knots) for k in SIZES
            ]
            yield (design(z[month + 1]) @ min(fits, key=lambda fit: fit[1])[0]).tolist()


case = np.load(sys.argv[1])
print(json.dumps(rolling(forecasts(case["z"], case["labels"], int(case["window"]), int(sys.argv[2])))))
