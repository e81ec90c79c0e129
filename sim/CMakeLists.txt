find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)
find_package(yaml-cpp REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)

flitsim_layer(sim)
target_link_libraries(flitsim_sim PUBLIC flitsim_switching flitsim_traffic)
target_link_libraries(flitsim_sim PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json spdlog::spdlog
                      ${YAML_CPP_LIBRARIES} ${XXHASH_LIBRARY})
set_source_files_properties(version.cpp PROPERTIES
                            COMPILE_DEFINITIONS FLITSIM_VERSION="${PROJECT_VERSION}")

add_executable(flitsim main.cpp)
target_link_libraries(flitsim PRIVATE flitsim_sim)
set_target_properties(flitsim PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
flitsim_set_warnings(flitsim)

if(SKBUILD)
  # pip then puts the program itself on the PATH, with no Python to start before it.
  install(TARGETS flitsim DESTINATION "${SKBUILD_SCRIPTS_DIR}")
else()
  install(TARGETS flitsim)
endif()
