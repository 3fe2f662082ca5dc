import math

import pytest

from earmark.errors import InvalidKeyterms
from tests.support.toys import bias_of, toy_alphabet

LATIN = toy_alphabet(" abcdefghijklmnopqrstuvwxyz", cased=False)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("  ", "blank"),
        ("a\nb", "U+000A"),
        ("a\ud800", "Unicode"),
        ("<|endoftext|>", "control token"),
        ("x <unk>", "control token"),
        ("x" * 1025, "1,024"),
        ("x" * 300, "256"),
        ("...", "no form"),
        ({"text": "Ceph", "weight": 0}, "weight"),
        ({"text": "Ceph", "weight": 20.5}, "weight"),
        ({"text": "Ceph", "weight": math.nan}, "weight"),
        ({"text": "Ceph", "sounds_like": [""]}, "alias"),
    ],
)
def test_a_bad_term_refuses_the_list_or_is_skipped_by_name(entry, cause):
    with pytest.raises(InvalidKeyterms) as refusal:
        bias_of(["etcd", entry])
    assert cause in refusal.value.message
    bias = bias_of(["etcd", entry], skip_invalid_keyterms=True)
    [skipped] = bias.summary.skipped
    assert cause in skipped.reason
    assert bias.summary.count == 1
    assert [form.term for form in bias.graph.forms] == ["etcd"]
    assert "skipped" in bias.summary.model_dump_json()


def test_a_term_needs_one_form_that_the_model_can_spell():
    with pytest.raises(InvalidKeyterms, match="北京"):
        bias_of(["北京"], LATIN)
    bias = bias_of(["Müller", "R2-D2", {"text": "北京", "sounds_like": ["bay jing"]}], LATIN)
    assert {form.key for form in bias.graph.forms} == {"muller", "rtwodtwo", "bayjing"}


@pytest.mark.parametrize(
    ("terms", "limit"),
    [
        ([f"t{n}" for n in range(10_001)], "10,000"),
        ([f"{n:x<200}" for n in range(2000)], "262,144"),
    ],
)
def test_lists_past_a_limit_are_refused_whole(terms, limit):
    with pytest.raises(InvalidKeyterms, match=limit):
        bias_of(terms, skip_invalid_keyterms=True)


@pytest.mark.parametrize(("boost", "weight"), [(1, 3), (5, 5), (0, 3)])
def test_duplicates_keep_the_largest_weight(boost, weight):
    terms = [" Ceph ", {"text": "Ceph", "weight": 3}, {"text": "Ceph", "weight": 2}]
    bias = bias_of(terms, keyterm_boost=boost)
    assert [(form.term, form.weight) for form in bias.graph.forms] == [("Ceph", weight)]


def test_a_boost_of_zero_turns_off_terms_with_no_weight():
    assert bias_of(["Ceph"], context="about etcd", keyterm_boost=0).graph is None


def test_the_default_weight_falls_as_the_list_grows():
    boosts = [bias_of([f"t{n}" for n in range(size)]).summary.boost for size in (1, 100, 1000)]
    assert boosts == [2.26, 2.0, 1.5]


def test_the_prompt_mode_refuses_weights():
    with pytest.raises(InvalidKeyterms, match="Ceph"):
        bias_of([{"text": "Ceph", "weight": 2}], biasing="prompt")


@pytest.mark.parametrize("stranger", ["Ørsted", "北京", "a\u0301b", "ﬁn", "x\u00a0y", "😀"])
def test_a_real_tokenizer_counts_terms_as_it_spells_them(parakeet, stranger):
    alphabet, terms = parakeet.borrower.model.alphabet, ["Kubernetes", "New York", "C++", stranger]
    assert alphabet.count(terms) == list(map(len, alphabet.spell(terms)))
