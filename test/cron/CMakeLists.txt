add_executable(cron_next next.c)
target_link_libraries(cron_next PRIVATE base)
add_test(NAME croniter COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/compare.py $<TARGET_FILE:cron_next> 1500)
