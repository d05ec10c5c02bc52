import numpy as np
import pytest
from scipy.special import eval_hermite

from signals.slasso.basis import MAIN_EFFECTS, TENSOR_FACTORS
from signals.slasso.dictionary import HermiteDictionary
from tests.signals.planted import ranks
from tests.signals.slasso.panels import NAMES

NODES, WEIGHTS = (part / 2 for part in np.polynomial.legendre.leggauss(60))
X = 12**0.5 * NODES
HERMITE = np.array([eval_hermite(j, X) * np.exp(-(X**2) / 2) for j in range(5)])


@pytest.mark.parametrize("basis", [MAIN_EFFECTS, TENSOR_FACTORS])
def test_functions_are_orthonormal_and_free_of_a_constant(basis):
    values = np.vstack([np.ones_like(NODES), basis(NODES)])
    assert (values * WEIGHTS) @ values.T == pytest.approx(np.eye(len(values)), abs=1e-5)


@pytest.mark.parametrize("k", range(1, 6))
def test_the_first_k_span_the_first_k_hermite_functions(k):
    assert MAIN_EFFECTS(NODES)[0] == pytest.approx(X, abs=1e-6)
    for functions in (MAIN_EFFECTS(NODES)[: k + 1], TENSOR_FACTORS(NODES)[:k]):
        span = np.vstack([np.ones_like(X), functions]).T
        assert span @ np.linalg.lstsq(span, HERMITE[:k].T)[0] == pytest.approx(HERMITE[:k].T, abs=1e-8)


def test_the_dictionary_is_well_conditioned():
    z = ranks(np.random.default_rng(0), 5000, len(NAMES), missing=0.1)
    assert np.linalg.cond(np.cov(HermiteDictionary(NAMES, 5).expand(z, z[:, 0], np.isnan(z)))) < 1e3


@pytest.mark.parametrize("k", range(1, 5))
def test_a_smaller_basis_is_a_leading_run(k):
    z = ranks(np.random.default_rng(0), 50, len(NAMES))
    small, large = HermiteDictionary(NAMES, k), HermiteDictionary(NAMES, 5)
    assert np.array_equal(
        small.expand(z, z[:, 0], np.isnan(z)), large.expand(z, z[:, 0], np.isnan(z))[: small.width]
    )
    assert sorted(np.concatenate([block.terms for block in large.blocks(k)])) == list(range(small.width))


@pytest.mark.parametrize(("partner", "paired"), [("size", ["a"]), ("a", ["size"]), (None, [])])
def test_the_partner_has_no_surface_with_itself(partner, paired):
    blocks = HermiteDictionary(("size", "a"), 2, partner).blocks(2)
    assert [block.characteristic for block in blocks if block.kind == "surface"] == paired
