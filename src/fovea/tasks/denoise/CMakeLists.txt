fovea_layer(tasks_denoise TORCH USES fovea_workflow)
