include_guard()

# Generates add_<name>_components(Registry&), which calls each register_<file>(Registry&) that the
# given source files define, so a new component needs no list to be edited. Sets `result` to the
# generated file.
function(flitsim_gather_components name result)
  set(declarations "")
  set(calls "")
  foreach(source IN LISTS ARGN)
    get_filename_component(stem "${source}" NAME_WE)
    file(STRINGS "${source}" registers REGEX "^void register_${stem}\\(Registry&")
    if(registers)
      # The linker would silently take one function for both files.
      get_property(taken GLOBAL PROPERTY flitsim_component_files)
      if(stem IN_LIST taken)
        message(FATAL_ERROR "Another file defines register_${stem} too: rename ${source}")
      endif()
      set_property(GLOBAL APPEND PROPERTY flitsim_component_files "${stem}")
      string(APPEND declarations "void register_${stem}(Registry& registry);\n")
      string(APPEND calls "  register_${stem}(registry);\n")
    endif()
  endforeach()
  set(generated "${CMAKE_CURRENT_BINARY_DIR}/${name}_components.cpp")
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/components.cpp.in" "${generated}" @ONLY)
  set(${result} "${generated}" PARENT_SCOPE)
endfunction()

# Makes a program with flitsim's whole command line and the components of the given source files.
function(flitsim_add_program target)
  string(MAKE_C_IDENTIFIER "program_${target}" name)
  # Several programs may share a file.
  get_property(built_in GLOBAL PROPERTY flitsim_component_files)
  flitsim_gather_components(${name} components ${ARGN})
  set_property(GLOBAL PROPERTY flitsim_component_files "${built_in}")
  # A file may gain its register_ function later.
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})

  set(main "${CMAKE_CURRENT_BINARY_DIR}/${name}_main.cpp")
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/main.cpp.in" "${main}" @ONLY)
  add_executable(${target} ${ARGN} "${components}" "${main}")
  target_link_libraries(${target} PRIVATE flitsim::sim)
endfunction()
