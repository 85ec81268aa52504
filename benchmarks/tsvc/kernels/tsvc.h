/* The arrays that the kernels work on.
 *
 * The loop patterns, their names and their sizes are those of the Test Suite for Vectorizing Compilers by David
 * Callahan, Jack Dongarra and David Levine (1988), as extended and put into C by Saeed Maleki, Yaoqing Gao, Maria
 * Garzaran, Tommy Wong and David Padua (2011), and kept by the University of Bristol's HPC group as TSVC_2.
 * The code here is ours, written from what each loop computes. */
#ifndef TSVC_H
#define TSVC_H

#define N 32000
#define SIDE 256
#define ALIGNED __attribute__((aligned(64)))

extern ALIGNED float a[N], b[N], c[N], d[N], e[N], x[N];
extern ALIGNED float aa[SIDE][SIDE], bb[SIDE][SIDE], cc[SIDE][SIDE], flat[SIDE * SIDE];
extern ALIGNED int choice[N];

/* Searches leave their indices here: added into a float result, a wrong one could round away. */
extern int found[2];

/* The public suite makes its first pointer restrict and then overlaps it, which is undefined. */
extern float *view, *second_view;

#endif
