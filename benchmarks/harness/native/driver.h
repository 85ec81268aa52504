/* What the parts of the driver share. */
#ifndef DRIVER_H
#define DRIVER_H
#include "case.h"

enum { LINE = 64, PAGE = 4096 };

/* Arrays start this far apart within a page, so that they do not share cache sets. */
enum { STAGGER = 5 * LINE };

enum { READ = 1, WRITTEN = 2 };

struct buffer {
    const char *name;
    char type;
    size_t size, lines;
    char *data, *initial;
    unsigned char *use; /* READ and WRITTEN, for each cache line */
};

extern struct buffer buffers[];
extern int buffer_count;

void *allocate(size_t size);
void save_buffers(void);
void restore_buffers(void);
void dump_buffers(void);

/* Sizes the streaming loop by the recorded use of the buffers, and returns the bytes that it moves. */
size_t prepare_stream(void);
void stream(void *unused);

#endif
