"""The server's decisions, seen by scripted pilots, on both databases."""

import contextlib
import sqlite3
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from grid.postgres import Postgres
from grid.rig import Server, eventually
from harness import PROJECT


@pytest.fixture(scope="module")
def postgres():
    with Postgres("-c fsync=off") as started:  # or its stop would write out dozens of databases
        yield started


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.system)])
def server(request, tmp_path):
    options = ["--database", request.getfixturevalue("postgres").create()] if request.param == "postgres" else []
    with Server(tmp_path, *options) as started:
        yield started


def test_a_job_needs_the_node_to_fit(server):
    admin = server.admin
    needs = [{"cores": 4}, {"memory": "8GB"}, {"time": "2h"}, {"site": ["a", "b"]}, {"tags": ["gpu", "ssd"]}]
    ids = [admin.submit(requirements=one) for one in needs]
    small = {"cores": 3, "memory": 8000, "time": 7000, "site": "c", "tags": "gpu"}
    assert admin.enrol(**small).take() == []
    assert server.grid("status").count("no pilot or site fits it") == len(ids)
    better = [{"cores": 4}, {"memory": 8192}, {"time": 7500}, {"site": "b"}, {"tags": ["ssd", "gpu", "x"]}]
    assert [admin.enrol(**small | one).drain() for one in better] == [[id] for id in ids]


def test_a_pilot_needs_the_job_to_fit(server):
    ana, ben = server.user("ana"), server.user("ben")
    plain, tagged, wide = ana.submit(), ana.submit(requirements={"tags": "gpu"}), ana.submit(requirements={"cores": 2})
    other = ben.submit()
    assert server.admin.enrol(only_tags="gpu", cores=2).drain() == [tagged]
    assert server.admin.enrol(min_cores=2, cores=2).drain() == [wide]
    assert ben.enrol().drain() == [other]
    assert server.admin.enrol(user="ben").drain() == []
    assert server.admin.enrol().drain() == [plain]


def test_a_pilot_with_several_jobs_shares_out_cores_and_memory(server):
    server.admin.submit(count=9, requirements={"cores": 2, "memory": 300})
    assert len(server.admin.enrol(mode="multi", cores=7, memory=9000).take()) == 3
    pilot = server.admin.enrol(mode="multi", cores=16, memory=700)
    assert len(pilot.take()) == 2
    assert pilot.take() == []
    pilot.finish()
    assert len(pilot.take()) == 1


def test_priority_then_order_of_submission(server):
    low, first, high, second = (server.admin.submit(priority=priority) for priority in [-1, 0, 5, 0])
    assert server.admin.enrol().drain() == [high, first, second, low]


def test_fair_shares(server):
    users = {name: server.user(name) for name in ["ana", "ben", "cem"]}
    server.grid("share", "cem", 2)
    for name, user in users.items():
        user.submit(count=100, priority=1000 if name == "ana" else 0)
    orders = server.admin.enrol(mode="multi", cores=40).sync()["jobs"]
    assert Counter(order["owner"] for order in orders) == {"ana": 10, "ben": 10, "cem": 20}


def test_past_use_counts(server):
    ana, ben = server.user("ana"), server.user("ben")
    pilot = server.admin.enrol()
    ana.submit(count=2)
    pilot.take()
    pilot.finish()
    newcomer = ben.submit()
    server.kill()
    server.start()
    assert pilot.take() == [newcomer]


def test_jobs_go_where_their_data_is(server):
    admin = server.admin
    for name, site in ["xa", "xb", "yb", "za"]:
        server.grid("replica", f"/store/{name}", site)
    both, apart = admin.submit(input_data=["/store/x", "/store/y"]), admin.submit(input_data=["/store/y", "/store/z"])
    assert admin.enrol(site="a").drain() == [apart]
    assert admin.enrol(site="b").drain() == [both]

    maker = admin.submit(output_data={"file": "f", "name": "/store/new"})
    reader = admin.submit(input_data="/store/new", after=maker)
    pilot = admin.enrol(site="c", mode="one")
    assert pilot.take() == [maker]
    pilot.finish(stored=["/disk/new"])
    assert admin.enrol(site="a").take() == []
    [order] = admin.enrol(site="c").sync()["jobs"]
    assert (order["job"], order["replicas"]) == (reader, [[{"site": "c", "url": "/disk/new"}]])


