fovea_layer(data TORCH USES fovea_io)
