"""The renderer, and its page."""

import io
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import barn
import numpy
import pytest
from PIL import Image

ALONG_Y = {"angles": (0, 0), "size": (300, 300)}
CLOUD = "dict(zip('xyzc', numpy.random.default_rng(1).random((4, 5000))))"


def pixels(table, **options):
    return numpy.asarray(Image.open(io.BytesIO(barn.render(table, **options).png))).astype(int)


def covered(image):
    return (image != image[0, 0]).any(axis=2)


def test_spheres_cover_what_a_ray_would_hit():
    x, z = numpy.array([[-1, 0.2, 1], [1, 0.3, -1]])
    image = pixels({"x": x, "y": [0, 5, 9], "z": z}, radius=0.25, **ALONG_Y)
    scale = 0.42 * 300 / 1.25
    down, right = (numpy.mgrid[:300, :300] + 0.5 - 150) / scale
    distance = numpy.hypot(right[..., None] - x, down[..., None] + z).min(axis=2)
    clear = abs(distance - 0.25) > 0.25 / scale
    assert (covered(image) == (distance < 0.25))[clear].all()
    assert image[110, 162].sum() > 1.5 * image[133, 183].sum()  # lit from the upper left


def test_the_nearer_sphere_hides_the_farther():
    table = {"x": [0, 0], "y": [0, 3], "z": [0, 0], "heat": [0, 1]}
    red, _, blue = pixels(table, color="heat", radius=1, **ALONG_Y)[150, 150]
    assert blue > 2 * red
    red, _, blue = pixels(table, color="heat", radius=1, angles=(180, 0), size=(300, 300))[150, 150]
    assert red > 1.3 * blue


def test_any_table_and_any_values():
    cloud = eval(CLOUD)
    expected = pixels(cloud, color="c")
    assert (pixels(numpy.rec.fromarrays(cloud.values(), names="a,b,d,c"), position="abd", color="c") == expected).all()
    assert (pixels(barn.open(cloud), color="c") == expected).all()
    odd = {"x": [0, 1, numpy.nan, numpy.inf], "y": [0, 1, 0, 0], "z": [0, 1, 0, 0]}
    assert (pixels(odd, radius=0.2) == pixels({name: each[:2] for name, each in odd.items()}, radius=0.2)).all()
    assert not covered(pixels({"x": [], "y": [], "z": []})).any()
    assert covered(pixels({"x": [5], "y": [5]}, position=("x", "y"))).any()
    assert not covered(pixels(cloud, region=((2, 2, 2), (3, 3, 3)))).any()
    assert (pixels(cloud, zoom=20, outline=((0, 0, 0), (1, 1, 1))) != expected[0, 0]).any(axis=2).mean() > 0.9


@pytest.mark.parametrize(
    "options, message",
    [
        ({"color": "none"}, "no column 'none'"),
        ({"color": [1, 2]}, "one number a particle"),
        ({"size": (10**6, 100)}, "64 to 8192 pixels"),
        ({"radius": -1}, "must be positive"),
        ({"zoom": 1000}, "zoom out"),
        ({"color": "c", "range": (1, 0)}, "the colour scale cannot run from 1 to 0"),
        ({"path": "a.jpg"}, "must end in .png"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(barn.Error, match=message):
        barn.render(eval(CLOUD), **options)


def test_ranks_composite_to_the_picture_of_one(shell, tmp_path):
    shell.do(f"import numpy; mine = {{k: v[rank::3] if rank < 3 else [] for k, v in {CLOUD}.items()}}")
    shell.do("barn.render(mine, 'a.png', color='c'); barn.render(mine, 'b.png', outline=([0, 0, 0], [1, 1, rank / 3]))")
    assert (tmp_path / "a.png").read_bytes() == barn.render(eval(CLOUD), color="c").png
    assert (numpy.asarray(Image.open(tmp_path / "b.png")) == 255).all(axis=2).sum() > 2000
    assert shell("barn.render({} if rank == 2 else mine)").startswith("On ranks 0-3:")
    assert "5,000 particles at http://127.0.0.1:" in shell("barn.render(mine)")


def test_the_page_follows_the_pictures():
    fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    address = barn.watch()
    assert address.startswith("http://127.0.0.1:") and b"picture.png?after=" in fetch(address).read()
    first = barn.render(eval(CLOUD))
    reply = fetch(address + "picture.png")
    assert reply.read() == first.png
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(fetch, f"{address}picture.png?after={reply.headers['Picture-Number']}")
        second = barn.render(eval(CLOUD), color="c")
        assert waiting.result().read() == second.png
    with pytest.raises(urllib.error.HTTPError, match="404"):
        fetch(address.rsplit("/", 2)[0] + "/picture.png")
