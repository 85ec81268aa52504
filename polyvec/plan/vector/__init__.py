"""Plans a loop as explicit vectors. Nests and intrinsics use the same recipes."""
