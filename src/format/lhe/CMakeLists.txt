barn_part(lhe)
if(BARN_FUZZ) # so that short inputs cross the boundaries of partitions
  target_compile_definitions(barn_lhe PRIVATE LHE_BLOCK=512)
endif()
barn_register(formats lhe)
