#ifdef OTHER_HEADER
static inline float bias(float x) { return x - 1; }
#else
static inline float bias(float x) { return x + 1; }
#endif
