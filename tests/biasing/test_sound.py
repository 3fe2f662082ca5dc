import pytest

from earmark.biasing.spelling import respell
from earmark.biasing.support import unsupported
from tests.support.toys import bias_of


def written(terms, heard, confidence=0.5, **options):
    bias = bias_of(terms, **options)
    spelt = bias.graph.find(heard)
    sounded = bias.sounds.find(heard, spelt, lambda *_: confidence)
    assert all((match.match, match.reward) == ("sound", 0) for match in sounded)
    return respell(heard, spelt + sounded)[0]


@pytest.mark.parametrize(
    ("term", "heard"),
    [
        ("Zantrelix", "Xantrellicks"),
        ("rivaroxaban", "river oxaban"),
        ("Kaniko", "Carnico"),
        ("httpd", "H T T P D"),
        ("systemd", "system D"),
        ("Datadog", "data dog"),
        ({"text": "Caoimhe", "sounds_like": ["kweeva"]}, "Queaver"),
    ],
)
def test_a_term_that_sounds_right_is_respelt(term, heard):
    spelling = term if isinstance(term, str) else term["text"]
    assert (
        written([term], f"We asked about {heard}'s price.") == f"We asked about {spelling}'s price."
    )


@pytest.mark.parametrize(
    ("term", "heard", "confidence"),
    [
        ("Lyft", "Take the lift.", 0.1),
        ("Sean", "I mean it.", 0.1),
        ("Professore", "Ask Professor O today.", 0.5),
        ("archway", "Under the archways.", 0.5),
        ("abominably", "It is abominable.", 0.99),
        ("notable", "There is no table.", 0.99),
        ("Kaniko", "It uses Zantrelix.", 0.1),
    ],
)
def test_other_words_are_left_alone(term, heard, confidence):
    assert written([term], heard, confidence) == heard


def test_an_everyday_word_of_the_language_spoken_is_left_alone():
    heard = "Nous avons mis le fichier dans le dossier de la semaine."
    assert written(["Fishier", "Semane"], heard, languages=("en", "fr")) == heard


@pytest.mark.parametrize(
    ("biased", "unbiased", "invented"),
    [
        ("We use Kaniko here", "We use Carnie co here", set()),
        ("We use Kaniko Kaniko Kaniko here", "We use Carnie co here", {"Kaniko"}),
        ("We use it here Kaniko", "We use it here", {"Kaniko"}),
        ("We use Kaniko here", "We use those here", {"Kaniko"}),
    ],
)
def test_a_hit_must_sound_like_what_was_heard_with_no_list(biased, unbiased, invented):
    matches = bias_of(["Kaniko"]).graph.find(biased)
    assert unsupported(biased, matches, unbiased, lambda *_: 0.5) == invented


@pytest.mark.parametrize("others", [0, 1000])
def test_a_rare_term_in_pieces_is_joined_however_sure_the_model_is(others):
    terms = ["Datadog", *(f"zq{number}" for number in range(others))]
    assert written(terms, "We use data dog here.", confidence=0.99) == "We use Datadog here."


@pytest.mark.parametrize(
    ("unbiased", "invented"), [("我在背景工作", set()), ("我在工作", {"北京"})]
)
def test_in_a_script_without_spaces_a_hit_may_replace_but_not_add(unbiased, invented):
    matches = bias_of(["北京"]).graph.find("我在北京工作")
    assert unsupported("我在北京工作", matches, unbiased, lambda *_: 0.9) == invented
