/* Cools particles, which takes two of their eight fields. After: those two have an array of their
 * own. */
#include "harness.h"

enum { COUNT = 4000000, PASSES = 90 };

typedef struct {
    double energy, loss;
} Heat;

typedef struct {
    double position[3], velocity[3];
    Heat heat;
} Particle;

KERNEL void before(size_t n, Particle *particles, double step) {
    for (size_t i = 0; i < n; i++)
        particles[i].heat.energy -= step * particles[i].heat.loss;
}

KERNEL void after(size_t n, Heat *heats, double step) {
    for (size_t i = 0; i < n; i++)
        heats[i].energy -= step * heats[i].loss;
}

int main(int argc, char **argv) {
    bool is_after = wants_after(argc, argv);
    Particle *particles = zeros(COUNT * sizeof *particles);
    Heat *heats = zeros(COUNT * sizeof *heats);
    for (size_t i = 0; i < COUNT; i++)
        particles[i].heat = heats[i] = (Heat){.energy = 1, .loss = random_fraction()};
    const double step = 0.001;
    double start = now();
    for (int pass = 0; pass < PASSES; pass++)
        is_after ? after(COUNT, heats, step) : before(COUNT, particles, step);
    double seconds = now() - start, energy = 0;
    for (size_t i = 0; i < COUNT; i++)
        energy += is_after ? heats[i].energy : particles[i].heat.energy;
    return report(seconds, energy);
}
