fovea_layer(train TORCH USES fovea_data fovea_nn)