def test_a_failure_reaches_all_that_depend_on_it(server):
    admin = server.admin
    chain = [{"command": "true", "name": str(i), **({"after": str(i - 1)} if i else {})} for i in range(300)]
    first = admin.submit(*chain)
    pilot = admin.enrol()
    assert pilot.take() == [first]
    pilot.finish("failed", reason="broken")
    assert admin.job(first + 299)["reason"] == f"it depends on job {first}, which did not succeed"
    assert {key: admin("/api/overview")["users"][0][key] for key in ["failed", "waiting"]} == {
        "failed": 300,
        "waiting": 0,
    }
    assert "did not succeed" in admin("/api/jobs", {"jobs": {"command": "true", "after": first}}, 400)["error"]


def test_each_copy_waits_for_its_own(server):
    admin = server.admin
    gen = admin.submit(name="gen", count=3)
    reco = admin.submit(name="reco", count=3, after="gen[{index}]", priority=1)
    merge = admin.submit(after=[reco, reco + 1, reco + 2])
    assert admin.job(reco + 1)["reason"] == f"it waits for job {gen + 1}"
    assert admin.job(merge)["reason"] == f"it waits for job {reco} and 2 more"
    assert (
        "too few"
        in admin("/api/jobs", {"jobs": {"command": "true", "count": 4, "after": "gen[{index}]"}}, 400)["error"]
    )
    pilot = admin.enrol()
    for id, outcome in [(gen, "done"), (reco, "done"), (gen + 1, "failed"), (gen + 2, "failed")]:
        assert pilot.take() == [id]
        pilot.finish(outcome)
    assert admin.job(merge)["state"] == "failed"

    assert "resubmit that too" in server.barn("grid", "resubmit", reco + 1, status=1).stderr
    assert admin("/api/jobs/resubmit", {"ids": gen + 1}) == {"ids": [gen + 1, reco + 1], "blocked": []}
    assert admin("/api/jobs/resubmit", {"ids": gen + 2})["ids"] == [gen + 2, reco + 2, merge]
    assert pilot.take() == [gen + 1]
    pilot.finish("failed")
    assert admin.job(merge)["state"] == "failed"
    assert server.grid("resubmit", "--name", "gen").split() == [str(id) for id in (gen + 1, reco + 1, merge)]
    assert pilot.drain() == [gen + 1, reco + 1, gen + 2, reco + 2, merge]
    [user] = admin("/api/overview")["users"]
    assert (user["waiting"], user["queued"], user["done"]) == (0, 0, 7)


def test_a_resubmitted_job_has_all_its_retries_and_replaces_no_foreign_file(server):
    id = server.admin.submit(retries=1, production="p", output_data={"file": "f", "name": "/store/f"})
    pilot = server.admin.enrol()
    pilot.take()
    pilot(f"/api/attempts/{id}/1/claim", {})
    pilot.finish("stopped", reason="/store/f exists")
    assert server.admin("/api/productions", {})["productions"][0]["failures"][0]["message"] == "/store/f exists"
    server.grid("resubmit", "--production", "p")
    pilot.take()
    assert not pilot(f"/api/attempts/{id}/2/claim", {})["replace"]
    pilot.finish("lost")
    assert pilot.drain() == [id]


def test_a_job_may_wait_for_one_that_is_running_or_about_to(server):
    first, pilot = server.admin.submit(count=2), server.admin.enrol()
    pilot.take()
    later = [server.admin.submit(after=first + i) for i in range(2)]
    pilot.finish()
    assert pilot.drain() == [first + 1, *later]


def test_a_queued_job_says_why(server):
    admin = server.admin
    plain = admin.submit(count=2)
    assert "none serves" in admin.job(plain)["reason"]
    admin.enrol(memory=1000).take()
    assert admin.job(plain + 1)["reason"] == "the pilots that fit it are busy"
    for needs, words in [({"memory": "2GB"}, "needs memory 2048 MB"), ({"site": "x"}, 'needs site ["x"]')]:
        assert words in admin.job(admin.submit(requirements=needs))["reason"]


