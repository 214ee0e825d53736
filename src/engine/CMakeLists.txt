pkg_check_modules(SLEEF REQUIRED IMPORTED_TARGET GLOBAL sleef)

# Files that end in kernels.c are compiled once for each instruction set.
file(GLOB kernel_sources CONFIGURE_DEPENDS kernels/*kernels.c)
file(GLOB sources CONFIGURE_DEPENDS */*.c)
list(REMOVE_ITEM sources ${kernel_sources})
barn_part(engine SOURCES ${sources})

set(flags_baseline "")
set(flags_avx2 -mavx2 -mfma -mbmi2 -mpopcnt)
set(flags_avx512 ${flags_avx2} -mavx512f -mavx512dq -mavx512bw -mavx512vl -mprefer-vector-width=512)
set(instruction_sets baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND instruction_sets avx2 avx512)
endif()
foreach(isa IN LISTS instruction_sets)
  barn_part(kernels_${isa} SOURCES ${kernel_sources} LIBS PkgConfig::SLEEF)
  target_compile_definitions(barn_kernels_${isa} PRIVATE ISA=${isa})
  # Nothing reads the floating-point flags; saying so lets comparisons and roundings vectorise.
  target_compile_options(barn_kernels_${isa} PRIVATE -fno-trapping-math -Wno-ignored-qualifiers ${flags_${isa}})
  if(NOT BARN_SANITIZE)
    target_compile_options(barn_kernels_${isa} PRIVATE -O3)
  endif()
endforeach()
