pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

add_library(test_support STATIC unit/support.c)
target_include_directories(test_support PUBLIC unit)
target_compile_definitions(test_support PUBLIC ENVD_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC base_layer PkgConfig::CMOCKA)

# unit/LAYER/test_NAME.c is a cmocka program. unit/LAYER/drive_NAME.c lets the Python tests put a
# layer beside an oracle or a server. unit/LAYER/fake_NAME.c is a stand-in shared library.
file(GLOB programs CONFIGURE_DEPENDS unit/*/*.c)
foreach(source ${programs})
  get_filename_component(name ${source} NAME_WE)
  get_filename_component(directory ${source} DIRECTORY)
  get_filename_component(layer ${directory} NAME)
  if(name MATCHES "^fake_")
    add_library(${name} MODULE ${source})
    # Python loads these too, and has no sanitizer's runtime.
    target_compile_options(${name} PRIVATE -fno-sanitize=all)
    target_link_options(${name} PRIVATE -fno-sanitize=all)
  else()
    add_executable(${name} ${source})
    target_link_libraries(${name} ${layer}_layer test_support)
  endif()
  if(name MATCHES "^test_")
    add_test(NAME ${name} COMMAND ${name})
  endif()
endforeach()

add_subdirectory(fuzz)
