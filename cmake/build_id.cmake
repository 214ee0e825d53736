# Writes the C file OUTPUT, with a hash of the library's sources below TOP. It is the same on every machine, as are the
# library's results, so a checkpoint or a worker may come from any compilation of these sources.
file(GLOB_RECURSE sources RELATIVE ${TOP} ${TOP}/src/*.c ${TOP}/src/*.cc ${TOP}/src/*.h ${TOP}/include/*.h
     ${TOP}/apps/grid/*.c ${TOP}/apps/grid/*.h ${TOP}/apps/batch/*.c ${TOP}/apps/batch/*.h)
list(FILTER sources EXCLUDE REGEX "^src/cli/")
set(hashes "")
foreach(source IN LISTS sources)
  file(SHA1 ${TOP}/${source} hash)
  string(APPEND hashes ${hash})
endforeach()
string(SHA1 id "${hashes}")
string(SUBSTRING ${id} 0 16 id)
file(WRITE ${OUTPUT} "#include \"base/build.h\"\nconst char *barn_build(void) { return BARN_VERSION \"+${id}\"; }\n")
