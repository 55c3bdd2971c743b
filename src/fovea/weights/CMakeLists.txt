fovea_layer(weights TORCH USES fovea_base)
