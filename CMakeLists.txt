cmake_minimum_required(VERSION 3.22)
project(barn VERSION 0.1.0 DESCRIPTION "From particle-physics event files to results" LANGUAGES C CXX)

option(BARN_TESTS "Build the C tests" ON)
option(BARN_WERROR "Treat warnings as errors" OFF)
option(BARN_FUZZ "Build the libFuzzer targets (needs Clang)" OFF)
set(BARN_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

include(cmake/local.cmake)
include(GNUInstallDirs)
include(cmake/flags.cmake)
include(cmake/parts.cmake)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0)
pkg_check_modules(JSON REQUIRED IMPORTED_TARGET json-c)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)

# What every file below src/ compiles with.
add_library(barn_private INTERFACE)
target_include_directories(barn_private INTERFACE include src apps ${PROJECT_BINARY_DIR}/generated)
target_compile_definitions(barn_private INTERFACE _GNU_SOURCE)
target_link_libraries(barn_private INTERFACE PkgConfig::GLIB PkgConfig::JSON PkgConfig::XXHASH Threads::Threads m
                                             ${CMAKE_DL_LIBS})

add_library(barn SHARED)
target_link_libraries(barn PRIVATE barn_private)
target_include_directories(barn PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                       $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(barn PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

# The same objects with their private symbols in reach, for tests and fuzzers.
add_library(barn_static STATIC EXCLUDE_FROM_ALL)
target_link_libraries(barn_static PUBLIC barn_private)

if(BARN_TESTS)
  enable_testing()
endif()
barn_add_directories(src/* src/format/* apps/* python share)
if(BARN_TESTS)
  barn_add_directories(tests/c tests/faults tests/fuzz examples bench)
endif()
barn_write_registries()
include(cmake/install.cmake)
