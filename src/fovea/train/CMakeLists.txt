fovea_layer(train TORCH USES fovea_data fovea_nn fovea_weights)

target_include_directories(fovea_train SYSTEM PRIVATE cluster/gloo_declarations)
set_source_files_properties(cluster/backends.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
