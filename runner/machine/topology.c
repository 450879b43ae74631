#include "runner/machine/topology.h"

#include <hwloc.h>

static void describe_caches_above(hwloc_obj_t object, UbMachine *machine) {
    for (; object; object = object->parent) {
        if (!hwloc_obj_type_is_dcache(object->type))
            continue;
        const struct hwloc_cache_attr_s *cache = &object->attr->cache;
        unsigned level = cache->depth - 1;
        if (level >= UB_LEVEL_MEMORY || cache->size == 0)
            continue;
        machine->levels[level].bytes = (double)cache->size;
        machine->levels[level].ways = cache->associativity > 0 ? cache->associativity : 0;
        if (level == UB_LEVEL_L1 && cache->linesize >= sizeof(void *))
            machine->line_bytes = (int)cache->linesize;
    }
}

void ub_describe_caches(int core, UbMachine *machine) {
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0)
        return;
    if (hwloc_topology_load(topology) == 0) {
        hwloc_obj_t unit = hwloc_get_pu_obj_by_os_index(topology, (unsigned)core);
        describe_caches_above(unit ? unit : hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, 0),
                              machine);
    }
    hwloc_topology_destroy(topology);
}
