cmake_minimum_required(VERSION 3.22)
project(flitsim VERSION 0.2.0 LANGUAGES CXX
        DESCRIPTION "A flit-level interconnection network simulator")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

option(FLITSIM_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(FLITSIM_WERROR "Treat compiler warnings as errors" OFF)
option(FLITSIM_SANITIZE "Build with Clang's sanitizers" OFF)
option(FLITSIM_FUZZER "With the sanitizers, add the counters that the fuzzer needs" OFF)

# An installed program then finds libraries outside the system's folders, such as conda's.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

include(GNUInstallDirs)
include(cmake/Examples.cmake)
include(cmake/Layer.cmake)
include(cmake/Libraries.cmake)
if(FLITSIM_SANITIZE)
  include(cmake/Sanitizers.cmake)
endif()

add_subdirectory(core)
add_subdirectory(routing)
add_subdirectory(switching)
add_subdirectory(traffic)
add_subdirectory(sim)
include(cmake/Install.cmake)

# The benchmark times the embedding interface with this program.
add_executable(benchmark_host scripts/benchmark/host.cpp)
target_link_libraries(benchmark_host PRIVATE flitsim_sim)
flitsim_set_warnings(benchmark_host)
set_target_properties(benchmark_host PROPERTIES EXCLUDE_FROM_ALL $<NOT:$<BOOL:${FLITSIM_TESTS}>>)

if(FLITSIM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
