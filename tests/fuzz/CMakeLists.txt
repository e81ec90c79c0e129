option(FLITSIM_FUZZER "Build the libFuzzer program, which needs Clang" OFF)

find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS iostreams)

add_library(fuzz_targets OBJECT mutate.cpp short_run.cpp targets.cpp ../sim/sandbox.cpp)
target_link_libraries(fuzz_targets PUBLIC flitsim_sim Boost::iostreams)
target_link_options(fuzz_targets INTERFACE LINKER:--wrap=getrlimit)
target_compile_definitions(fuzz_targets PRIVATE FLITSIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(fuzz_targets PRIVATE -O0)
flitsim_set_warnings(fuzz_targets)

add_executable(fuzz_tests seeded_test.cpp)
target_link_libraries(fuzz_tests PRIVATE fuzz_targets GTest::gtest_main)
target_compile_options(fuzz_tests PRIVATE -O0)
flitsim_set_warnings(fuzz_tests)
gtest_discover_tests(fuzz_tests DISCOVERY_MODE PRE_TEST)

if(FLITSIM_FUZZER)
  add_executable(fuzzer fuzzer.cpp)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  flitsim_set_warnings(fuzzer)
endif()
