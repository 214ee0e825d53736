"""The cache, for inputs with friends, an event key or duplicates. `checked` compares each run with one without it."""

import numpy as np
import pytest
from cache.rig import settle, write_events
from datasets.joined_files import write

EVENTS = 24000


def write_table(path, **columns):
    write(path, columns)
    settle()


@pytest.mark.parametrize("key", [[], ["--friend-key", "n"]])
def test_a_new_friend_spares_the_columns_of_its_input(place, key):
    chance, numbers = np.random.default_rng(1), np.arange(EVENTS)
    write_table(place.home / "n.root", n=numbers)
    words = ["a.barn", "n.root", "--friend", "f=f.root", *key]
    place.write("a.barn", 'hist("n", n, bins=5, range=(0, 9999))\nhist("score", f.score, bins=5, range=(0, 1))')
    unpacked = []
    for _ in range(2):
        write_table(place.home / "f.root", n=chance.permutation(numbers), score=chance.random(EVENTS))
        changed, again = place.checked(*words), place.checked(*words)
        assert (changed.events, again.events, again.outputs) == (EVENTS, 0, 2)
        unpacked.append(changed.unpacked)
    assert unpacked[1] <= unpacked[0] - 8 * EVENTS
    place.write("a.barn", 'hist("other", f.score * n, bins=5, range=(0, 9999))')
    assert place.checked(*words).unpacked == 0


def test_each_key_and_name_has_its_own_outputs(place):
    numbers = np.arange(EVENTS)
    write_table(place.home / "t.root", a=numbers, b=numbers[::-1].copy(), c=numbers // 2, d=numbers // 3)
    write_table(place.home / "f.root", a=numbers, b=numbers, s=numbers)
    write_table(place.home / "g.root", a=numbers, b=numbers, s=-numbers)
    place.write("a.barn", 'hist("s", f.s - a, bins=9, range=(-40000, 40000))')
    ways = [["f=f.root", "--friend-key", key] for key in "ab"]
    ways += [["f=f.root", "--friend", "g=g.root"], ["g=f.root", "--friend", "f=g.root"]]
    for way in ways:
        assert place.checked("a.barn", "t.root", "--friend", *way).events == EVENTS
    place.write("a.barn", 'hist("n", len(rows), bins=5, range=(0, 5))')
    for key, events in ("c", EVENTS // 2), ("d", EVENTS // 3), ("c", 0):
        assert place.checked("a.barn", "t.root", "--event-key", key).events == events


def test_duplicates_follow_the_earlier_inputs_alone(place):
    def events_read(*names):
        return place.checked("a.barn", *names, "--unique", "event").events

    for name, seed in ("b", 1), ("c", 0), ("d", 1):
        write_events(place.home / f"{name}.root", seed, clusters=4)
    assert events_read("a.root", "c.root") > 0 and events_read("a.root", "c.root") == 0
    assert 0 < events_read("a.root", "c.root", "d.root") <= 32000
    assert events_read("c.root", "a.root") > 0
    before = place.checked("a.barn", "a.root", "c.root", "d.root", "--unique", "event").text
    write_events(place.home / "a.root", 1)
    assert place.checked("a.barn", "a.root", "c.root", "d.root", "--unique", "event").text != before
