import random

import pytest

from tests.support.toys import BYTES, bias_of, brute_force_reward, toy_alphabet

# No string of these letters is an everyday word, so the rules about case stay out of the way.
TOY = toy_alphabet(["ж", "ш", " ", " ж", " ш", "жш", "шш", " жж", "ш ж"])


def walked(graph, tokens):
    walk = graph.walk()
    state, total = walk.start, 0.0
    for token in tokens:
        gain, state = walk.step(state, token)
        total += gain
    return total, walk.finish(state)


def tokens_of(text):
    return [byte + 1 for byte in text.encode()]


def found(terms, text, **options):
    graph = bias_of(terms, **options).graph
    matches = graph.find(text)
    assert sum(walked(graph, tokens_of(text))) == pytest.approx(sum(m.reward for m in matches))
    return [(match.term, text[match.start : match.end]) for match in matches]


@pytest.mark.parametrize("mode", ["fusion", "ramp"])
def test_any_path_scores_as_brute_force_does(mode):
    rng, rewarded = random.Random(1), 0

    def word():
        return "".join(rng.choices("жш", k=rng.randint(1, 3)))

    for _ in range(300):
        terms = [
            (" ".join(word() for _ in range(rng.randint(1, 3))), rng.choice([0.5, 1.0, 3.0]))
            for _ in range(rng.randint(1, 8))
        ]
        graph = bias_of([{"text": t, "weight": w} for t, w in terms], TOY, biasing=mode).graph
        for _ in range(10):
            tokens = rng.choices(range(1, len(TOY.pieces)), k=rng.randint(0, 10))
            text = b"".join(TOY.pieces[token] for token in tokens).decode()
            expected = brute_force_reward(text, terms, TOY, mode == "ramp")
            assert sum(walked(graph, tokens)) == pytest.approx(expected, abs=1e-9), (terms, text)
            assert sum(match.reward for match in graph.find(text)) == pytest.approx(expected)
            rewarded += expected > 0
    assert rewarded > 500


def test_credit_grows_with_progress_and_is_repaid():
    graph = bias_of([{"text": "qdrx", "weight": 1}]).graph  # Five tokens, with its space.
    assert walked(graph, tokens_of(" qd")) == pytest.approx((2.5, -2.5))
    assert walked(graph, tokens_of(" qdz")) == pytest.approx((0, 0))
    assert walked(graph, tokens_of(" qdrx")) == pytest.approx((5, 0))


def test_a_mismatch_keeps_the_credit_of_the_longest_live_suffix():
    graph = bias_of([{"text": "aa bb cc", "weight": 1}, {"text": "bb dd", "weight": 1}]).graph
    assert walked(graph, tokens_of("aa bb d"))[0] == pytest.approx(6 * 3 / 4)


@pytest.mark.parametrize(
    ("term", "text", "heard"),
    [
        ("Ceph", "the CEPH pool", "CEPH"),
        ("Ceph", "Ceph's pool", "Ceph"),
        ("Ceph", "cephalic", None),
        ("Ceph", "biceph", None),
        ("Don", "Don't go", None),
        ("Don", "Don's car", "Don"),
        ("No. 1", "No one came", None),
        ("A1", "a one-time fee", None),
        ("WeWork", "we work here", None),
        ("WeWork", "at We Work", "We Work"),
        ("AI", "plan A. I think", None),
        ("Fortune 500", "a Fortune five hundred firm", "Fortune five hundred"),
        ("it'", "it's", None),
        ("Don", "ask Don'", "Don"),
        ("FastConformer", "a fast conformer.", "fast conformer"),
        ("FastConformer", "a fast-conformer", "fast-conformer"),
        ("FastConformer", "too fast. Conformer", None),
        ("voice-box", "the voicebox", "voicebox"),
        ("OpenVPN", "open V P N", "open V P N"),
        ("IAM", "I am here", None),
        ("notable", "no table", None),
        ("Müller", "Muller", "Muller"),
        ("Muller", "Mu\u0308ller", "Mu\u0308ller"),
        ("José", "Jose", "Jose"),
        ("résumé", "we resume", None),
        ("brook's", "brooks", None),
        ("O'Neil", "O’Neil", "O’Neil"),
        ("GPT-3.5", "GPT 3.5", "GPT 3.5"),
        ("GPT-3.5", "GPT 35", None),
        ("GPT-3.5", "GPT three point five", "GPT three point five"),
        ("C++", "in C and", None),
        ("C++", "in C plus plus", "C plus plus"),
        ("TCP/IP", "TCP IP", "TCP IP"),
        ("Will", "I will go", None),
        ("Will", "ask Will", "Will"),
        ("IT", "It is", None),
        ("apple", "Apple pie", "Apple"),
        ("YouTube", "on Youtube", "Youtube"),
        ("北京", "我在北京工作", "北京"),
        ("Ceph", "我用Ceph存储", "Ceph"),
    ],
)
def test_what_counts_as_the_term(term, text, heard):
    assert found([term], text) == ([(term, heard)] if heard else [])


def test_an_everyday_word_of_any_of_the_models_languages_keeps_its_case():
    assert found(["UND"], "hin und her", languages=("en", "de")) == []


def test_terms_that_end_at_different_places_each_earn():
    hits = found(["New York", "New York City"], "in New York City")
    assert [term for term, _ in hits] == ["New York", "New York City"]


def test_terms_that_end_together_earn_the_largest_reward_only():
    terms = [{"text": "York", "weight": 10}, {"text": "New York", "weight": 1}]
    matches = bias_of(terms).graph.find("New York")
    assert {match.term: match.reward for match in matches} == {"York": 50, "New York": 0}


def test_an_alias_earns_by_its_own_tokens():
    [match] = bias_of([{"text": "Lyft", "weight": 2, "sounds_like": ["lift it"]}]).graph.find(
        "we lift it"
    )
    assert (match.term, match.match) == ("Lyft", "alias")
    assert match.reward == 2.0 * len(BYTES.spell(["lift it"])[0])


def test_of_two_terms_with_one_key_the_one_that_was_heard_is_written():
    assert found(["Zoller", "Zöller"], "Zoller and Zöller") == [("Zoller",) * 2, ("Zöller",) * 2]
