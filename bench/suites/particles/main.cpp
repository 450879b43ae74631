// Particles on springs. The argument is their number.
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "motion.h"

int main(int argc, char **argv) {
    const long updates = 50000000, count = argc == 2 ? std::strtol(argv[1], nullptr, 10) : 0;
    if (count < 1)
        return EXIT_FAILURE;
    std::vector<Particle> particles(count, Particle{1, 0, 1, {}});
    for (long step = 0; step < updates / count; step++)
        advance(particles.data(), count, 1e-3);
    std::printf("%ld particles, the first at %.3f\n", count, particles[0].place);
}
