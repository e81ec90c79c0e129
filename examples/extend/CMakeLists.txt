cmake_minimum_required(VERSION 3.22)
project(mysim LANGUAGES CXX)

find_package(flitsim 0.2 REQUIRED)

file(GLOB components CONFIGURE_DEPENDS *.cpp)
flitsim_add_program(mysim ${components})
