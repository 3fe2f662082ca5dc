import numpy as np

from earmark.graphs.layers import Affine
from earmark.models.parakeet.graphs import living_units


def test_a_unit_goes_only_if_it_rests_far_below_zero_and_its_output_has_decayed():
    generator = np.random.default_rng(0)
    up, down = generator.normal(size=(2, 64, 16))
    bias = np.zeros(64)
    bias[:2] = -100
    down[[0, 2]] *= 0.1
    down[1] *= 10
    layers = Affine(up, bias), Affine(down.T, np.zeros(16))
    assert np.flatnonzero(~living_units(np.ones(16), np.zeros(16), *layers)).tolist() == [0]
