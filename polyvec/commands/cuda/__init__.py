"""--target cuda: puts a stage for the GPU in front of the CPU's plans. Start with `sharing.offload`."""
