# What `cmake --install` puts in place. The component `program` can be moved afterwards; `systemd`
# names the program by its full path.
include(GNUInstallDirs)

set(ENVD_ZSH_COMPLETIONS ${CMAKE_INSTALL_DATADIR}/zsh/site-functions
  CACHE STRING "Where zsh looks for completions")

# The program prints its own pages and completions, from its table of commands.
set(printed ${PROJECT_BINARY_DIR}/printed)
add_custom_command(OUTPUT ${printed}/man1/envd.1 DEPENDS envd VERBATIM
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${printed}
  COMMAND envd manual -o ${printed}/man1
  COMMAND envd completion bash > ${printed}/envd
  COMMAND envd completion zsh > ${printed}/_envd
  COMMAND envd completion fish > ${printed}/envd.fish)
add_custom_target(manual ALL DEPENDS ${printed}/man1/envd.1)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)
install(TARGETS envd)
install(DIRECTORY ${printed}/man1 TYPE MAN)
install(FILES ${printed}/envd DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${printed}/_envd DESTINATION ${ENVD_ZSH_COMPLETIONS})
install(FILES ${printed}/envd.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
install(FILES CHANGELOG.md LICENSE NOTICE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

# install_unit(NAME FOLDER) fills in @ENVD@ only when it installs, since --prefix may move the program.
function(install_unit name folder)
  string(CONFIGURE [[
    get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}" ABSOLUTE)
    get_filename_component(ENVD "@CMAKE_INSTALL_BINDIR@/envd" ABSOLUTE BASE_DIR "${prefix}")
    configure_file("@PROJECT_SOURCE_DIR@/packaging/systemd/@name@" "@printed@/@name@")
    file(INSTALL "@printed@/@name@" DESTINATION "${prefix}/lib/@folder@"
      PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
  ]] code @ONLY)
  install(CODE "${code}" COMPONENT systemd)
endfunction()

install_unit(envd.socket systemd/user)
install_unit(envd.service systemd/user)
install_unit(envd-cache.service systemd/system)
install_unit(envd-cache.conf sysusers.d)
