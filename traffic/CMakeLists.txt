find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS iostreams)

flitsim_layer(traffic)
target_link_libraries(flitsim_traffic PUBLIC flitsim_core PRIVATE Boost::iostreams)
