# What tools/setup and tools/local share: the lists in deps/, and the prefixes in .deps/.
project=$(cd "$(dirname "$0")/.." && pwd -P)
local_prefixes=$project/.deps
export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore

fail() {
    echo "$*" >&2
    exit 1
}

# listed KIND PURPOSE...
listed() {
    local purpose
    for purpose in "${@:2}"; do cat "$project/deps/$purpose.$1"; done | sed 's/ *#.*//; /^$/d' | LC_ALL=C sort -u
}

is_built_locally() { [ -f "$local_prefixes/build/complete.txt" ]; }

# Prints the name, version and build of each package that barn is built with; nothing if those are the system's.
local_packages() {
    is_built_locally || return 0
    LC_ALL=C ls "$local_prefixes/build/conda-meta" | sed -En 's/(.*)-([^-]*)-([^-]*)\.json$/\1 ==\2 \3/p'
}
