fovea_layer(tasks_superres TORCH USES fovea_workflow)
