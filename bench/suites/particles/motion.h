struct Particle {
    double place, speed, mass, others[5];
};

void advance(struct Particle *particles, long count, double seconds);
