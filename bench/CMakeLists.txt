# Programs that only benchmarks need. They are tuned for the machine that builds them.
add_executable(adl_floor EXCLUDE_FROM_ALL adl/floor.c)
target_link_libraries(adl_floor PRIVATE barn m)
target_compile_definitions(adl_floor PRIVATE _GNU_SOURCE)
target_compile_options(adl_floor PRIVATE -O3 -march=native -ffast-math -ffp-contract=fast)

add_executable(compile_plans EXCLUDE_FROM_ALL compile/plans.c)
target_link_libraries(compile_plans PRIVATE barn_static)
