"""What every suite uses to build, check and time its kernels."""
