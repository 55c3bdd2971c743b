fovea_layer(data_study TORCH USES fovea_data_transform)
