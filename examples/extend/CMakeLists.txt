cmake_minimum_required(VERSION 3.22)
project(mysim LANGUAGES CXX)

find_package(flitsim 0.1 REQUIRED)

flitsim_add_program(mysim east_first.cpp head_waits.cpp nearby.cpp two_choices.cpp wheel.cpp)
