import pytest

import earmark
from earmark.errors import EarmarkError, InvalidKeyterms
from earmark.pipeline.scheduler import Scheduler
from tests.support.speech import say


def test_the_public_names():
    assert all(hasattr(earmark, name) for name in earmark.__all__)
    assert {"load", "Recognizer", "Keyterm", "Transcript"} <= set(earmark.__all__)


def test_a_borrower_shares_the_model_and_copies_its_list(parakeet):
    terms = ["Kyverno", {"text": "Ceph", "sounds_like": ["seff"]}]
    biased = parakeet.with_keyterms(terms)
    terms.clear()
    assert biased.borrower.model is parakeet.borrower.model
    assert (biased.keyterms.count, parakeet.keyterms.count) == (2, 0)
    assert "Kyverno" in biased.transcribe(say("The policies now live in kyverno.")).text


def test_a_borrowers_list_is_replaced_and_an_empty_one_gives_the_owner(parakeet):
    biased = parakeet.with_keyterms(["Ceph", "etcd"])
    assert [term.text for term in biased.with_keyterms(["Kyverno"]).preview().terms] == ["Kyverno"]
    assert biased.keyterms.count == 2
    assert biased.with_keyterms([]) is parakeet
    assert parakeet.with_keyterms(["Ceph"], keyterm_boost=3).with_keyterms([]) is parakeet


def test_one_string_is_not_taken_for_a_list_of_letters(parakeet):
    with pytest.raises(InvalidKeyterms):
        parakeet.with_keyterms("Ceph")


def test_a_borrower_closes_only_itself_and_the_owner_closes_all(parakeet):
    owner = earmark.Recognizer(parakeet.borrower.model, parakeet.card, Scheduler(1), True)
    first, second = owner.with_keyterms(["Ceph"]), owner.with_keyterms(["etcd"])
    first.close()
    assert second.transcribe(say("I mean it.")).text == owner.transcribe(say("I mean it.")).text
    owner.close()
    for closed in (first, second, owner):
        with pytest.raises(EarmarkError, match="closed"):
            closed.transcribe(say("I mean it."))


def test_a_language_hint_that_has_no_effect_is_not_echoed(parakeet):
    transcript = parakeet.with_options(language="en-US").transcribe(say("I mean it."))
    assert (transcript.language, transcript.language_applied) == (None, False)


def test_an_unbiased_result_that_stands_in_for_the_biased_one_earns_nothing(parakeet, monkeypatch):
    model = parakeet.borrower.model

    def deaf_with_terms(encoded, query, real=model.decode):
        return real(encoded[:0] if query.graph else encoded, query)

    monkeypatch.setattr(model, "decode", deaf_with_terms)
    result = parakeet.with_keyterms(["New York", "York"]).transcribe(say("We flew to New York."))
    assert (result.text, result.completion_reward) == ("We flew to New York.", 0)
