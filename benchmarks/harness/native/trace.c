/* Records which cache lines a kernel uses. A build with -fsanitize=thread calls a function at every memory access;
 * these stand in for the sanitizer's library, so no suite has to count its kernels' bytes. */
#include <stdint.h>

#include "driver.h"

static void record(const void *address, size_t size, int use)
{
    for (struct buffer *b = buffers; b < buffers + buffer_count; b++) {
        size_t offset = (uintptr_t)address - (uintptr_t)b->data;
        if (offset < b->size) {
            for (size_t line = offset / LINE; line * LINE < offset + size && line < b->lines; line++)
                b->use[line] |= use;
            return;
        }
    }
}

#define HOOKS(size)                                                                 \
    void __tsan_read##size(void *address) { record(address, size, READ); }          \
    void __tsan_write##size(void *address) { record(address, size, WRITTEN); }      \
    void __tsan_unaligned_read##size(void *address) { record(address, size, READ); } \
    void __tsan_unaligned_write##size(void *address) { record(address, size, WRITTEN); }

HOOKS(1)
HOOKS(2)
HOOKS(4)
HOOKS(8)
HOOKS(16)

void __tsan_read_range(void *address, size_t size) { record(address, size, READ); }
void __tsan_write_range(void *address, size_t size) { record(address, size, WRITTEN); }
void __tsan_func_entry(void *caller) { (void)caller; }
void __tsan_func_exit(void) {}
void __tsan_init(void) {}
