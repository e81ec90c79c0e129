flitsim_layer(traffic)
target_link_libraries(flitsim_traffic PUBLIC flitsim_core PRIVATE Boost::iostreams BZip2::BZip2)
