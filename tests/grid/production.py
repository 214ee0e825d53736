"""A production of three steps, in which some jobs fail until a file says that the cause is mended."""

COPIES = 100


def plant(home, copies=COPIES):
    """Writes its files into `home`, and returns the description."""
    (home / "cards").mkdir()
    for i in range(copies):
        (home / "cards" / f"{i}.txt").write_text(f"{i * i}\n")

    def step(name, earlier, broken, message):
        source = "$(cut -f2 $BARN_INPUTS)" if earlier else "cards/{index}.txt"
        fault = f"case {{index}} in {broken}) test -e {home}/mended || {{ echo {message} >&2; exit 1; }};; esac"
        job = {"name": name, "count": copies, "command": f"{fault}; echo $(cat {source}) {name} | tee out"}
        job["output_data"] = {"file": "out", "name": f"/store/{name}/{{index}}"}
        if not earlier:
            return job | {"input_sandbox": source}
        return job | {"after": f"{earlier}[{{index}}]", "input_data": f"/store/{earlier}/{{index}}"}

    return [
        step("gen", None, "*7", "bad seed {index}"),
        step("reco", "gen", "3|42", "no conditions"),
        step("ana", "reco", "5", "out of luck"),
    ]


def expected(copies=COPIES):
    return [f"{i * i} gen reco ana\n" for i in range(copies)]
