fovea_layer(tasks_classify TORCH USES fovea_workflow)
