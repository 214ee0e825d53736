pkg_check_modules(SLEEF REQUIRED IMPORTED_TARGET GLOBAL sleef)

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "kernels.c$")
barn_part(engine SOURCES ${sources})

set(flags_baseline "")
set(flags_avx2 -mavx2 -mfma -mbmi2 -mpopcnt)
set(flags_avx512 ${flags_avx2} -mavx512f -mavx512dq -mavx512bw -mavx512vl -mprefer-vector-width=512)
set(instruction_sets baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND instruction_sets avx2 avx512)
endif()
foreach(isa IN LISTS instruction_sets)
  barn_part(kernels_${isa} SOURCES kernels.c across_kernels.c gather_kernels.c lane_kernels.c mass_kernels.c
                           LIBS PkgConfig::SLEEF)
  target_compile_definitions(barn_kernels_${isa} PRIVATE ISA=${isa})
  # Nothing reads the floating-point flags; saying so lets comparisons and roundings vectorise.
  target_compile_options(barn_kernels_${isa} PRIVATE -fno-trapping-math -Wno-ignored-qualifiers ${flags_${isa}})
  if(NOT BARN_SANITIZE)
    target_compile_options(barn_kernels_${isa} PRIVATE -O3)
  endif()
endforeach()
