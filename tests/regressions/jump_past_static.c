/* A static constant has its value even where a jump skips its declaration. */
#include <stdio.h>

__attribute__((noinline)) void in_switch(int *a, int n)
{
    for (int i = 0; i < n; i++)
        switch (a[i] & 1) {
            static const int step = 3;
        case 0: a[i] += step; break;
        default: a[i] -= step;
        }
}

__attribute__((noinline)) void past_goto(int *a, int n)
{
    for (int i = 0; i < n; i++) {
        if (a[i] & 2) goto scale;
        static const int factor = 5;
        a[i] += factor;
    scale:
        a[i] *= factor;
    }
}

int main(void)
{
    static int a[600];
    for (int i = 0; i < 600; i++) a[i] = i;
    in_switch(a, 600);
    past_goto(a, 600);
    printf("%d %d %d %d\n", a[300], a[301], a[302], a[303]);
    return 0;
}
