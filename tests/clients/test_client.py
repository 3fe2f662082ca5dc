import asyncio
import signal

import pytest

from earmark import Keyterm, Options
from earmark.client import Client, Unreachable
from earmark.errors import InvalidAudio, InvalidKeyterms, TooLarge, Unauthorized
from earmark.events import Close, Finalize, SetContext, SetKeyterms, StreamOptions
from tests.clients.clips import KEY, TERM, jargon, plain, wav
from tests.support.server import free_port, running_server
from tests.support.speech import encode, pcm, silence, spaced

QUIET = StreamOptions(partials=False)


@pytest.fixture
async def client(keyed):
    async with Client(keyed.url, KEY) as client:
        yield client


async def until(events, type):
    seen = [await anext(events)]
    while seen[-1].type != type:
        seen.append(await anext(events))
    return seen


async def test_a_file_gives_what_the_recognizer_gives(client, parakeet):
    terms, audio, seen = [Keyterm(text=TERM, weight=4.0), "Dewey, Cheatem"], wav(), []
    transcript = await client.transcribe(audio, Options(keyterms=terms), on_final=seen.append)
    local = parakeet.with_keyterms(terms).transcribe(audio)
    assert TERM in transcript.text
    assert transcript == local
    assert [final.segment() for final in seen] == list(transcript.segments)


async def test_refusals_are_raised_as_their_kind(client, keyed):
    bad = Options(keyterms=["<|endoftext|>"])
    with pytest.raises(InvalidAudio):
        await client.transcribe(b"not audio")
    with pytest.raises(InvalidKeyterms):
        await client.transcribe(wav(), bad)
    with pytest.raises(InvalidKeyterms):
        await client.stream(bad).__aenter__()
    assert (await client.preview(bad)).terms[0].refused
    async with Client(keyed.url, "wrong") as stranger:
        with pytest.raises(Unauthorized):
            await stranger.transcribe(wav())
        with pytest.raises(Unauthorized):
            await stranger.stream().__aenter__()


async def test_a_dead_replica_is_passed_over(keyed):
    dead = f"http://127.0.0.1:{free_port()}"
    async with Client([dead, keyed.url], KEY) as client:
        assert (await client.transcribe(wav(plain()))).text == "Thank you for calling."
    async with Client(dead) as client:
        with pytest.raises(Unreachable, match=dead):
            await client.transcribe(wav())


async def test_a_stream_takes_lists_too_long_for_a_query(client):
    terms = [f"Zyx{'q' * (number % 7)}ol {number}" for number in range(3_000)]
    options = Options(keyterms=terms, context="We like Grafana.", vocabulary=["ops"])
    async with client.stream(options, QUIET) as stream:
        await stream.send(SetKeyterms(keyterms=["<|endoftext|>"], ref="mine"))
        with pytest.raises(TooLarge):
            await stream.send(SetContext(context="word " * 5_000_000))
        await stream.send(Finalize())
        await stream.send(Close())
        ready, error, finalized, done = [event async for event in stream.events()]
    assert ready.keyterms.count == 3_002
    assert (error.code, error.ref) == ("invalid_keyterms", "mine")
    assert (finalized.ref, done.type) == (None, "done")


async def test_a_container_stream_and_its_failure(client):
    recorded = StreamOptions(encoding="container", partials=False)
    async with client.stream(Options(keyterms=[TERM]), recorded) as stream:
        await stream.send_audio(encode(spaced(jargon()), "ogg", "libopus", to_rate=48_000))
        assert TERM in (await until(stream.events(), "final"))[-1].text
    async with client.stream(audio=recorded) as stream:
        await stream.send_audio(b"not a container")
        with pytest.raises(InvalidAudio):
            await until(stream.events(), "done")


async def test_a_long_silence_is_not_kept_for_resending(client):
    async with client.stream(audio=QUIET) as stream:
        await stream.send_audio(pcm(silence(70)))
        await stream.send(Finalize())
        await until(stream.events(), "finalized")
        assert stream._backlog.start > 60 * 32_000


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
async def test_a_stream_resumes_on_another_replica_with_its_terms(keyed, ending):
    turn = pcm(spaced(jargon()))
    with running_server() as first:
        async with (
            Client([first.url, keyed.url], KEY) as client,
            client.stream(audio=QUIET) as live,
        ):
            events = live.events()
            await live.send_audio(turn)
            await live.send(SetKeyterms(keyterms=[TERM]))
            await live.send(SetContext(context="We run Kubernetes."))
            await live.send_audio(turn[:40_001])
            seen = await until(events, "keyterms_set") + await until(events, "speech_started")
            first.process.send_signal(ending)
            await asyncio.sleep(0.5)
            await live.send_audio(turn[40_001:] + turn)
            await live.send(SetKeyterms(keyterms=[]))
            await live.send_audio(turn)
            await live.send(Close())
            seen += [event async for event in events]
    finals = [event for event in seen if event.type == "final"]
    assert live.resumes == 1
    assert [TERM in final.text for final in finals] == [False, True, True, False]
    assert all(final.text.startswith("We moved the dashboards to") for final in finals)
    assert [(final.id, final.revision) for final in finals] == [(0, 0), (1, 2), (2, 2), (3, 3)]
    assert [event.id for event in seen if event.type == "speech_started"] == [0, 1, 2, 3]
    assert [event for event in seen if event.type == "keyterms_set"][-1].from_context
    seconds = len(turn) / 32_000
    for index, final in enumerate(finals):
        assert final.words[0].start == pytest.approx(index * seconds, abs=0.3)
    assert seen[-1].audio_end == pytest.approx(4 * seconds)
