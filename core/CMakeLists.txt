find_package(Boost 1.74 CONFIG REQUIRED)
find_package(fmt REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)

flitsim_layer(core)
target_link_libraries(flitsim_core PUBLIC Boost::headers fmt::fmt PRIVATE ${CSV_LIBRARY})
