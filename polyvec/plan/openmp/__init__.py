"""Plans a loop as `omp simd` loops over strips of iterations."""
