find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS graph regex)
find_package(EXPAT REQUIRED)
find_package(fmt REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)
find_library(METIS_LIBRARY metis REQUIRED)

flitsim_layer(core)
target_link_libraries(flitsim_core PUBLIC Boost::headers fmt::fmt
                      PRIVATE Boost::graph Boost::regex EXPAT::EXPAT ${CSV_LIBRARY} ${METIS_LIBRARY})
