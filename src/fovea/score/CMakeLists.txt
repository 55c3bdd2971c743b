fovea_layer(score TORCH USES fovea_train)
