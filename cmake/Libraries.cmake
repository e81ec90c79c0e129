# The libraries that flitsim links. An installed copy reads this too, because its own are static.

# The shared Boost.Graph loads ICU, which takes longer than a small simulation.
find_library(FLITSIM_STATIC_BOOST libboost_graph.a)
if(FLITSIM_STATIC_BOOST AND NOT DEFINED Boost_USE_STATIC_LIBS)
  set(Boost_USE_STATIC_LIBS ON)
endif()
find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS graph iostreams regex)
find_package(BZip2 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(EXPAT REQUIRED)
find_package(fmt REQUIRED)
find_package(muparser REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)
find_package(Threads REQUIRED)
find_package(yaml-cpp REQUIRED)
