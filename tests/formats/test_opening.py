"""How a name becomes a file of some format, and how an output gets its name."""

import gzip
import json
import lzma
import os
import subprocess

import cramjam
import pytest
from barn.errors import Error
from harness import BARN, PROJECT, barn, barn_error, barn_json
from remote.stream import save

RNTUPLE = PROJECT / "tests/fixtures/rntuple-small-keys.root"
CSV = "".join(f"{line}\n" for line in ["x,y", *(f"{i},{i / 4}" for i in range(3000))]).encode()
PACKERS = {"gz": gzip.compress, "xz": lzma.compress, "zst": lambda data: bytes(cramjam.zstd.compress(data))}


def columns(path):
    return barn_json("stats", path)["columns"]


@pytest.fixture(params=["csv", "root"])
def plain(request, tmp_path):
    path = tmp_path / f"plain.{request.param}"
    path.write_bytes(CSV if request.param == "csv" else RNTUPLE.read_bytes())
    return path


def test_the_content_tells_the_format(plain, tmp_path):
    (other := tmp_path / "no ending é").write_bytes(plain.read_bytes())
    assert columns(other) == columns(other.as_uri()) == columns(plain)


def test_a_pipe_is_read_like_a_file(plain):
    done = subprocess.run([BARN, "stats", "-", "--json"], input=plain.read_bytes(), capture_output=True, check=True)
    assert json.loads(done.stdout)["columns"] == columns(plain)


@pytest.mark.parametrize("ending", PACKERS)
def test_a_file_compressed_whole_or_in_pieces(plain, ending):
    pack, content, packed = PACKERS[ending], plain.read_bytes(), plain.with_suffix(f"{plain.suffix}.{ending}")
    packed.write_bytes(pack(content[:5000]) + pack(content[5000:]))
    assert columns(packed) == columns(plain)
    packed.write_bytes(pack(content)[:-9])
    assert f"{packed}: " in (error := barn_error("stats", packed)) and "cut short" in error


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.root", b"", "is empty"),
        ("a.root", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("a.csv", b"<!doctype html><title>Sign in</title>", "web page"),
        ("a.root", b"x,y\n1,2\n", "the name says"),
        ("a.parquet", b"PAR1\x15\x04\x15\x10", "Parquet"),
        ("a.bin", bytes(range(200)), "starts with the bytes 00 01"),
    ],
)
def test_what_is_not_an_event_file_is_named(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    assert name in (error := barn_error("ls", tmp_path / name)) and message in error


def test_names_that_lead_nowhere(tmp_path):
    assert "No such file" in barn_error("ls", tmp_path / "absent.root")
    assert "directory" in barn_error("ls", tmp_path)
    assert "barn reads http://" in barn_error("ls", "gsiftp://127.0.0.1/a.root")
    assert "BARN_TIMEOUT" in barn("ls", "http://127.0.0.1/a.root", env={"BARN_TIMEOUT": "soon"}, status=None).stderr


def test_an_output_replaces_the_target_of_a_link_and_keeps_its_mode(tmp_path):
    (target := tmp_path / "target").write_text("old")
    target.chmod(0o640)
    (link := tmp_path / "link").symlink_to(target)
    save(str(link), b"new")
    assert link.is_symlink() and target.read_text() == "new" and target.stat().st_mode & 0o777 == 0o640
    with pytest.raises(Error, match="exists"):
        save(str(target), b"newer", new=True)
    assert target.read_text() == "new" and sorted(os.listdir(tmp_path)) == ["link", "target"]
