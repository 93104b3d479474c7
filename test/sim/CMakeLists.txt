add_library(stack_text STATIC stack_text.c)
target_include_directories(stack_text PUBLIC .)
target_link_libraries(stack_text PUBLIC plan)

add_executable(schedules main.c schedule.c calm.c forecasts.c updates.c world.c adoption.c operator.c rules.c
               design.c)
target_link_libraries(schedules PRIVATE core stack_text)
# In parts, which run side by side. ASan keeps short stacks, and remembers what one schedule frees but little more,
# which is quicker. A seed that is run alone has the full report.
foreach(first 1 2501 5001 7501)
  add_test(NAME schedules_from_${first} COMMAND schedules ${first} 2500)
  set_tests_properties(schedules_from_${first} PROPERTIES
                       ENVIRONMENT ASAN_OPTIONS=malloc_context_size=2:quarantine_size_mb=16)
endforeach()

add_executable(stories stories.c)
target_link_libraries(stories PRIVATE core log stack_text)
add_test(NAME stories COMMAND stories ${CMAKE_CURRENT_SOURCE_DIR}/stories.txt)

get_target_property(core_sources core SOURCES)
add_library(counted_core STATIC ${core_sources})
target_compile_options(counted_core PRIVATE -fsanitize-coverage=trace-pc)
target_link_libraries(counted_core PUBLIC plan)
add_executable(core_cost cost.c)
target_link_libraries(core_cost PRIVATE counted_core stack_text)
add_test(NAME core_cost COMMAND core_cost)

add_subdirectory(mutants)
