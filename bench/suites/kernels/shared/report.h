void report(const char *kernel, int side, double value);