def test_a_database_of_version_1_is_migrated(request, server):
    """The fixture has a job that is done, one that is queued, and one that waits for that."""
    server.kill()
    script = (PROJECT / "tests/fixtures/grid-1.sql").read_text()
    script += """
        INSERT INTO replicas VALUES ('/store/a', 'north', '/a', 'root', 1), ('/store/b', 'x', '/b', 'analyst', 0);
        INSERT INTO specs VALUES (4, 1, 'analyst', NULL, 1, -1, NULL, '{"command": ["true"]}');
        INSERT INTO jobs VALUES (4, 4, 'analyst', 'failed', NULL, 0, NULL, 2, 'it depends on job 0');
        UPDATE counters SET value = 4 WHERE name = 'job';"""
    for path in server.directory.glob("grid.db*"):
        path.unlink()
    if server.options:
        postgres = request.getfixturevalue("postgres")
        server.options = ["--database", postgres.create()]
        postgres.run("psql", "-v", "ON_ERROR_STOP=1", "-c", script.replace("INTEGER", "BIGINT"), server.options[1])
    else:
        with contextlib.closing(sqlite3.connect(server.directory / "grid.db")) as database:
            database.executescript(script)
    for _ in range(2):
        server.start()
        names = {"names": ["/store/a", "/store/b"]}
        shared = [{"site": "north", "url": "/a"}]
        assert server.admin("/api/replicas/find", names) == {"/store/a": shared, "/store/b": []}
        assert server.user("analyst")("/api/replicas/find", names)["/store/b"] == [{"site": "x", "url": "/b"}]
        assert (server.grid("output", 1), server.admin.job(3)["reason"]) == ("one\n", "it waits for job 2")
        server.grid("kill", 2)
        assert server.admin("/api/jobs/resubmit", {"ids": [2, 4]}) == {"ids": [2, 3], "blocked": [{"id": 4}]}
        server.kill()
    server.start()
    assert server.admin.enrol().drain() == [2, 3]


def test_a_waiting_pilot_gets_a_new_job(server):
    pilot = server.admin.enrol()
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(eventually, lambda: pilot.sync(wait=30)["jobs"])
        id = server.admin.submit()
        assert [order["job"] for order in answer.result()] == [id]


def test_a_lost_answer_is_given_again_even_after_a_crash(server):
    id = server.admin.submit(count=2)
    pilot = server.admin.enrol()
    pilot.take()
    pilot.held.clear()
    server.kill()
    server.start()
    assert [(order["job"], order["attempt"]) for order in pilot.sync()["jobs"]] == [(id, 1)]
    pilot("/api/pilot/sync", {"turn": 1}, 409)


def test_an_old_attempt_changes_nothing(server):
    id = server.admin.submit()
    pilot = server.admin.enrol()
    pilot.take()
    pilot.finish("lost")
    assert pilot.take() == [id]
    before = server.admin.job(id)
    for outcome in ["done", "stopped"]:
        pilot(f"/api/attempts/{id}/1/result", {"outcome": outcome, "stdout": "late"}, 409)
    pilot(f"/api/attempts/{id}/1/claim", {}, 409)
    assert pilot.send("PUT", f"/api/attempts/{id}/1/output", b"late")[0] == 409
    pilot.held.append({"job": id, "attempt": 1, "cpu": 5})
    assert pilot.sync()["cancel"] == [{"job": id, "attempt": 1}]
    assert server.admin.job(id) == before

    pilot.finish(stdout="right")
    pilot(f"/api/attempts/{id}/2/result", {"outcome": "failed"}, 409)
    server.grid("kill", id)
    assert (server.admin.job(id)["state"], server.grid("output", id)) == ("done", "right")


def test_only_a_later_attempt_may_replace_output_data(server):
    id = server.admin.submit(output_data={"file": "f", "name": "/store/f"})
    pilot = server.admin.enrol()
    pilot.take()
    assert [pilot(f"/api/attempts/{id}/1/claim", {})["replace"] for _ in range(2)] == [False, False]
    pilot.finish("lost")
    pilot.take()
    assert pilot(f"/api/attempts/{id}/2/claim", {})["replace"]


def test_lost_jobs_are_tried_again_up_to_a_limit(server):
    id = server.admin.submit(retries=2)
    for _ in range(3):
        pilot = server.admin.enrol()
        assert pilot.take() == [id]
        pilot.leave()
    job = server.admin.job(id)
    assert job["state"] == "failed" and "the last of 3 attempts" in job["reason"]


def test_a_job_that_fails_on_three_nodes_is_failed_with_its_log(server):
    id = server.admin.submit()
    pilots = [server.admin.enrol(node=f"n{i}") for i in range(4)]
    for i, pilot in enumerate(pilots[:3]):
        assert pilot.take() == [id]
        pilot.finish("failed", reason="it crashed", stderr=f"log {i}")
        assert pilot.take() == []
    assert server.admin.job(id)["state"] == "failed"
    assert server.grid("output", id, "--stderr") == "log 2"
    assert server.admin("/api/overview")["aside"] == []


