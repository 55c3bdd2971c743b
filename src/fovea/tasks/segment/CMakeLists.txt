fovea_layer(tasks_segment TORCH USES fovea_workflow)
