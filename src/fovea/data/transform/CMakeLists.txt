fovea_layer(data_transform TORCH USES fovea_data fovea_io)
