"""The order of a live stream, through a real WebSocket."""

import asyncio
import json

import numpy as np
import pytest
import websockets

from earmark.audio import RATE
from tests.support.server import finals
from tests.support.speech import encode, pcm, say, silence, spaced

KYVERNO = "The policies now live in kyverno."
STREAM_ONLY = {"type", "revision", "audio_end", "reason"}


def swap(*terms, **more):
    return {"type": "set_keyterms", "keyterms": terms, **more}


def segments(events):
    return [{k: v for k, v in final.items() if k not in STREAM_ONLY} for final in finals(events)]


def last_words(events):
    return [final["text"].rstrip(".").split()[-1] for final in finals(events)]


@pytest.mark.parametrize("frame_bytes", [333, 200_000])
async def test_finals_equal_the_file_routes_segments(server, frame_bytes):
    audio = np.concatenate([spaced(say(KYVERNO), say("I mean it.", "john")), say("Call me back.")])
    events, code = await server.stream(audio, frame_bytes=frame_bytes, keyterms="Kyverno")
    assert segments(events) == server.transcribe(audio, keyterms="Kyverno")["segments"]
    assert [final["reason"] for final in finals(events)] == ["silence", "silence", "finalize"]
    order = [(e["type"], e.get("id")) for e in events if e["type"] != "partial"]
    pairs = [(kind, id) for id in range(3) for kind in ("speech_started", "final")]
    assert order == [("ready", None), *pairs, ("done", None)]
    assert (events[-1]["audio_end"], code) == (len(audio) / RATE, 1000)


async def test_minutes_of_speech_with_swaps_of_terms_and_passage(server):
    turn = spaced(say(KYVERNO), pause=0.7)
    others = spaced(say("The weather was fine when we walked along the river."), pause=0.7)
    steps = [
        (swap("Kyverno"), "Kyverno"),
        (swap("Civerno"), "Civerno"),
        (swap(), None),
        ({"type": "set_context", "context": "We moved it to Kyverno."}, "Kyverno"),
        (swap("Sean"), "Kyverno"),
        ({"type": "set_context", "context": ""}, None),
    ] * 5
    events, _ = await server.stream(*(x for message, _ in steps for x in (message, turn, others)))
    assert events[-1]["audio_end"] > 170
    for revision, ((_, term), final) in enumerate(zip(steps, finals(events)[::2], strict=True), 1):
        assert final["revision"] == revision
        assert [hit["term"] for hit in final["keyterm_hits"]] == ([term] if term else [])


async def test_a_swap_governs_a_segment_until_the_sample_that_ends_it(server):
    audio = spaced(say(KYVERNO))
    [final] = finals((await server.stream(audio))[0])
    # The segment keeps 256 ms of the 512 ms of silence that end it.
    decided = round(final["audio_end"] * RATE) + 4096
    for at, revision in ((len(say(KYVERNO)) - RATE // 2, 1), (decided - 1, 1), (decided, 0)):
        events, _ = await server.stream(audio[:at], swap("Kyverno", ref=7), audio[at:])
        [swapped] = finals(events)
        assert swapped["revision"] == revision
        assert swapped["text"] == (
            "The policies now live in Kyverno." if revision else final["text"]
        )
        replies = [(e["type"], e.get("ref")) for e in events if "revision" in e][1:]
        assert replies == [("final", None), ("keyterms_set", 7)][:: -1 if revision else 1]


async def test_finalize_keeps_a_swap_off_the_open_segment_and_is_always_answered(server):
    speech, finalize = say(KYVERNO), {"type": "finalize", "ref": "f"}
    script = [finalize, speech, finalize, swap("Civerno"), silence(1), speech]
    events, _ = await server.stream(*script, keyterms="Kyverno", partials="false")
    assert last_words(events) == ["Kyverno", "Civerno"]
    assert [event["type"] for event in events[1:6]] == [
        "finalized",
        "speech_started",
        "final",
        "finalized",
        "keyterms_set",
    ]
    assert events[1]["ref"] == "f"


async def test_bad_messages_lose_no_audio_and_leave_the_old_list(server):
    audio, half = say(KYVERNO), 2 * RATE
    bad = [swap("Civerno", "<unk>", ref=1), "{", {"type": "shout"}, swap("x", keyterm_bost=2)]
    events, code = await server.stream(audio[:half], *bad, audio[half:], keyterms="Kyverno")
    errors = [event for event in events if event["type"] == "error"]
    assert [error["code"] for error in errors] == ["invalid_keyterms", *["invalid_request"] * 3]
    assert (errors[0]["ref"], errors[3]["param"], code) == (1, "keyterm_bost", 1000)
    assert segments(events) == server.transcribe(audio, keyterms="Kyverno")["segments"]


async def test_at_the_pace_of_speech_partials_come_and_the_final_is_the_same(server):
    audio = spaced(say(KYVERNO))
    data, events = pcm(audio), []
    async with websockets.connect(server.ws_url(keyterms="Kyverno")) as socket:
        for at in range(0, len(data), 3200):
            await socket.send(data[at : at + 3200])
            await asyncio.sleep(0.1)
        await socket.send('{"type": "close"}')
        events = [json.loads(text) async for text in socket]
    kinds = [event["type"] for event in events]
    assert kinds[:3] == ["ready", "speech_started", "partial"]
    assert kinds[-2:] == ["final", "done"]
    assert segments(events) == server.transcribe(audio, keyterms="Kyverno")["segments"]


async def test_start_offset_moves_every_time(server):
    plain, moved = [
        finals((await server.stream(say(KYVERNO), start_offset=offset))[0])[0]
        for offset in (0, 100)
    ]
    for name in ("start", "end", "audio_end"):
        assert moved[name] == pytest.approx(plain[name] + 100)
    assert moved["words"][1]["start"] == pytest.approx(plain["words"][1]["start"] + 100)


def test_split_channels_gives_segments_in_order_of_start(server):
    long, short = say("The weather was fine when we walked along the river."), say("I mean it.")
    left = spaced(long, pause=2)
    right = np.concatenate([silence(0.8), short, silence(10)])[: len(left)]
    result = server.transcribe(encode(np.stack([right, left], axis=1)), split_channels=True)
    assert [(each["id"], each["channel"]) for each in result["segments"]] == [(0, 1), (1, 0)]
    assert result["segments"][1]["text"] == "I mean it."


@pytest.mark.parametrize(
    ("fields", "status", "code", "param"),
    [
        ({"keyterm": "Ceph"}, 422, "invalid_request", "keyterm"),
        ({"keyterm_boost": "21"}, 422, "invalid_request", "keyterm_boost"),
        ({"keyterms": "John 3:16"}, 422, "invalid_keyterms", "keyterms"),
        ({"language": "zh"}, 422, "capability_not_supported", "language"),
        ({"keyterms": "Ceph", "biasing": "prompt"}, 422, "capability_not_supported", "biasing"),
        ({"model": "whisper-tiny"}, 404, "model_not_found", "model"),
    ],
)
async def test_bad_options_are_refused_by_name_on_both_routes(server, fields, status, code, param):
    response = server.post(b"not even audio", **fields)
    [event], _ = await server.stream(**fields)
    assert response.status_code == status
    for error in (response.json()["error"], event):
        assert (error["code"], error["param"]) == (code, param)
