fovea_layer(io TORCH USES fovea_base)
