/* A struct may be allocated short of its last member. The guard must test that member's page before its other tests
   use the value.
   options: --branches wccv
*/
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

struct header { int always; unsigned optional; };

__attribute__((noinline)) void in_a_split(int *out, const int *wanted, const struct header *header, int n)
{
    for (int i = 0; i < n; i++) {
        int x = header->always;
        if (wanted[i] && i < (int)header->optional) x = x / wanted[i] + x % wanted[i];
        out[i] = x;
    }
}

__attribute__((noinline)) void in_a_subscript(int *out, const int *wanted, const struct header *header, unsigned n)
{
    for (unsigned i = 0; i < n; i++) out[i] = header->always + (wanted[i] ? wanted[i + header->optional] : 1);
}

int main(void)
{
    static int out[600], never[600];
    long size = sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int *always = (int *)(pages + size) - 1;
    mprotect(pages + size, size, PROT_NONE);
    *always = 7;
    in_a_split(out, never, (const struct header *)always, 600);
    printf("%d\n", out[599]);
    in_a_subscript(out, never, (const struct header *)always, 600);
    printf("%d\n", out[599]);
    return 0;
}
