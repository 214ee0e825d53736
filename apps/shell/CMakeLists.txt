# The system's interpreter is the one that the system's mpi4py and NumPy belong to.
if(NOT SKBUILD AND NOT Python3_EXECUTABLE AND EXISTS /usr/bin/python3)
  set(Python3_EXECUTABLE /usr/bin/python3)
endif()
find_package(Python3 QUIET COMPONENTS Interpreter OPTIONAL_COMPONENTS Development.Embed)

barn_part(shell SOURCES shell.c)
target_compile_definitions(barn_shell PRIVATE BARN_BUILD_PYTHON="${Python3_EXECUTABLE}")
# The portable wheel has no such module, which would need the very libpython of this machine.
if(Python3_Development.Embed_FOUND AND Python3_LIBRARIES MATCHES "\\.so" AND NOT BARN_FETCHED)
  barn_module(python SOURCES embed.c LIBS Python3::Python)
endif()

# The shell and barn.extend find these below the prefix, so the build tree is given the layout of an installation.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/barn)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include SYMBOLIC)
foreach(directory apps python)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${directory} ${PROJECT_BINARY_DIR}/share/barn/${directory} SYMBOLIC)
endforeach()
if(NOT SKBUILD)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/python/barn DESTINATION share/barn/python PATTERN __pycache__ EXCLUDE)
endif()

# The tests compile these themselves. Here they meet the project's linter.
pkg_search_module(SHELL_MPI QUIET IMPORTED_TARGET ompi-c mpich)
if(BARN_TESTS AND SHELL_MPI_FOUND)
  file(GLOB samples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/shell/*.c ${PROJECT_SOURCE_DIR}/tests/shell/c/*.c)
  add_library(shell_samples OBJECT EXCLUDE_FROM_ALL ${samples})
  target_include_directories(shell_samples PRIVATE ${PROJECT_SOURCE_DIR}/apps/md)
  target_link_libraries(shell_samples PRIVATE barn PkgConfig::SHELL_MPI)
endif()
