find_package(GTest REQUIRED)
include(GoogleTest)

# One test program for each folder, linked with that folder's layer.
function(flitsim_tests folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/switching/reference/")
  if(NOT sources)
    return()
  endif()
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE flitsim_${folder} GTest::gtest_main GTest::gmock)
  target_compile_definitions(${folder}_tests PRIVATE FLITSIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  # Optimising test bodies takes far longer than running them.
  target_compile_options(${folder}_tests PRIVATE -O0)
  flitsim_set_warnings(${folder}_tests)
  flitsim_unite(${folder}_tests ${sources})
  # One or two units do not repay it.
  if(NOT CMAKE_UNITY_BUILD)
    flitsim_precompile(${folder}_tests ${folder} <gmock/gmock.h>)
  endif()
  gtest_discover_tests(${folder}_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS ${folder})
endfunction()

foreach(folder IN ITEMS core routing switching traffic sim)
  flitsim_tests(${folder})
endforeach()
add_subdirectory(fuzz)

# The tests that every router, mode and so on must pass take in the examples of plug-ins too.
file(GLOB examples CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/examples/extend/*.cpp")
get_property(built_in GLOBAL PROPERTY flitsim_component_files)
flitsim_gather_components(example gathered ${examples})
set_property(GLOBAL PROPERTY flitsim_component_files "${built_in}")
target_sources(sim_tests PRIVATE ${examples} "${gathered}")
flitsim_unite(sim_tests ${examples})

# The reference engine is optimised, because it runs for longer than that takes.
file(GLOB reference_sources CONFIGURE_DEPENDS switching/reference/*.cpp)
add_library(reference_engine STATIC ${reference_sources})
target_link_libraries(reference_engine PRIVATE flitsim_switching GTest::gmock)
target_compile_options(reference_engine PRIVATE -O2)
flitsim_set_warnings(reference_engine)
flitsim_unite(reference_engine ${reference_sources})
target_link_libraries(switching_tests PRIVATE reference_engine)
target_link_libraries(sim_tests PRIVATE reference_engine)
