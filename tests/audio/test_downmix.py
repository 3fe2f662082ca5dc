import numpy as np
import pytest

from earmark.audio.downmix import Downmix
from tests.support.speech import encode, say, spaced

LAYOUTS = {"same": (1, 1), "opposite": (1, -1), "left": (1, 0), "right": (0, 1)}


@pytest.mark.parametrize("gains", LAYOUTS.values(), ids=LAYOUTS)
def test_stereo_gives_the_transcript_of_mono(parakeet, gains):
    mono = spaced(say("Please close the door."))
    stereo = parakeet.transcribe(encode(mono[:, None] * gains))
    assert stereo.text == "Please close the door."
    assert stereo.segments == parakeet.transcribe(encode(mono)).segments


def test_the_mix_does_not_depend_on_how_frames_are_grouped():
    frames = np.random.default_rng(0).normal(size=(40, 512, 3)).astype(np.float32)
    frames[10:, :, 1] = -frames[10:, :, 0]
    in_parts = Downmix(3)
    parts = [in_parts.mix(part) for part in np.split(frames, [1, 7, 30])]
    np.testing.assert_array_equal(np.concatenate(parts), Downmix(3).mix(frames))
