fovea_layer(cli TORCH USES fovea_tasks)

add_executable(fovea main.cpp)
target_link_libraries(fovea PRIVATE fovea_cli)
