#include "motion.h"

void advance(Particle *particles, long count, double seconds) {
    for (long i = 0; i < count; i++) {
        particles[i].speed -= particles[i].place * seconds;
        particles[i].place += particles[i].speed * seconds;
    }
}
