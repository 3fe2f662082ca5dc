"""Keyterm files as people and their programs save them."""

import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.biasing.files import read_keyterms_file
from earmark.errors import InvalidKeyterms
from earmark.options import Keyterm

CEPH = Keyterm(text="Ceph", weight=2.5)
ETCD = Keyterm(text="etcd", sounds_like=("et see dee", "etsy dee"))
TABLES = {
    "commas": "term,weight,sounds_like\nZoë,,\nCeph,2.5,\netcd,,et see dee|etsy dee\n",
    "no header, ragged": "Zoë\nCeph,2.5\netcd,,et see dee|etsy dee",
    "semicolons": "term;weight;sounds_like\nZoë;;\nCeph;2,5;\netcd;;et see dee, etsy dee\n",
    "semicolons, no header": "Zoë\nCeph;2,5\netcd;;et see dee|etsy dee\n",
    "tabs": "Zoë\t\t\nCeph\t2,5\t\netcd\t\tet see dee|etsy dee\n",
    "typed": "Term, Weight, Sounds like\n Zoë \nCeph, 2.5\netcd, , et see dee | etsy dee\n",
    "quoted": '"term","weight","alias"\n"Zoë"\n"Ceph","2,5"\n"etcd","","et see dee; etsy dee"\n',
    "other order": "sounds_like,term,weight\n,Zoë,\n,Ceph,2.5\net see dee|etsy dee,etcd,\n",
    "empty cells": ",,,\nterm,weight,alias,\nZoë,,,\n,,,\nCeph,2.5,,\netcd,,et see dee|etsy dee,\n",
    "notes": "term,notes,weight,alias\nZoë,boss\nCeph,disks,2.5\netcd,,,et see dee|etsy dee\n",
    "declared": "sep=;\nZoë\nCeph;2.5\netcd;;et see dee|etsy dee\n",
    "joined": "term,weight\nZoë,\nCeph,2.5\nterm,sounds_like\netcd,et see dee|etsy dee\n",
}
SAVINGS = {
    "clean": lambda text: text.encode(),
    "BOM and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "pasted": lambda text: f"```\n{text}\n```".replace("see dee", "see\xa0dee").encode(),
    "commented": lambda text: f"# Terms; for storage, 2\n{text}".encode(),
    "blank rows": lambda text: text.replace("\n", "\n\n  \n").encode(),
}
saved = pytest.mark.parametrize("save", SAVINGS.values(), ids=SAVINGS)


@saved
@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_a_table_gives_the_same_terms_however_it_is_saved(table, save):
    assert read_keyterms_file(save(table), "Terms.CSV") == ["Zoë", CEPH, ETCD]


@pytest.mark.parametrize("kind", ["commas", "semicolons", "tabs", "other order", "declared"])
def test_a_table_is_known_without_its_name(kind):
    assert read_keyterms_file(TABLES[kind].encode(), "blob") == ["Zoë", CEPH, ETCD]


@saved
@pytest.mark.parametrize(
    "text",
    [
        "Zoë\nCeph:2.5\n",
        "Zoë, Ceph:2.5",
        "Keyterms\n\tZoë\n\tCeph: 2.5\t\n",
        '[\n"Zoë",\n{"text": "Ceph", "weight": 2.5}\n]\n',
    ],
)
def test_lists_and_json(text, save):
    assert read_keyterms_file(save(text), "terms.txt") == ["Zoë", CEPH]


def test_a_tables_terms_are_literal():
    text = 'text\nterm\nJohn 3:16\n"Smith, Jones; Co"\nC#\n747\n'
    terms = ["text", "term", "John 3:16", "Smith, Jones; Co", "C#", "747"]
    assert read_keyterms_file(text.encode(), "a.csv") == terms


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.csv", "Ceph\nZoë\n".encode("cp1252"), "Line 2 .* not UTF-8"),
        ("a.txt", "Ceph\n".encode("utf-16"), "not UTF-8"),
        ("a.txt", "Ceph\n".encode("utf-16-le"), "UTF-16"),
        ("a.csv", b"Ceph,2,5\n", r"2,5 is ambiguous. Write 2\.5"),
        ("a.csv", b"term,weight\nCeph,2,5\n", "Line 2 .* '5' is in no column"),
        ("a.csv", b"Ceph,etcd,Helm\n", "the weight of 'Ceph' is 'etcd'"),
        ("a.csv", b"Ceph,nan\n", "not a number"),
        ("a.csv", b"Ceph:2.5\n", "holds a weight"),
        ("a.csv", b"term,wieght\nCeph,2\n", "'wieght' is unknown"),
        ("a.csv", b"Our glossary\nterm,weight\nCeph,2\n", "Line 2 .* header is not the first"),
        ("a.csv", b"term,weight\n,2\n", "no term"),
        ("a.csv", b'"Ceph\netcd\n', "quote left open"),
        ("a.txt", b"etcd\nCeph,2.5\n", "Line 2 .* row of a table"),
        ("a.txt", b"Ceph; etcd; Helm\n", "own line"),
        ("a.txt", b"Ceph:2,5\n", "ambiguous"),
        ("a.json", b'["Ceph",]', "not valid JSON"),
    ],
)
def test_what_cannot_be_read_for_sure_is_refused_with_its_cause(name, data, cause):
    with pytest.raises(InvalidKeyterms, match=cause):
        read_keyterms_file(data, name)


@given(
    st.lists(st.sampled_from([*'a1,;:."\t\n\r |[“', "term", "weight", "sep="])),
    st.sampled_from(["a.csv", "a.txt"]),
)
def test_any_text_gives_terms_or_a_refusal(parts, name):
    with contextlib.suppress(InvalidKeyterms):
        entries = read_keyterms_file("".join(parts).encode(), name)
        assert all(isinstance(entry, str | Keyterm) for entry in entries)
