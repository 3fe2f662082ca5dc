"""Folders of the user's own ONNX graphs. These hear a token in each 0.1 s of the audio's level."""

import json

import numpy as np
import pytest

import earmark
from earmark.errors import CapabilityNotSupported, InvalidKeyterms, ModelLoadError
from earmark.graphs.builder import write_graph
from earmark.pipeline.segmenter import Cut
from tests.models.checkpoints import CASES

TOKENS = ["<blk>", "▁S", "▁C", "EPH", "▁UP"]
STEP = 1_600
# Each row is what one level sounds like. "▁S" is nearly "▁C".
LOGITS = 12 * np.eye(5, dtype=np.float32)
LOGITS[1, 2] = 11
SEPH_UP = [1, 3, 0, 4]


def write_folder(folder, kind, **manifest):
    with write_graph(folder / "encoder.onnx", "fp32") as g:
        levels = g.ReduceMax(g.Reshape(g.input("wave", [1, "n"]), [1, -1, STEP]), [2], keepdims=0)
        g.output("out", g.Gather(LOGITS, g.Cast(g.Round(g.Mul(levels, 8.0)), to=7)))
    if kind != "ctc":
        with write_graph(folder / "predictor.onnx", "fp32") as g:
            # After a token, this frame has nothing more to say.
            spent = np.diag([0, -30, -30, -30, -30]).astype(np.float32)
            spent[1, 2] = spent[2, 1] = -30
            spent[1:, 0] = 6
            g.output("out", g.Gather(spent, g.input("last", ["b"], np.int64)))
            g.output("next", g.input("state", ["b", 2, 3]))
        with write_graph(folder / "joint.onnx", "fp32") as g:
            logits = g.Add(g.input("f", ["b", 5]), g.input("p", ["b", 5]))
            if kind == "tdt":
                logits = g.Pad(g.Pad(logits, [0, 1], 0.0, [1]), [0, 1], 9.0, [1])
            g.output("out", logits)
    given = {"type": kind, "blank": 0, "frame_seconds": 0.1, "tokens": TOKENS}
    given |= {"durations": [0, 1]} if kind == "tdt" else {}
    (folder / "earmark.json").write_text(json.dumps(given | manifest))
    return folder


def spell(terms):
    return [
        {"Ceph": [2, 3], "Blank": [2, 0], "Beyond": [5], "Below": [-1]}.get(t, []) for t in terms
    ]


def hear(recognizer):
    borrower, audio = recognizer.borrower, np.repeat(SEPH_UP, STEP).astype(np.float32) / 8
    cut = Cut(0, audio, speech=(), reason="silence")
    return borrower.recognize(cut, borrower.utterance(cut), 0)


@pytest.fixture(params=["ctc", "rnnt", "tdt"])
def folder(request, tmp_path):
    return write_folder(tmp_path, request.param)


def test_a_callback_spells_the_terms(folder):
    with earmark.load(folder, encode_terms=spell) as recognizer:
        assert hear(recognizer).text == "seph up"
        segment = hear(recognizer.with_keyterms(["Ceph"], keyterm_boost=1.5))
        assert (segment.text, segment.completion_reward) == ("Ceph up", 3.0)
        assert [word.start for word in segment.words] == pytest.approx([0.0, 0.3])


def test_with_no_way_to_spell_it_transcribes_and_refuses_terms(folder):
    with earmark.load(folder) as recognizer:
        assert not recognizer.card.capabilities.keyterms
        assert hear(recognizer.with_keyterms([])).text == "seph up"
        with pytest.raises(CapabilityNotSupported, match="no tokenizer"):
            recognizer.with_keyterms(["Ceph"])


@pytest.mark.parametrize("term", ["Blank", "Beyond", "Below", "Nothing"])
def test_blank_and_out_of_range_ids_are_refused(term, tmp_path):
    with earmark.load(write_folder(tmp_path, "ctc"), encode_terms=spell) as recognizer:
        with pytest.raises(InvalidKeyterms, match=term):
            recognizer.with_keyterms(["Ceph", term])
        assert recognizer.with_keyterms(["Ceph"]).keyterms.count == 1


def test_a_tokenizer_in_capitals_spells_terms_of_any_case(tmp_path):
    tokenizer = CASES["moonshine"].files["tokenizer.json"] | {"added_tokens": []}
    model = {"type": "Unigram", "unk_id": 0, "vocab": [[token, -1.0] for token in TOKENS]}
    (tmp_path / "tokenizer.json").write_text(json.dumps(tokenizer | {"model": model}))
    with earmark.load(write_folder(tmp_path, "tdt", tokens=[])) as recognizer:
        assert hear(recognizer.with_keyterms(["Ceph"])).text == "Ceph up"
        with pytest.raises(InvalidKeyterms, match="Istio"):
            recognizer.with_keyterms(["Istio"])


def test_a_vocab_file_spells_terms_by_character(tmp_path):
    (tmp_path / "vocab.json").write_text(json.dumps({"<pad>": 0, "K": 1, "Q": 2, "X": 3, "|": 4}))
    with earmark.load(write_folder(tmp_path, "ctc", tokens=[])) as recognizer:
        assert hear(recognizer.with_keyterms(["Qx"])).text == "Qx"


@pytest.mark.parametrize(
    ("kind", "manifest", "message"),
    [
        ("ctc", {"type": "attention"}, "type"),
        ("ctc", {"blnak": 0}, "blnak"),
        ("ctc", {"blank": 5}, "blank is 5"),
        ("ctc", {"tokens": TOKENS[:4]}, "score 5 tokens"),
        ("ctc", {"type": "rnnt"}, "lacks predictor.onnx"),
        ("rnnt", {"type": "tdt"}, "needs durations"),
    ],
)
def test_a_wrong_manifest_is_named_at_start(kind, manifest, message, tmp_path):
    with pytest.raises(ModelLoadError, match=message):
        earmark.load(write_folder(tmp_path, kind, **manifest))


def test_a_graph_that_breaks_the_contract_is_refused_at_start(tmp_path):
    write_folder(tmp_path, "ctc")
    with write_graph(tmp_path / "encoder.onnx", "fp32") as g:
        g.output("out", g.input("mel", [1, 80, "frames"]))
    with pytest.raises(ModelLoadError, match="mel"):
        earmark.load(tmp_path)
