fovea_layer(infer TORCH USES fovea_data_transform)
