import pytest

from earmark.biasing.spelling import respell
from tests.support.toys import bias_of, toy_alphabet


@pytest.mark.parametrize(
    ("terms", "heard", "written"),
    [
        (["FastConformer"], "A fast conformer's size.", "A FastConformer's size."),
        ([{"text": "/", "sounds_like": ["slash"]}], "a slash b", "a / b"),
        (["etcd"], "Etcd failed.", "etcd failed."),
        (["Zyx Qor", "zyx qor Plus"], "the ZYX QOR PLUS", "the zyx qor Plus"),
        (["Acme Inc."], "from acme inc. today", "from Acme Inc. today"),
        ([{"text": "etcd", "sounds_like": ["et see dee"]}], "Et see dee is up", "etcd is up"),
    ],
)
def test_hits_take_the_users_spelling(terms, heard, written):
    text, spans = respell(heard, bias_of(terms).graph.find(heard))
    assert text == written
    assert len(spans) == len(text)
    assert spans == sorted(spans)
    assert (spans[0][0], spans[-1][1]) == (0, len(heard))


def test_a_model_with_no_case_leaves_everyday_words_alone():
    alphabet = toy_alphabet(" abcdefghijklmnopqrstuvwxyz", cased=False)
    graph, heard = bias_of(["Will", "Ceph"], alphabet).graph, "ceph will do"
    assert respell(heard, graph.find(heard), graph.everyday)[0] == "Ceph will do"
