# Builds the C examples against an installed kgen:
#
#     cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(kgen-examples LANGUAGES C)

find_package(kgen 0.1 REQUIRED)

add_executable(softmax softmax.c)
target_link_libraries(softmax PRIVATE kgen::kgen)

add_executable(calculator calculator/main.c calculator/parse.c)
target_link_libraries(calculator PRIVATE kgen::kgen)

add_executable(deploy deploy/main.c)
kgen_embed(deploy deploy/nearest.kir TARGETS host sm_80 gfx942 spirv)
target_link_libraries(deploy PRIVATE kgen::runtime)
