fovea_layer(tasks_detect TORCH USES fovea_workflow)
