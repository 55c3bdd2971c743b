fovea_layer(infer TORCH USES fovea_base)
