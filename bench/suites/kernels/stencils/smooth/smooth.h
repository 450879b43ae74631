#ifdef SIZE_LARGE
#define SIDE 1000
#else
#define SIDE 300
#endif
