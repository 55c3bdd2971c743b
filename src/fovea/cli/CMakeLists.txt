fovea_layer(cli TORCH USES fovea_tasks)
