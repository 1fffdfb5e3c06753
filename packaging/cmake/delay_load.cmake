# delay_load(TARGET MODULE...) gives TARGET the libraries of these pkg-config modules. Loading them
# all takes ten times as long as envd's own start, and most commands need few. So on x86_64 each is
# opened at its first call, through the stubs of daemon/base/delay_load.inc; elsewhere it is linked.
#
# Sets ENVD_DELAYED_LIBRARIES to the files that will be opened, which DT_NEEDED does not name.

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  enable_language(ASM)
endif()

# Empty for a library that is not shared.
function(stubs_of library result)
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${library} OUTPUT_VARIABLE headers ERROR_QUIET)
  set(text "")
  if(headers MATCHES "SONAME +([^\n]+)")
    set(text "library ${CMAKE_MATCH_1}\n")
    execute_process(COMMAND ${CMAKE_NM} -D --defined-only ${library} OUTPUT_VARIABLE symbols)
    string(REGEX MATCHALL " T [A-Za-z][A-Za-z0-9_]*" functions "${symbols}")
    list(REMOVE_DUPLICATES functions)
    list(TRANSFORM functions REPLACE " T (.*)" "stub \\1\n")
    string(JOIN "" text "${text}" ${functions})
  endif()
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

function(delay_load target)
  foreach(module ${ARGN})
    pkg_check_modules(${module} REQUIRED IMPORTED_TARGET ${module})
    list(GET ${module}_LINK_LIBRARIES 0 library)
    set(stubs "")
    if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
      stubs_of(${library} stubs)
    endif()
    if(stubs)
      string(APPEND text "${stubs}")
      list(APPEND delayed ${library})
      target_include_directories(${target} SYSTEM PUBLIC ${${module}_INCLUDE_DIRS})
    else()
      target_link_libraries(${target} PUBLIC PkgConfig::${module})
    endif()
  endforeach()
  if(delayed)
    set(source ${PROJECT_BINARY_DIR}/generated/delayed_functions.S)
    file(GENERATE OUTPUT ${source} CONTENT "#include \"base/delay_load.inc\"\n${text}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${delayed})
    target_sources(${target} PRIVATE ${source})
    # Only the stubs that are called stay.
    target_link_options(${target} PUBLIC -Wl,--gc-sections)
  endif()
  set(ENVD_DELAYED_LIBRARIES ${delayed} PARENT_SCOPE)
endfunction()
