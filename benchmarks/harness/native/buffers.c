/* The data of a case: making it, putting it back, and writing it out. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver.h"

enum { MAX_BUFFERS = 64 };
struct buffer buffers[MAX_BUFFERS];
int buffer_count;

double uniform(double low, double high)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return low + (high - low) * (double)(state >> 11) * 0x1p-53;
}

void fill(float *data, size_t count, double low, double high)
{
    for (size_t i = 0; i < count; i++)
        data[i] = (float)uniform(low, high);
}

void *allocate(size_t size)
{
    void *memory;
    if (posix_memalign(&memory, PAGE, size + 1))
        abort();
    return memset(memory, 0, size);
}

void watch(const char *name, char type, void *data, size_t size)
{
    size_t lines = (size + LINE - 1) / LINE;
    if (buffer_count == MAX_BUFFERS)
        abort();
    buffers[buffer_count++] = (struct buffer){name, type, size, lines, data, allocate(size), allocate(lines)};
}

void *new_buffer(const char *name, char type, size_t size)
{
    size_t offset = (size_t)buffer_count * STAGGER % PAGE;
    char *data = (char *)allocate(offset + size) + offset;
    watch(name, type, data, size);
    return data;
}

float *new_floats(const char *name, size_t count, double low, double high)
{
    float *data = new_buffer(name, 'f', count * sizeof *data);
    fill(data, count, low, high);
    return data;
}

void save_buffers(void)
{
    for (struct buffer *b = buffers; b < buffers + buffer_count; b++)
        memcpy(b->initial, b->data, b->size);
}

void restore_buffers(void)
{
    for (struct buffer *b = buffers; b < buffers + buffer_count; b++)
        if (memchr(b->use, WRITTEN, b->lines) || memchr(b->use, READ | WRITTEN, b->lines))
            memcpy(b->data, b->initial, b->size);

    /* The copies have pushed inputs out of the cache; a kernel called in a loop would find them there. */
    for (struct buffer *b = buffers; b < buffers + buffer_count; b++)
        for (size_t line = 0; line < b->lines; line++)
            if (b->use[line])
                (void)*(volatile char *)(b->data + line * LINE);
}

void dump_buffers(void)
{
    for (struct buffer *b = buffers; b < buffers + buffer_count; b++) {
        printf("%s %c %zu\n", b->name, b->type, b->size);
        fwrite(b->data, 1, b->size, stdout);
    }
}
