/* Many nested conditional assignments to a dead variable take no exponential time. */
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) void f(int *restrict o, const int *a, const int *b, int n) {
    int x = 0;
    for (int i = 0; i < n; i++) {
        if (a[i] > 0) { if (b[i] & 1) x = 0; }
        if (a[i] > 1) { if (b[i] & 2) x = 1; }
        if (a[i] > 2) { if (b[i] & 3) x = 2; }
        if (a[i] > 3) { if (b[i] & 4) x = 3; }
        if (a[i] > 4) { if (b[i] & 5) x = 4; }
        if (a[i] > 5) { if (b[i] & 6) x = 5; }
        if (a[i] > 6) { if (b[i] & 7) x = 6; }
        if (a[i] > 7) { if (b[i] & 8) x = 7; }
        if (a[i] > 8) { if (b[i] & 9) x = 8; }
        if (a[i] > 9) { if (b[i] & 10) x = 9; }
        if (a[i] > 10) { if (b[i] & 11) x = 10; }
        if (a[i] > 11) { if (b[i] & 12) x = 11; }
        if (a[i] > 12) { if (b[i] & 13) x = 12; }
        if (a[i] > 13) { if (b[i] & 14) x = 13; }
        if (a[i] > 14) { if (b[i] & 15) x = 14; }
        if (a[i] > 15) { if (b[i] & 16) x = 15; }
        if (a[i] > 16) { if (b[i] & 17) x = 16; }
        if (a[i] > 17) { if (b[i] & 18) x = 17; }
        if (a[i] > 18) { if (b[i] & 19) x = 18; }
        if (a[i] > 19) { if (b[i] & 20) x = 19; }
        if (a[i] > 20) { if (b[i] & 21) x = 20; }
        if (a[i] > 21) { if (b[i] & 22) x = 21; }
        if (a[i] > 22) { if (b[i] & 23) x = 22; }
        if (a[i] > 23) { if (b[i] & 24) x = 23; }
        if (a[i] > 24) { if (b[i] & 25) x = 24; }
        if (a[i] > 25) { if (b[i] & 26) x = 25; }
        if (a[i] > 26) { if (b[i] & 27) x = 26; }
        if (a[i] > 27) { if (b[i] & 28) x = 27; }
        if (a[i] > 28) { if (b[i] & 29) x = 28; }
        if (a[i] > 29) { if (b[i] & 30) x = 29; }
        o[i] = a[i] + 1;
    }
}

int main(void)
{
    static int o[256], a[256];
    for (int i = 0; i < 256; i++) a[i] = i;
    f(o, a, a, 256);
    unsigned long sum = 0;
    for (int i = 0; i < 256; i++) sum = sum * 31 + (unsigned long)o[i];
    printf("%lu\n", sum);
    return 0;
}
