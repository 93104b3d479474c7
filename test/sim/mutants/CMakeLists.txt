# The proofs can fail. A copy of the core has every fault of faults.cmake, each switched on by MUTANT=NAME, and a
# test passes only if the proof that it names reports that fault.

file(GLOB originals CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/lib/core/*.c)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${originals})
foreach(original IN LISTS originals)
  get_filename_component(file ${original} NAME)
  file(READ ${original} text_${file})
endforeach()

function(expect_failure proof report)
  string(MAKE_C_IDENTIFIER "mutant_${name}_${proof}" test)
  add_test(NAME ${test} COMMAND ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${test} PROPERTIES ENVIRONMENT "MUTANT=${name};COPPICE_BIN=$<TARGET_FILE:mutant_coppice>"
                                          PASS_REGULAR_EXPRESSION "${report}" LABELS mutant)
endfunction()

# In `file`, the expression `right` becomes `wrong`. If it is no longer there, nothing changes and the tests fail.
function(mutant name file right wrong)
  cmake_parse_arguments(PARSE_ARGV 4 by "RECORDED;ERLANG" "RULE;FROM;STORY;PROCESSES" "")
  string(REPLACE "${right}" "(is_mutant(\"${name}\") ? (${wrong}) : (${right}))" text "${text_${file}}")
  set(text_${file} "${text}" PARENT_SCOPE)

  set(compare ${PYTHON} -B test/otp/compare.py $<TARGET_FILE:mutant_otp_play>)
  if(by_RECORDED)
    expect_failure(recorded " [1-9][0-9]* differences" ${compare})
  endif()
  if(by_ERLANG)
    expect_failure(erlang " [1-9][0-9]* differences" ${compare} --random 200)
  endif()
  if(by_PROCESSES)
    expect_failure(processes "Differing items" ${PYTHON} -B -m pytest -q -p no:cacheprovider
                   "test/e2e/test_otp.py::test_a_recorded_scenario[${by_PROCESSES}]")
  endif()
  if(NOT by_FROM)
    set(by_FROM 1)
  endif()
  if(by_RULE)
    expect_failure(schedules "seed [0-9]+: ${by_RULE}" mutant_schedules ${by_FROM} 5000 "${by_RULE}")
  endif()
  if(by_STORY)
    expect_failure(stories "differs: ${by_STORY}" mutant_stories test/sim/stories.txt "${by_STORY}")
  endif()
endfunction()

include(faults.cmake)

foreach(original IN LISTS originals)
  get_filename_component(file ${original} NAME)
  file(CONFIGURE OUTPUT ${file} CONTENT "#include \"mutant.h\"\n@text_${file}@" @ONLY)
  list(APPEND mutated ${CMAKE_CURRENT_BINARY_DIR}/${file})
endforeach()
add_library(mutant_core OBJECT ${mutated})
target_include_directories(mutant_core PRIVATE .)
# A mutant counts only if a proof reports it, so sanitizers would add nothing but time.
target_compile_options(mutant_core PRIVATE -w -g0 -fno-sanitize=all)
target_link_libraries(mutant_core PUBLIC plan)

# Linked before the real core's archive, the copy takes its place.
foreach(program coppice otp_play schedules stories)
  get_target_property(libraries ${program} LINK_LIBRARIES)
  add_executable(mutant_${program} $<TARGET_OBJECTS:${program}>)
  target_link_libraries(mutant_${program} PRIVATE mutant_core ${libraries})
  set_target_properties(mutant_${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()
