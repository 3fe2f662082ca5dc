import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.biasing.plain_text import parse_keyterms
from earmark.errors import InvalidKeyterms
from earmark.options import Keyterm


@pytest.mark.parametrize(
    ("text", "entries"),
    [
        ("Kubernetes,Ceph:2.5", ["Kubernetes", Keyterm(text="Ceph", weight=2.5)]),
        ("\ufeff a b ,\r\n,c\n", ["a b", "c"]),
        ('"John 3:16", "Smith, Jones":4', ["John 3:16", Keyterm(text="Smith, Jones", weight=4.0)]),
        ('“a, b”,"6"" nail"', ["a, b", '6" nail']),
        ("std::vector,TCP/IP,C++", ["std::vector", "TCP/IP", "C++"]),
        ('["a,b", {"text": "c", "weight": 2}]', ["a,b", Keyterm(text="c", weight=2.0)]),
        ("", []),
    ],
)
def test_entries(text, entries):
    assert parse_keyterms([text]) == entries


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("John 3:16", 'Write "John 3:16" in double quotes .* or "John 3":16'),
        ("Ceph:2,5", r'Write Ceph:2\.5 for one weight, or Ceph:2,"5"'),
        ('"Ceph', "Close them"),
        ("[Ceph]", "not valid JSON"),
        ('[{"term": "Ceph"}]', "keyterms.0"),
        pytest.param("[" * 100_000, "not valid JSON", id="nested"),
        pytest.param("a," * 2_000_000, "the limit is 10,000", id="endless"),
    ],
)
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(InvalidKeyterms, match=cause):
        parse_keyterms([text])


@given(st.lists(st.text(st.characters(exclude_characters="\r\n”"), min_size=1)))
def test_quotes_keep_any_term_literal(terms):
    text = ",".join('"{}"'.format(term.replace('"', '""')) for term in terms)
    assert parse_keyterms([text]) == terms
