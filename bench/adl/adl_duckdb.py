"""The eight ADL benchmark queries in DuckDB, on Parquet with one list-of-struct column per kind of object.

    python adl_duckdb.py make TTREE.root OUT.parquet
    python adl_duckdb.py QUERY FILE.parquet THREADS

Prints {"q1": [underflow, 100 bins, overflow]}.
"""

import json
import sys

from adl_axes import AXES

MACROS = """
CREATE MACRO near(j, l) AS
  l.pt > 10 AND (j.eta - l.eta)^2 + least(abs(j.phi - l.phi), 2 * pi() - abs(j.phi - l.phi))^2 < 0.16;
CREATE MACRO p4(p) AS {x: p.pt * cos(p.phi), y: p.pt * sin(p.phi), z: p.pt * sinh(p.eta),
                       e: sqrt((p.pt * cosh(p.eta))^2 + p.mass * p.mass)};
CREATE MACRO plus(a, b) AS {x: a.x + b.x, y: a.y + b.y, z: a.z + b.z, e: a.e + b.e};
CREATE MACRO mass(p) AS sqrt(greatest(0, p.e * p.e - p.x * p.x - p.y * p.y - p.z * p.z));
"""

QUERIES = {
    1: "SELECT MET_pt q1 FROM events",
    2: "SELECT j.pt q2 FROM (SELECT unnest(Jet) j FROM events)",
    3: "SELECT j.pt q3 FROM (SELECT unnest(Jet) j FROM events) WHERE abs(j.eta) < 1",
    4: "SELECT MET_pt q4 FROM events WHERE len([1 FOR j IN Jet IF j.pt > 40]) >= 2",
    5: """SELECT MET_pt q5 FROM (FROM events WHERE nMuon >= 2) WHERE list_bool_or([list_bool_or([
            a.charge > b.charge AND 2 * a.pt * b.pt * (cosh(a.eta - b.eta) - cos(a.phi - b.phi)) BETWEEN 3600 AND 14400
            FOR b IN Muon]) FOR a IN Muon])""",
    6: """WITH e AS (SELECT file_row_number id, nJet n, [p4(j) FOR j IN Jet] p, [j.btag FOR j IN Jet] b
                     FROM events WHERE nJet >= 3),
          one AS (SELECT *, unnest(range(1, n - 1)) i FROM e),
          two AS (SELECT *, unnest(range(i + 1, n)) j FROM one),
          three AS (SELECT *, plus(p[i], p[j]) s, unnest(range(j + 1, n + 1)) k FROM two),
          sums AS (SELECT id, plus(s, p[k]) t, greatest(b[i], b[j], b[k]) btag FROM three),
          scored AS (SELECT id, sqrt(t.x * t.x + t.y * t.y) pt, btag, abs(mass(t) - 172.5) d FROM sums)
          SELECT arg_min(pt, d) q6a, arg_min(btag, d) q6b FROM scored GROUP BY id""",
    7: """SELECT q7 FROM (SELECT list_sum([j.pt FOR j IN [h FOR h IN Jet IF h.pt > 30] IF
            len([1 FOR l IN Muon IF near(j, l)]) + len([1 FOR l IN Electron IF near(j, l)]) = 0]) q7 FROM events)
          WHERE q7 > 0""",
    8: """WITH e AS (SELECT file_row_number id, MET_pt, MET_phi, nMuon, nMuon + nElectron n, Muon || Electron l
                     FROM events WHERE nMuon + nElectron >= 3),
          one AS (SELECT *, unnest(range(1, n)) i FROM e),
          two AS (SELECT *, unnest(range(i + 1, n + 1)) j FROM one),
          pairs AS (SELECT id, MET_pt, MET_phi, p4(l[i]) a, p4(l[j]) b,
                           list_max([{pt: l[k].pt, phi: l[k].phi} FOR k IN range(1, n + 1) IF k != i AND k != j]) w
                    FROM two WHERE (i <= nMuon) = (j <= nMuon) AND l[i].charge != l[j].charge)
          SELECT arg_min(sqrt(2 * w.pt * MET_pt * (1 - cos(MET_phi - w.phi))), abs(mass(plus(a, b)) - 91.2)) q8
          FROM pairs GROUP BY id""",
}


def make(source, target):
    import awkward as ak
    import uproot

    def groups():
        for a in uproot.iterate({source: "Events"}, step_size=250_000):
            columns = {f: a[f] for f in a.fields if a[f].ndim == 1}
            for name, last in (("Muon", "charge"), ("Electron", "charge"), ("Jet", "btag")):
                columns[name] = ak.zip({f: a[f"{name}_{f}"] for f in ("pt", "eta", "phi", "mass", last)})
            yield ak.zip(columns, depth_limit=1)

    ak.to_parquet_row_groups(groups(), target, compression="zstd", extensionarray=False)


def run(query, path, threads):
    import duckdb

    db = duckdb.connect(config={"threads": threads, "autoinstall_known_extensions": False})
    db.execute(MACROS)
    quoted = path.replace("'", "''")
    db.execute(f"CREATE VIEW events AS FROM read_parquet('{quoted}', file_row_number = true)")
    names = [name for name in AXES if name[1] == str(query)]
    places = [f"({n}::DOUBLE - {AXES[n][0]}) * 100 / {AXES[n][1] - AXES[n][0]}" for n in names]
    bins = ", ".join(f"least(101, greatest(0, floor({place}) + 1))::TINYINT" for place in places)
    counts = {name: [0] * 102 for name in names}
    for *indices, count in db.execute(f"SELECT {bins}, count(*) FROM ({QUERIES[query]}) GROUP BY ALL").fetchall():
        for name, index in zip(names, indices, strict=True):
            counts[name][index] += count
    print(json.dumps(counts))


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    if sys.argv[1] == "make":
        make(sys.argv[2], sys.argv[3])
    else:
        run(int(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
