import pytest

from earmark.models.parakeet import Parakeet
from tests.support.toys import bias_of, toy_alphabet

PASSAGES = [
    "Nobody on the team could log in on Monday because etcd failed, so Kubernetes lost sight of "
    "the Ceph storage.",
    "Am Montag konnte sich niemand im Team anmelden, weil etcd ausgefallen war und Kubernetes den "
    "Speicher von Ceph nicht mehr sah.",
    "Lundi, personne dans l'équipe n'a pu se connecter à cause d'etcd, et Kubernetes a perdu de "
    "vue le stockage Ceph.",
    "В понедельник никто не мог войти, потому что etcd отказал и Kubernetes потерял Ceph.",
]


def taken(passage, **options):
    options.setdefault("languages", Parakeet.languages)
    return list(bias_of(context=passage, **options).summary.from_context)


@pytest.mark.parametrize("passage", PASSAGES)
def test_a_passage_gives_its_jargon_and_no_everyday_word(passage):
    assert sorted(taken(passage)) == ["Ceph", "Kubernetes", "etcd"]


def test_a_language_with_no_frequencies_gives_its_names():
    passage = (
        "Esmaspäeval ei saanud keegi sisse logida, sest Kubernetes ei näinud seda ning oli maas."
    )
    assert taken(passage) == ["Kubernetes"]


def test_words_rank_by_count_then_strangeness_and_are_capped():
    passage = "We use Kubernetes and Zyxqor. The Ceph pool is Ceph's pride."
    assert taken(passage) == ["Ceph", "Zyxqor", "Kubernetes"]
    assert taken(passage, context_max_terms=2) == ["Ceph", "Zyxqor"]
    assert len(taken(passage, context_max_terms=0)) == 3


@pytest.mark.parametrize(
    ("passage", "terms"),
    [
        ("Etcd failed. Etcd is back, and etcd is fine.", ["etcd"]),
        ("Ask Dr. Zyxqor today.", ["Zyxqor"]),
        ("Present: Zyxqor\nWarfarix", ["Zyxqor", "Warfarix"]),
        pytest.param("a" + "\u0315\u0300" * 400_000, [], id="piled marks"),
        ("Warfarix is new.", ["warfarix"]),
        ("PyQtGraph is new.", ["PyQtGraph"]),
        ("We like the ZFS5 and k8s tools.", []),
        ("See https://zyxqor.example/qwrt or write to qwrtz@zyxqor.example today.", []),
        ("It wasn't theirs, and they'd know we shouldn't've.", []),
        ("We met D'Artagnan there.", ["D'Artagnan"]),
    ],
)
def test_spelling_and_what_is_left_out(passage, terms):
    assert taken(passage) == terms


def test_words_that_the_model_cannot_spell_or_that_are_named_are_left_out():
    latin = toy_alphabet(" abcdefghijklmnopqrstuvwxyz", cased=False)
    passage = "We saw that Ceph and etcd and Жмеринка were there."
    assert taken(passage, alphabet=latin, keyterms=["ETCD"]) == ["Ceph"]


def test_a_whole_book_is_ordinary_input():
    assert taken(PASSAGES[0] * 10_000 + " Then came Zyxqor.")[-1] == "Zyxqor"