def test_a_job_returns_to_its_node_when_no_other_is_left(server):
    id = server.admin.submit()
    pilot, other = server.admin.enrol(node="a"), server.admin.enrol(node="b")
    pilot.take()
    pilot.finish("failed")
    other.leave()
    assert eventually(pilot.take) == [id]


def test_a_node_that_fails_many_users_is_set_aside(server):
    bad, good = server.admin.enrol(node="bad"), server.admin.enrol(node="good")
    for name in ["ana", "ana", "ben", "cem"]:
        id = server.user(name).submit()
        assert bad.take() == [id]
        bad.finish("failed")
        assert good.drain() == [id]
    id = server.admin.submit()
    assert bad.sync() == {"jobs": [], "cancel": [], "stop": "its node is set aside"}
    assert "bad" in server.grid("info").partition("Nodes set aside")[2]
    server.grid("aside", "local", "bad", "--restore")
    assert bad.take() == [id]


def test_names_stay_text(server):
    name = '\'); DROP TABLE jobs; -- $1 \\ <b> $(touch x) "é"\n'
    id = server.admin.submit(name=name)
    assert server.admin.job(id)["name"] == name
    assert len(server.grid("status").splitlines()) == 2
    if not server.options:
        assert sqlite3.connect(server.directory / "grid.db").execute("SELECT name FROM specs").fetchall() == [(name,)]


def test_listing_deleting_and_metrics(server):
    ana = server.user("ana")
    first = ana.submit(count=5, sandbox=ana.store(b"archive"))
    pilot = server.admin.enrol(site="north")
    pilot.take()
    assert pilot.send("PUT", f"/api/attempts/{first}/1/output", b"output")[0] == 200
    pilot.finish(cpu=2.5, memory=100)
    pilot.take()
    ana("/api/jobs/kill", {"ids": first + 4})
    page = ana("/api/jobs/list", {"limit": 2, "state": "queued"})
    assert [job["index"] for job in page["jobs"]] == [3, 2]
    assert len(server.admin("/api/jobs/list", {"before": page["next"]})["jobs"]) == 2
    metrics = server.admin.send("GET", "/metrics")[1].decode().splitlines()
    assert {
        'barn_grid_jobs{user="ana",state="queued"} 2',
        'barn_grid_jobs{user="ana",state="running"} 1',
        'barn_grid_jobs_ended_total{user="ana",state="killed"} 1',
        'barn_grid_pilots{site="north",state="running"} 1',
        'barn_grid_cpu_seconds_total{user="ana",site="north"} 2.5',
    } <= set(metrics)
    assert ana("/api/overview")["users"][0]["stored"] == len("archiveoutput")
    ana("/api/jobs/delete", {"ids": [first, first + 4]})
    assert ana("/api/overview")["users"][0]["stored"] == len("archive")
    assert list((server.directory / "outputs").iterdir()) == []
    assert ana.job(first + 1)["description"]["count"] == 5


@pytest.mark.system
def test_postgres_going_away_loses_nothing(postgres, tmp_path):
    url = postgres.create()
    with Server(tmp_path, "--database", url) as server:
        assert "another server" in server.barn("grid", "serve", "--dir", "other", "--database", url, status=1).stderr
        id = server.admin.submit()
        postgres.stop()
        server.admin("/api/jobs", {"jobs": {"command": "true"}}, 503)
        postgres.start()
        server.pilot()
        assert server.grid("submit", "--wait", "--after", id, "--", "true") == f"{id + 1}\n"


@pytest.mark.system
def test_a_write_that_postgres_refuses_is_not_acknowledged(postgres, tmp_path):
    url = postgres.create()
    with Server(tmp_path, "--database", url) as server:
        id, pilot = server.admin.submit(count=2), server.admin.enrol()
        postgres.run("psql", "-c", "ALTER TABLE attempts ADD CONSTRAINT none CHECK (job < 0)", url)
        assert "constraint" in pilot("/api/pilot/sync", {"turn": 1}, 503)["error"]
        postgres.run("psql", "-c", "ALTER TABLE attempts DROP CONSTRAINT none", url)
        assert pilot.drain() == [id, id + 1]
        assert server.admin("/api/overview")["usage"][0]["attempts"] == 2
