#ifdef SIZE_LARGE
#define SIDE 512
#else
#define SIDE 200
#endif
