include_guard()
include("${CMAKE_CURRENT_LIST_DIR}/Components.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Unity.cmake")

function(flitsim_set_warnings target)
  # Contracting a*b+c would make results depend on the processor.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -ffp-contract=off
                         -Wno-missing-field-initializers $<$<BOOL:${FLITSIM_WERROR}>:-Werror>)
  # At -O3, GCC 12 sees an overflow in every "text" + std::string(...), and a read in every move of
  # an empty optional.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12\\.")
    target_compile_options(${target} PRIVATE
                           "$<$<CONFIG:Release>:-Wno-restrict;-Wno-stringop-overflow>"
                           "$<$<CONFIG:Release>:-Wno-array-bounds;-Wno-maybe-uninitialized>")
  endif()
  # GCC takes a file of a unit for a header, where a member of a private type would be a fault.
  if(CMAKE_UNITY_BUILD)
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  endif()
  # Newer Clangs report what libstdc++ 12 calls inside std::stable_sort.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
endfunction()

# The project's headers that most files of each layer include.
set(flitsim_usual_core <core/topology/topology.h>)
set(flitsim_usual_routing <core/read.h> <core/registry.h> <routing/routing.h>)
set(flitsim_usual_switching <core/registry.h> <switching/network.h>)
set(flitsim_usual_traffic <core/read.h> <core/registry.h> <traffic/traffic.h>)
set(flitsim_usual_sim <core/read.h> <sim/config/scenario.h> <sim/fields/field.h>)

# Parsing these is more than half the cost of compiling a typical file of the layer. Further headers
# may be given.
function(flitsim_precompile target layer)
  target_precompile_headers(${target} PRIVATE <algorithm> <cmath> <filesystem> <fstream>
                            <functional> <map> <memory> <optional> <span> <string>
                            <unordered_map> <vector> <fmt/core.h> ${flitsim_usual_${layer}} ${ARGN})
endfunction()

# Makes the library flitsim_<name> from every source file under the current folder but main.cpp.
function(flitsim_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  flitsim_gather_components(${name} generated ${sources})

  add_library(flitsim_${name} STATIC ${sources} "${generated}")
  add_library(flitsim::${name} ALIAS flitsim_${name})
  set_target_properties(flitsim_${name} PROPERTIES EXPORT_NAME ${name})
  target_include_directories(flitsim_${name} PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>")
  target_compile_features(flitsim_${name} PUBLIC cxx_std_20)
  flitsim_set_warnings(flitsim_${name})
  flitsim_precompile(flitsim_${name} ${name})
  flitsim_unite(flitsim_${name} ${sources})
  # Only the engine gains from -O3, which takes half as long again to compile.
  if(NOT name STREQUAL "switching")
    target_compile_options(flitsim_${name} PRIVATE $<$<CONFIG:Release>:-O2>)
  endif()
endfunction()
