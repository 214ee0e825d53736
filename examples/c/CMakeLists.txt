cmake_minimum_required(VERSION 3.22)
project(dimuon C)

find_package(barn REQUIRED)
add_executable(dimuon dimuon.c)
target_link_libraries(dimuon PRIVATE barn::barn)
