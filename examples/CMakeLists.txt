# Programs on the installed library:
#   cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=$HOME/.local
#   cmake --build build/examples
cmake_minimum_required(VERSION 3.24)
project(FoveaExamples LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(Fovea REQUIRED COMPONENTS predict train)
endif()

add_executable(classify_pixels classify_pixels/main.cpp)
target_link_libraries(classify_pixels PRIVATE Fovea::predict)

add_executable(two_inputs two_inputs/main.cpp)
target_link_libraries(two_inputs PRIVATE Fovea::train)

if(NOT PROJECT_IS_TOP_LEVEL)
  fovea_use_libtorch(two_inputs)
endif()
