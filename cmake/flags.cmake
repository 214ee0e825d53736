# Compiler settings for the whole tree.
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1")
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1")
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

# A fused multiply-add rounds once where two operations round twice: results would depend on the CPU.
add_compile_options(-ffp-contract=off -fno-math-errno -Wall -Wextra -Wshadow -Wvla
                    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>")
# Later versions of GLib deprecate functions whose successors this one lacks.
add_compile_definitions(GLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_70)
add_link_options(LINKER:--as-needed)
if(BARN_WERROR)
  add_compile_options(-Werror)
endif()
if(BARN_SANITIZE)
  add_compile_options(-fsanitize=${BARN_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${BARN_SANITIZE})
  set(CMAKE_C_FLAGS_RELEASE "-O1 -g1")
endif()
if(BARN_FUZZ)
  # Clang 14 reports NULL + 0, the end of an empty array, as a pointer overflow. GCC's build keeps that check.
  add_compile_options(-fsanitize=fuzzer-no-link -fno-sanitize=pointer-overflow)
endif()
