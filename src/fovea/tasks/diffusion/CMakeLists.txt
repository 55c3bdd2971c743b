fovea_layer(tasks_diffusion TORCH USES fovea_workflow)
