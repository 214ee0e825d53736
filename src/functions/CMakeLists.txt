barn_part(functions FOLDERS predictor)
# Nothing reads the floating-point flags; saying so lets comparisons vectorise.
set_source_files_properties(correction_call.c document_parse.c edges.c formula.c lookup.c predictor/forest.c
                            PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")
