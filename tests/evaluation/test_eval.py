import json

import pytest
from typer.testing import CliRunner

from earmark.cli import app, evaluate
from earmark.errors import InvalidRequest
from earmark.evaluation.clips import Clip, read_clips
from earmark.evaluation.lists import Lists
from earmark.evaluation.scoring import Counts, Scorer
from tests.support.speech import encode, say


def test_errors_are_split_between_listed_and_other_words():
    scorer = Scorer(
        "Ask Ceph's owner about New York and etcd", ["Ceph's", "New York", "etcd", "Zod"]
    )
    assert scorer.score("Ask ceph's owner Zod about New York or it") == Counts(
        listed_words=4,
        listed_errors=2,
        other_words=4,
        other_errors=1,
        occurrences=3,
        recalled=2,
        spelt_exactly=1,
        false_alarms=1,
    )


def test_a_term_in_the_wrong_place_is_not_recalled():
    counts = Scorer("etcd is not what we run", ["etcd"]).score("it is not what we etcd")
    assert (counts.recalled, counts.false_alarms) == (0, 1)


def test_lists_are_seeded_padded_and_free_of_spoken_words():
    clip = Clip(id="a", audio="a.wav", text="we run kyverno and zod")
    pool = ["Zod", "we run", *(f"term{n}" for n in range(50))]
    padded = Lists(pool).padded(clip, 20)
    assert (padded[:2], len(set(padded))) == (["kyverno", "zod"], 20)
    assert padded == Lists(pool).padded(clip, 20) != Lists(pool, seed=1).padded(clip, 20)
    assert sorted(Lists(pool).absent(clip, 50)) == sorted(pool[2:])
    with pytest.raises(InvalidRequest, match="only 50"):
        Lists(pool).absent(clip, 51)


def test_a_librispeech_folder_and_a_bad_manifest(tmp_path):
    (chapter := tmp_path / "1" / "2").mkdir(parents=True)
    (chapter / "1-2.trans.txt").write_text("1-2-0 HELLO THERE\n")
    (chapter / "1-2-0.flac").touch()
    assert [(clip.id, clip.text) for clip in read_clips([tmp_path])] == [("1-2-0", "hello there")]
    (tmp_path / "set.jsonl").write_text('\ufeff\r\n{"audio": "a.wav"}\r\n', "utf-8")
    with pytest.raises(InvalidRequest, match="line 2: text"):
        read_clips([tmp_path / "set.jsonl"])
    (tmp_path / "set.jsonl").write_text("[\n")
    with pytest.raises(InvalidRequest, match="line 1: it must be one JSON object"):
        read_clips([tmp_path / "set.jsonl"])


def test_a_sweep_encodes_each_clip_once_and_resumes(tmp_path, parakeet, monkeypatch):
    text = "The policies now live in Kyverno."
    (tmp_path / "a.wav").write_bytes(encode(say(text.replace("Ky", "ky"))))
    (tmp_path / "set.jsonl").write_text(json.dumps({"audio": "a.wav", "text": text}))
    model, encodings = parakeet.borrower.model, []
    monkeypatch.setattr(evaluate, "load", lambda *_, **__: parakeet.with_options(beam_size=1))
    monkeypatch.setattr(
        model, "encode", lambda x, real=model.encode: encodings.append(1) or real(x)
    )
    command = ["eval", str(tmp_path / "set.jsonl"), "--out", str(tmp_path), "--boost", "0"]

    assert CliRunner().invoke(app, command, catch_exceptions=False).exit_code == 0
    report = (tmp_path / "report.json").read_text()
    runs = {run["name"]: run["measures"] for run in json.loads(report)["runs"]}
    assert runs["list as given"]["listed"] == {
        "unbiased": 100,
        "biased": 0,
        "change": -100,
        "interval": [-100, -100],
    }
    assert runs["list as given, boost 0"]["listed"]["change"] == 0
    assert runs["100 absent"]["listed"]["biased"] is None
    assert (tmp_path / "tradeoff.png").read_bytes().startswith(b"\x89PNG")

    with (tmp_path / "journal.jsonl").open("a") as journal:
        journal.write('\n["cut sho')
    CliRunner().invoke(app, command, catch_exceptions=False)
    assert (tmp_path / "report.json").read_text() == report
    assert len(encodings) == 1
