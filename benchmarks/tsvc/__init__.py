"""The 151 loop patterns of the Test Suite for Vectorizing Compilers. kernels/tsvc.h credits its authors."""
