# Building with the compilers and libraries of a local prefix, which tools/local makes and names in the environment.
# The build tree and an installation have that prefix at share/barn/deps, where barn finds cc, swig, mpirun and Python.
set(BARN_DEPS "$ENV{BARN_DEPS}" CACHE PATH "The prefix with conda-forge's packages, if not the system's are used")
if(NOT BARN_DEPS)
  return()
endif()

set(CMAKE_INSTALL_LIBDIR lib CACHE PATH "Libraries")
set(Python3_EXECUTABLE ${BARN_DEPS}/bin/python3)
# The script around this program would add the system's libraries.
set(PKG_CONFIG_EXECUTABLE ${BARN_DEPS}/bin/pkg-config.bin CACHE FILEPATH "pkg-config")

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/barn)
file(CREATE_LINK ${BARN_DEPS} ${PROJECT_BINARY_DIR}/share/barn/deps SYMBOLIC)
# `make install` has put a copy there. An installation by CMake alone links to the checkout's.
install(CODE "set(deps \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/share/barn/deps\")
              if(NOT EXISTS \"\${deps}\")
                file(INSTALL \"${PROJECT_BINARY_DIR}/share/barn/deps\" DESTINATION \"\${CMAKE_INSTALL_PREFIX}/share/barn\")
              endif()")

# The compiler gives what it links a run path into the checkout's prefix. What is installed gets one into its own.
# CMake removes such a path only if it comes before CMake's own.
add_link_options(LINKER:-rpath,${BARN_DEPS}/lib)
set(CMAKE_INSTALL_REMOVE_ENVIRONMENT_RPATH ON)
function(barn_install_with_deps)
  get_target_property(modules modules MANUALLY_ADDED_DEPENDENCIES)
  set_property(TARGET barn barn_command APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../share/barn/deps/lib")
  set_property(TARGET ${modules} APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../../share/barn/deps/lib")
endfunction()
cmake_language(DEFER CALL barn_install_with_deps)
