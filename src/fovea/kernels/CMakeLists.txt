fovea_layer(kernels USES fovea_base)
