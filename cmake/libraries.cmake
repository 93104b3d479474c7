# pkg-config says where each library is, so CMAKE_PREFIX_PATH and PKG_CONFIG_PATH choose among copies.
find_package(PkgConfig REQUIRED)

# Sets `variable` to the first of the files named after the header that is in the module's own folder.
function(coppice_find variable module oldest header)
  pkg_check_modules(PC_${variable} QUIET ${module})
  set(pc PC_${variable})
  if(NOT ${pc}_FOUND)
    message(FATAL_ERROR "coppice needs ${module} ${oldest} or later, which pkg-config does not find")
  elseif(${pc}_VERSION VERSION_LESS oldest)
    message(FATAL_ERROR "coppice needs ${module} ${oldest} or later, but ${${pc}_PREFIX} has ${${pc}_VERSION}")
  endif()
  find_library(${variable} NAMES ${ARGN} PATHS ${${pc}_LIBDIR} NO_DEFAULT_PATH REQUIRED)
  find_path(${variable}_HEADERS ${header} PATHS ${${pc}_INCLUDE_DIRS} ${${pc}_INCLUDEDIR} NO_DEFAULT_PATH REQUIRED)
  include_directories(SYSTEM ${${variable}_HEADERS})
endfunction()

# Static archives are preferred. Linked dynamically, igraph alone brings BLAS, GLPK, libxml2 and ICU into the
# supervisor: five times the memory, and four times as long to start.
coppice_find(IGRAPH igraph 0.10 igraph.h libigraph.a igraph)
coppice_find(LIBUV libuv 1.44 uv.h libuv_a.a libuv.a uv)
coppice_find(LIBYAML yaml-0.1 0.2 yaml.h libyaml.a yaml)
coppice_find(JANSSON jansson 2.14 jansson.h libjansson.a jansson)
coppice_find(MICROHTTPD libmicrohttpd 0.9.71 microhttpd.h microhttpd)

find_path(STB_HEADERS stb_ds.h PATH_SUFFIXES stb REQUIRED)
find_path(UTHASH_HEADERS utlist.h REQUIRED)
include_directories(SYSTEM ${STB_HEADERS} ${UTHASH_HEADERS})

find_package(Threads REQUIRED)
list(APPEND LIBUV Threads::Threads ${CMAKE_DL_LIBS})
list(APPEND IGRAPH m)

set(CURSES_NEED_NCURSES ON)
set(CURSES_NEED_WIDE ON)
find_package(Curses REQUIRED)
