add_executable(two_inputs two_inputs/main.cpp)
target_link_libraries(two_inputs PRIVATE fovea_train)
fovea_use_libtorch(two_inputs)
