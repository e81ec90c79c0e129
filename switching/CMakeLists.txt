flitsim_layer(switching)
target_link_libraries(flitsim_switching PUBLIC flitsim_routing PRIVATE Threads::Threads)
