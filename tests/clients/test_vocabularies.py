import httpx
import pytest

from earmark.api.vocabularies import Vocabularies
from earmark.errors import EarmarkError
from earmark.options import Options
from tests.clients.clips import KEY, TERM, wav


@pytest.fixture
def shelf(tmp_path, parakeet):
    (tmp_path / "ops.txt").write_text("Grafana\n")
    return Vocabularies(tmp_path, [parakeet])


def terms(shelf, owner, *names, **options):
    borrower = shelf.borrow(owner, Options(vocabulary=names, **options))
    return [term.text for term in borrower.preview().terms]


def test_a_list_is_compiled_once_and_a_callers_terms_are_not_kept(shelf, parakeet):
    def borrow(**options):
        return shelf.borrow(parakeet, Options(vocabulary=("ops",), **options))

    assert borrow() is borrow(model=parakeet.card.id)
    assert borrow(keyterms=["Ceph"]) is not borrow(keyterms=["Ceph"])
    assert terms(shelf, parakeet, "ops", keyterms=["Ceph"]) == ["Ceph", "Grafana"]


@pytest.mark.parametrize(
    "broken", [b"", b"\xff\x00\xfe", b'["Secretix', b"Secretix:99", b"Secretix<s>"]
)
def test_a_broken_file_leaves_the_last_good_version(shelf, parakeet, tmp_path, caplog, broken):
    (tmp_path / "ops.txt").write_bytes(broken)
    assert terms(shelf, parakeet, "ops") == ["Grafana"]
    (state,) = shelf.states()
    assert (state.count, bool(state.problem)) == (1, True)
    assert len(caplog.records) == 1
    assert "Secretix" not in caplog.text
    (tmp_path / "ops.txt").write_text("Ceph\netcd")
    assert terms(shelf, parakeet, "ops") == ["Ceph", "etcd"]
    assert shelf.states()[0].problem is None


@pytest.mark.parametrize(("broken", "cause"), [("[", "JSON"), ("Ceph:99", "weight")])
def test_a_file_that_was_never_good_is_refused(shelf, parakeet, tmp_path, broken, cause):
    (tmp_path / "new.txt").write_text(broken)
    with pytest.raises(EarmarkError, match=cause):
        terms(shelf, parakeet, "new")


def test_files_come_and_go(shelf, parakeet, tmp_path):
    (tmp_path / "ops.csv").write_text("term,weight\nCeph,2\n")
    (tmp_path / "ops.bak").write_text("Old")
    assert sorted(terms(shelf, parakeet, "ops")) == ["Ceph", "Grafana"]
    for name in ("ops.csv", "ops.txt"):
        (tmp_path / name).unlink()
    for name in ("ops", f"../{tmp_path.name}/ops.bak"):
        with pytest.raises(EarmarkError, match="no vocabulary"):
            terms(shelf, parakeet, name)


def test_a_config_map_swaps_its_links(tmp_path, parakeet):
    for version, term in (("..1", "Ceph"), ("..2", "etcd")):
        (tmp_path / version).mkdir()
        (tmp_path / version / "ops").write_text(term)
    (tmp_path / "..data").symlink_to("..1")
    (tmp_path / "ops").symlink_to("..data/ops")
    shelf = Vocabularies(tmp_path, [parakeet])
    (tmp_path / "..next").symlink_to("..2")
    (tmp_path / "..next").rename(tmp_path / "..data")
    assert terms(shelf, parakeet, "ops") == ["etcd"]
    assert [state.name for state in shelf.states()] == ["ops"]


def test_a_running_server_picks_up_a_change(keyed, folder):
    with httpx.Client(base_url=keyed.url, headers={"Authorization": f"Bearer {KEY}"}) as http:

        def heard(content):
            (folder / "live.txt").write_text(content)
            form = {"data": {"vocabulary": "live"}, "files": {"file": wav()}}
            return TERM in http.post("/v1/transcribe", **form, timeout=600).json()["text"]

        assert [heard(content) for content in ("Ceph", TERM, '["Ceph"')] == [False, True, True]
        states = {each["name"]: each for each in http.get("/v1/vocabularies").json()["data"]}
    assert "JSON" in states["live"]["problem"]
