# cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(SextantExample LANGUAGES CXX)

find_package(Sextant 0.2 REQUIRED)
add_executable(list_findings list_findings.cpp)
target_link_libraries(list_findings PRIVATE Sextant::Sextant)
add_executable(total_usage total_usage.cpp)
target_link_libraries(total_usage PRIVATE Sextant::Sextant)
