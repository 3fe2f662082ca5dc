import openai
import pytest

from tests.clients.clips import KEY, TERM, damaged, jargon, plain, wav


@pytest.fixture
def client(keyed):
    with openai.OpenAI(base_url=f"{keyed.url}/v1", api_key=KEY, max_retries=0) as client:
        yield client


@pytest.fixture
def create(client):
    def create(audio=None, model="gpt-transcribe", **fields):
        file = ("call.wav", audio or wav())
        return client.audio.transcriptions.create(file=file, model=model, **fields)

    return create


def test_a_keyword_changes_the_transcript(create):
    assert TERM not in create().text
    # Literal: as plain text, the second would be refused as ambiguous.
    assert create(keywords=[TERM, "John 3:16"]).text == "We moved the dashboards to Grafana."


@pytest.mark.parametrize(
    "fields",
    [
        {"prompt": "Today we talk about Grafana.", "temperature": 0.2, "languages": ["en"]},
        {"model": "ops"},
        {"model": "whisper-1:ops", "chunking_strategy": "auto"},
        {"extra_body": {"vocabulary": "ops"}},
    ],
)
def test_the_other_ways_to_give_a_term(create, fields):
    assert TERM in create(**fields).text


@pytest.mark.parametrize(
    ("format", "start"), [("text", "We moved"), ("srt", "1\n00:00:00,"), ("vtt", "WEBVTT\n")]
)
def test_text_and_subtitles(create, format, start):
    text = create(keywords=[TERM], response_format=format)
    assert text.startswith(start)
    assert TERM in text


def test_verbose_json_has_every_field_of_the_sdk(create):
    result = create(
        keywords=[TERM], response_format="verbose_json", timestamp_granularities=["word", "segment"]
    )
    type(result).model_validate(result.to_dict())
    (segment,) = result.segments
    assert [word.word for word in result.words] == segment.text.split()
    assert segment.start <= result.words[0].start < result.words[-1].end <= segment.end
    assert segment.avg_logprob * len(segment.tokens) == pytest.approx(segment.acoustic_score)
    assert segment.completion_reward == segment.keyterm_hits[0]["reward"]
    assert segment.no_speech_prob == 0


def test_deltas_add_up_to_the_text(create):
    *deltas, done = create(wav(plain(), jargon()), keywords=[TERM], stream=True)
    assert [event.type for event in deltas] == ["transcript.text.delta"] * 2
    assert done.type == "transcript.text.done"
    assert "".join(event.delta for event in deltas) == done.text
    assert done.text == "Thank you for calling. We moved the dashboards to Grafana."


@pytest.mark.parametrize("stream", [False, True])
def test_a_damaged_file_is_not_passed_off_as_whole(create, stream):
    with pytest.raises(openai.APIError, match="damaged"):
        list(create(damaged(), stream=stream))


@pytest.mark.parametrize(
    ("fields", "status", "param"),
    [
        ({"audio": b"not audio"}, 400, "file"),
        ({"audio": b"not audio", "stream": True}, 400, "file"),
        ({"model": "whisper-9"}, 404, "model"),
        ({"model": "whisper-1:missing"}, 422, "vocabulary"),
        ({"response_format": "diarized_json"}, 422, "response_format"),
        ({"response_format": "srt", "stream": True}, 422, "stream"),
        ({"include": ["logprobs"]}, 422, "include"),
        ({"known_speaker_names": ["agent"]}, 422, "known_speaker_names"),
        ({"language": "zu"}, 422, "language"),
        ({"keywords": ["<|endoftext|>"]}, 422, "keyterms"),
        ({"extra_body": {"keyword": TERM}}, 422, "keyword"),
    ],
)
def test_refusals_name_their_cause(create, fields, status, param):
    with pytest.raises(openai.APIStatusError) as refusal:
        create(**fields)
    error = refusal.value
    assert (error.status_code, error.param, error.type) == (status, param, "invalid_request_error")


def test_models_are_listed_to_the_holder_of_a_key(client):
    assert [model.id for model in client.models.list()] == ["parakeet-tdt-0.6b-v3"]
    with pytest.raises(openai.AuthenticationError):
        client.with_options(api_key="wrong").audio.transcriptions.create(file=b"", model="ops")
