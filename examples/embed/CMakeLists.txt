cmake_minimum_required(VERSION 3.22)
project(remote_reads LANGUAGES CXX)

find_package(flitsim 0.2 REQUIRED)

add_executable(remote_reads main.cpp)
target_link_libraries(remote_reads PRIVATE flitsim::sim)
