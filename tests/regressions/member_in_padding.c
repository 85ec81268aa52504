/* A struct copy includes a member that another build puts into the padding.
   build: -DTAGGED  */
#include <stdio.h>
#include <stdlib.h>
struct s {
    int a;
    short b;
#ifdef TAGGED
    short tag;
#endif
};
__attribute__((noinline)) void f(struct s *restrict o, const struct s *p, int n) {
    for (int i = 0; i < n; i++) { o[i] = p[i]; o[i].a++; }
}

int main(void)
{
    static struct s o[256], p[256];
#ifdef TAGGED
    p[5].tag = 7;
    f(o, p, 256);
    printf("%d\n", o[5].tag);
#endif
    return 0;
}
