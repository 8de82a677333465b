import pytest
from graph_support import QuietHandler, serving
from jgo.constants import MAVEN_CENTRAL_URL

from kcmc.errors import KcmcError
from kcmc.graph.jars import class_path, maven_repository

SETTINGS = """<settings xmlns="urn:settings"><mirrors>
  <mirror><mirrorOf>snapshots</mirrorOf><url>http://127.0.0.1/snapshots</url></mirror>
  <mirror><mirrorOf>{}</mirrorOf><url>http://127.0.0.1/mirror/</url></mirror>
</mirrors></settings>"""


@pytest.mark.parametrize(
    ("mirror_of", "expected"),
    [
        ("central", "http://127.0.0.1/mirror"),
        ("*,!mine", "http://127.0.0.1/mirror"),
        ("*,!central", MAVEN_CENTRAL_URL),
    ],
    ids=["central", "all", "all but central"],
)
def test_mavens_mirror_setting_is_honoured(tmp_path, monkeypatch, mirror_of, expected):
    (tmp_path / ".m2").mkdir()
    (tmp_path / ".m2/settings.xml").write_text(SETTINGS.format(mirror_of))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("KCMC_MAVEN_MIRROR", raising=False)
    assert maven_repository() == expected


def test_a_jar_with_the_wrong_checksum_is_not_kept(tmp_path, monkeypatch):
    class WrongJars(QuietHandler):
        def translate_path(self, path):
            return __file__

    monkeypatch.setenv("KCMC_CACHE", str(tmp_path))
    with serving(tmp_path, WrongJars) as address:
        monkeypatch.setenv("KCMC_MAVEN_MIRROR", address.replace("://", "://me:secret@"))
        with pytest.raises(KcmcError, match="SHA256") as caught:
            class_path()
    assert "secret" not in str(caught.value)
    assert not list(tmp_path.rglob("*.jar"))
