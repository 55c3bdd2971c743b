fovea_layer(score TORCH USES fovea_train fovea_data_study)
