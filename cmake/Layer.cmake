include_guard()

function(flitsim_set_warnings target)
  # Contracting a*b+c would make results depend on the processor.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -ffp-contract=off
                         -Wno-missing-field-initializers $<$<BOOL:${FLITSIM_WERROR}>:-Werror>)
  # At -O3, GCC 12 sees an overflow in every "text" + std::string(...).
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12\\.")
    target_compile_options(${target} PRIVATE
                           "$<$<CONFIG:Release>:-Wno-restrict;-Wno-stringop-overflow>")
  endif()
endfunction()

# Parsing these is half the cost of compiling a typical file. Further headers may be given.
function(flitsim_precompile target)
  target_precompile_headers(${target} PRIVATE <algorithm> <cmath> <filesystem> <fstream>
                            <functional> <map> <memory> <optional> <span> <string>
                            <unordered_map> <vector> <fmt/core.h> ${ARGN})
endfunction()

# Makes the library flitsim_<name> from every source file under the current folder but main.cpp.
# It also generates add_<name>_components(Registry&), which calls each register_<file>(Registry&)
# that those files define, so a new component needs no list to be edited.
function(flitsim_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  set(declarations "")
  set(calls "")
  foreach(source IN LISTS sources)
    get_filename_component(stem "${source}" NAME_WE)
    file(STRINGS "${source}" registers REGEX "^void register_${stem}\\(Registry&")
    if(registers)
      # The linker would silently take one function for both files.
      get_property(other GLOBAL PROPERTY flitsim_register_${stem})
      if(other)
        message(FATAL_ERROR "${source} and ${other} both define register_${stem}: rename one")
      endif()
      set_property(GLOBAL PROPERTY flitsim_register_${stem} "${source}")
      string(APPEND declarations "void register_${stem}(Registry& registry);\n")
      string(APPEND calls "  register_${stem}(registry);\n")
    endif()
  endforeach()
  set(generated "${CMAKE_CURRENT_BINARY_DIR}/${name}_components.cpp")
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/components.cpp.in" "${generated}" @ONLY)

  add_library(flitsim_${name} STATIC ${sources} "${generated}")
  add_library(flitsim::${name} ALIAS flitsim_${name})
  target_include_directories(flitsim_${name} PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>")
  target_compile_features(flitsim_${name} PUBLIC cxx_std_20)
  flitsim_set_warnings(flitsim_${name})
  flitsim_precompile(flitsim_${name})
endfunction()
