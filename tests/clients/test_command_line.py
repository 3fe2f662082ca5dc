import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from earmark import EarmarkError
from earmark.cli import app
from tests.clients.clips import KEY, TERM, damaged, jargon, plain, wav
from tests.support.speech import pcm, spaced

SENTENCE = "We moved the dashboards to Grafana.\n"
COMMAND = [sys.executable, "-m", "earmark"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EARMARK_API_KEY", KEY)
    Path("call.wav").write_bytes(wav())
    Path("thanks.wav").write_bytes(wav(plain()))


@pytest.fixture(params=["here", "server"])
def where(request, keyed, parakeet, monkeypatch):
    if request.param == "server":
        return ["--url", keyed.url]
    # The model that is already loaded, behind a borrower, which the command may close.
    loaded = parakeet.with_options(beam_size=1)
    monkeypatch.setattr("earmark.cli.recognition.load", lambda *_, **__: loaded)
    return []


def run(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def test_many_files_in_every_format_despite_a_bad_one(where):
    Path("bad.wav").write_text("not audio")
    Path("terms.csv").write_text(f"term\n{TERM}\n")
    result = run(
        *("transcribe", "bad.wav", "gone.wav", "call.wav", "thanks.wav", *where),
        *("--keyterms-file", "terms.csv", "-f", "text,json", "-f", "srt,vtt", "-o", "out"),
    )
    assert (result.exit_code, result.stdout) == (1, "")
    assert [line.split(": ")[1] for line in result.stderr.splitlines()] == ["bad.wav", "gone.wav"]
    assert len(list(Path("out").iterdir())) == 8
    assert Path("out/call.txt").read_text() == SENTENCE
    assert all(TERM in path.read_text() for path in Path("out").glob("call.*"))


def test_printed_results_name_their_files(keyed):
    arguments = ("transcribe", "call.wav", "thanks.wav", "--url", keyed.url, "--vocabulary", "ops")
    assert run(*arguments).stdout == f"call.wav: {SENTENCE}thanks.wav: Thank you for calling.\n"
    lines = run(*arguments, "-f", "json").stdout.splitlines()
    assert [json.loads(line)["file"] for line in lines] == ["call.wav", "thanks.wav"]


def test_damage_and_skipped_terms_are_told(where):
    Path("cut.flac").write_bytes(damaged())
    result = run("transcribe", "cut.flac", *where, "--keyterms", "<s>", "--skip-invalid-keyterms")
    assert result.exit_code == 1
    assert result.stdout.startswith("Thank you")
    assert "damaged" in result.stderr
    assert "skipped '<s>'" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["call.mp3", "-o", "out"], "both be written"),
        (["thanks.wav", "-f", "srt"], "--output-dir"),
        (["-f", "docx"], "No format"),
        (["--context-file", "call.txt", "-o", "."], "overwrite"),
        (["--url", "localhost:8000"], "http://"),
    ],
)
def test_mistakes_are_refused_before_any_work(arguments, cause):
    Path("call.txt").write_text("The agenda.")
    with pytest.raises(EarmarkError, match=cause):
        run("transcribe", "call.wav", *arguments)


def test_a_file_is_streamed(where):
    assert run("stream", "call.wav", "--fast", "--keyterms", TERM, *where).stdout == SENTENCE
    lines = run("stream", "thanks.wav", "--fast", "-f", "ndjson", *where).stdout.splitlines()
    types = [json.loads(line)["type"] for line in lines]
    assert [each for each in types if each not in ("ready", "partial")] == [
        *("speech_started", "final", "done")
    ]


def test_standard_input_is_live_and_ctrl_c_keeps_the_last_words(keyed):
    command = [*COMMAND, "stream", "--url", keyed.url, "--keyterms", TERM, "-f", "ndjson"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(pcm(spaced(jargon())) + pcm(plain()))
        process.stdin.flush()
        finals = []
        for event in map(json.loads, process.stdout):
            if event["type"] == "speech_started" and event["id"] == 1:
                os.kill(process.pid, signal.SIGINT)
            finals += [event["text"]] if event["type"] == "final" else []
    assert process.returncode == 0
    assert finals[0] == SENTENCE.strip()
    assert finals[1].startswith("Thank")


def test_a_wav_file_is_not_mistaken_for_raw_samples(keyed):
    done = subprocess.run(
        [*COMMAND, "stream", "--url", keyed.url], input=wav(), capture_output=True
    )
    assert done.returncode == 1
    assert b"must be raw samples" in done.stderr
