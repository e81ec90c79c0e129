if(SKBUILD)
  # pip then puts the program itself on the PATH, with no Python to start before it.
  install(TARGETS flitsim DESTINATION "${SKBUILD_SCRIPTS_DIR}")
  return()
endif()

include(CMakePackageConfigHelpers)

install(TARGETS flitsim COMPONENT program)
install(FILES CHANGELOG.md LICENSE README.md TYPE DOC COMPONENT program)
install(DIRECTORY configs docs TYPE DOC COMPONENT program)

# `plot` and `report` then work with any Python that has the libraries which pip would install.
set(python "${CMAKE_INSTALL_DATADIR}/flitsim/python")
install(DIRECTORY scripts/flitsim DESTINATION "${python}" COMPONENT program
        PATTERN __pycache__ EXCLUDE)
install(FILES scripts/start_figures.py DESTINATION "${python}" COMPONENT program)
file(RELATIVE_PATH python_from_bin "${CMAKE_INSTALL_FULL_BINDIR}"
     "${CMAKE_INSTALL_FULL_DATADIR}/flitsim/python")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS pyproject.toml)
file(STRINGS pyproject.toml dependencies REGEX "^dependencies = ")
string(REGEX MATCHALL "[a-z]+>=[0-9.]+" requirements "${dependencies}")
configure_file(cmake/flitsim-figures.in package/flitsim-figures @ONLY)
install(PROGRAMS "${PROJECT_BINARY_DIR}/package/flitsim-figures" TYPE BIN COMPONENT program)

# Headers keep their paths, so a component's file compiles unchanged inside the tree and outside it.
set(layers core routing switching traffic sim)
set(headers "${CMAKE_INSTALL_INCLUDEDIR}/flitsim")
install(DIRECTORY ${layers} DESTINATION "${headers}" COMPONENT dev FILES_MATCHING PATTERN "*.h")
list(TRANSFORM layers PREPEND flitsim_)
install(TARGETS ${layers} EXPORT flitsim ARCHIVE COMPONENT dev
        INCLUDES DESTINATION "${headers}")

set(package "${CMAKE_INSTALL_LIBDIR}/cmake/flitsim")
get_property(component_files GLOBAL PROPERTY flitsim_component_files)
configure_file(cmake/flitsimConfig.cmake.in package/flitsimConfig.cmake @ONLY)
# A project that follows the docs of an earlier release still builds.
write_basic_package_version_file(package/flitsimConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT flitsim NAMESPACE flitsim:: FILE flitsimTargets.cmake DESTINATION "${package}"
        COMPONENT dev)
install(FILES "${PROJECT_BINARY_DIR}/package/flitsimConfig.cmake"
              "${PROJECT_BINARY_DIR}/package/flitsimConfigVersion.cmake"
              cmake/Components.cmake cmake/Libraries.cmake cmake/components.cpp.in cmake/main.cpp.in
        DESTINATION "${package}" COMPONENT dev)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The flitsim authors")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEB_COMPONENT_INSTALL ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PROGRAM_PACKAGE_NAME flitsim)
  set(CPACK_DEBIAN_PROGRAM_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PROGRAM_PACKAGE_SHLIBDEPS ON)
  list(TRANSFORM requirements REPLACE "(.+)>=(.+)" "python3-\\1 (>= \\2)")
  list(JOIN requirements ", " CPACK_DEBIAN_PROGRAM_PACKAGE_SUGGESTS)
  set(CPACK_COMPONENT_PROGRAM_DESCRIPTION "The flitsim command, its manual and example configs.")
  set(CPACK_DEBIAN_DEV_PACKAGE_SECTION libdevel)
  string(JOIN ", " CPACK_DEBIAN_DEV_PACKAGE_DEPENDS libboost-iostreams-dev libbz2-dev libcli11-dev
         libeigen3-dev libexpat1-dev libfmt-dev libgraphviz-dev libmetis-dev libmuparser-dev
         libspdlog-dev libxxhash-dev libyaml-cpp-dev nlohmann-json3-dev pkg-config)
  set(CPACK_COMPONENT_DEV_DESCRIPTION "Headers and static libraries, to extend or embed flitsim.")
  include(CPack)
endif()
