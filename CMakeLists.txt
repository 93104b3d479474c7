cmake_minimum_required(VERSION 3.22)
project(coppice VERSION 0.2.0 DESCRIPTION "A dependency-aware orchestrator that supervises as Erlang/OTP does"
        LANGUAGES C)

option(BUILD_TESTING "Build the tests" ON)
option(COPPICE_WERROR "Treat warnings as errors" OFF)
option(COPPICE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(COPPICE_FUZZ "Link the targets in test/fuzz with libFuzzer; needs clang" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_C_FLAGS_RELEASE "-O2")

include(GNUInstallDirs)
include(cmake/libraries.cmake)

add_compile_definitions(_GNU_SOURCE COPPICE_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wformat=2 -Wno-format-nonliteral
                    -ffunction-sections -fdata-sections -fstack-protector-strong)
# The AUTO releases take any pointer for a void *, which link-time optimisation would otherwise get to see.
add_compile_options(-fno-strict-aliasing)
add_compile_options(-fsigned-char) # as on x86-64, so that what is tested there holds on ARM
add_link_options(-Wl,--gc-sections -Wl,--as-needed)
if(COPPICE_WERROR)
  add_compile_options(-Werror)
endif()
if(COPPICE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
  # With GCC's shared runtimes UBSan ignores log_path, and a detached supervisor's report would be lost.
  add_link_options("$<$<C_COMPILER_ID:GNU>:-static-libasan;-static-libubsan>")
  # stb_ds declares the open end of its string blocks as an array of 8, and its hash shifts into the sign.
  set_source_files_properties(lib/base/containers.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=bounds,shift)
endif()
add_compile_options($<$<BOOL:${COPPICE_FUZZ}>:-fsanitize=fuzzer-no-link>) # coverage, which guides libFuzzer

# A folder of lib/ is a library, which may use only what is listed after its name.
function(coppice_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS lib/${name}/*.c)
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC lib)
  target_link_libraries(${name} PUBLIC ${ARGN})
  set_property(DIRECTORY APPEND PROPERTY COPPICE_LIBRARIES ${name})
endfunction()

function(coppice_program name)
  file(GLOB sources CONFIGURE_DEPENDS cmd/${name}/*.c)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE ${ARGN})
  install(TARGETS ${name})
endfunction()

coppice_library(base)
coppice_library(spec base ${LIBYAML})
coppice_library(plan spec ${IGRAPH})
coppice_library(core plan)
coppice_library(review core)
coppice_library(convert plan ${JANSSON})

coppice_library(loop base ${LIBUV})
coppice_library(proc loop)
coppice_library(log loop)
coppice_library(probe proc log spec)
coppice_library(control log ${JANSSON})
coppice_library(run control review probe)

coppice_program(coppice run convert)
coppice_program(coppice-top control log proc ${CURSES_LIBRARIES})
target_compile_definitions(coppice-top PRIVATE NCURSES_WIDECHAR=1)
coppice_program(coppice-web control log proc ${MICROHTTPD})

file(GLOB page CONFIGURE_DEPENDS cmd/coppice-web/page/*)
list(FILTER page INCLUDE REGEX "[.](css|html|js|svg)$")
add_custom_command(OUTPUT page_files.c DEPENDS ${page} cmake/embed.cmake VERBATIM
                   COMMAND ${CMAKE_COMMAND} "-DFILES=${page}" -DOUTPUT=page_files.c
                           -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
target_sources(coppice-web PRIVATE ${PROJECT_BINARY_DIR}/page_files.c)
target_include_directories(coppice-web PRIVATE cmd/coppice-web)

include(cmake/install.cmake)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(test)
endif()
