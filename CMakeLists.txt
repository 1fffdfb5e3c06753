cmake_minimum_required(VERSION 3.18)
project(envd VERSION 0.1.0 LANGUAGES C)

option(ENVD_WERROR "Treat compiler warnings as errors" OFF)
option(ENVD_TESTS "Build the unit tests" OFF)
set(ENVD_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla)
add_link_options(-Wl,--build-id -Wl,--as-needed)
if(ENVD_WERROR)
  add_compile_options(-Werror)
endif()
if(ENVD_SANITIZE)
  add_compile_options(-fsanitize=${ENVD_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${ENVD_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson)

include(packaging/cmake/defaults.cmake)
include(packaging/cmake/delay_load.cmake)
include(packaging/cmake/embed.cmake)

# Each layer is a library that links only against those before it.
file(STRINGS daemon/layers.txt layers REGEX "^[a-z]")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS daemon/layers.txt)
set(below PkgConfig::CJSON Threads::Threads ${CMAKE_DL_LIBS} m)
foreach(folder ${layers})
  get_filename_component(name ${folder} NAME)
  set(layer ${name}_layer)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
  add_library(${layer} STATIC ${sources})
  target_link_libraries(${layer} PUBLIC ${below})
  set(below ${layer})
endforeach()

delay_load(base_layer
  bz2:bzlib.h libarchive libcrypto libcurl libelf libgit2 libisal libmicrohttpd sqlite3 yajl yaml-0.1)
target_include_directories(base_layer PUBLIC daemon . ${PROJECT_BINARY_DIR}/generated)

embed_files(db_layer embedded_matrices matrices)
embed_files(sources_layer embedded_python_probes daemon/sources/scripts)
embed_files(inspect_layer embedded_inspect_scripts daemon/inspect/scripts)
embed_files(build_layer embedded_shims daemon/build/shims)
embed_files(check_layer embedded_check_scripts daemon/check/scripts)

file(GLOB client_sources CONFIGURE_DEPENDS client/*.c)
add_executable(envd ${client_sources})
target_link_libraries(envd service_layer)

include(packaging/cmake/install.cmake)

if(ENVD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
