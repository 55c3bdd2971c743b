fovea_layer(data TORCH USES fovea_base)
target_link_libraries(fovea_data PRIVATE ${CMAKE_DL_LIBS})
