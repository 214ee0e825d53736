barn_part(base)
target_compile_definitions(barn_base PRIVATE BARN_VERSION="${PROJECT_VERSION}")
