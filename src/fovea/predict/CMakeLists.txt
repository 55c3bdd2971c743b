fovea_layer(predict TORCH USES fovea_tasks)
