# What differs in the build of the portable wheel. backend.py has CMake read this straight after project().
# BARN_FETCHED holds the libraries to carry in prefix/, and beside it those that stay the site's own.
set(CMAKE_PREFIX_PATH ${BARN_FETCHED}/prefix)
set(CMAKE_FIND_USE_CMAKE_SYSTEM_PATH OFF)
# The script around this program would add the system's libraries.
set(PKG_CONFIG_EXECUTABLE ${BARN_FETCHED}/prefix/bin/pkg-config.bin CACHE FILEPATH pkg-config FORCE)
set(XRDCL_HEADERS ${BARN_FETCHED}/xrootd/include/xrootd)
set(XRDCL_LIBRARY ${BARN_FETCHED}/xrootd/lib/libXrdCl.so)
set(CMAKE_DISABLE_FIND_PACKAGE_MPI ON)
# The modules in C++ would otherwise need a libstdc++ as new as the compiler. With their own, they must keep to their
# own instances of its templates too, and not take those of a ROOT in the same process.
add_link_options(-static-libstdc++ LINKER:--exclude-libs,libstdc++.a LINKER:-Bsymbolic)

function(add_mpi_module name package)
  barn_module(${name} SOURCES src/run/ranks/mpi/transport.c LIBS ${BARN_FETCHED}/${package}/lib/libmpi.so)
  target_include_directories(barn_module_${name} SYSTEM PRIVATE ${BARN_FETCHED}/${package}/include)
endfunction()

function(finish_portable)
  add_mpi_module(mpi openmpi)
  add_mpi_module(mpich mpich)
  # A wheel has no links, so each further name of the library would be a copy.
  set_target_properties(barn PROPERTIES VERSION ${PROJECT_VERSION_MAJOR})
  # The Python of this machine means nothing on another.
  set_target_properties(barn_shell PROPERTIES COMPILE_DEFINITIONS BARN_BUILD_PYTHON="")
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND \"${Python_EXECUTABLE}\"
                \"${CMAKE_CURRENT_FUNCTION_LIST_DIR}/bundle.py\" \"\${CMAKE_INSTALL_PREFIX}\" \"${BARN_FETCHED}/prefix\")")
endfunction()
cmake_language(DEFER CALL finish_portable)
