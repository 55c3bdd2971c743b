fovea_layer(nn TORCH USES fovea_kernels)
