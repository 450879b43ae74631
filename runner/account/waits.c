#include "runner/account/waits.h"

#include "ubound/backports.h"
#include "ubound/result.h"

typedef struct {
    UbRuntimeCall call;
    double seconds;
} Site;

struct UbWaits {
    GArray *sites; /* a program has few, so they are searched */
};

UbWaits *ub_waits_new(void) {
    return ub_memdup(&(UbWaits){g_array_new(false, false, sizeof(Site))}, sizeof(UbWaits));
}

void ub_waits_free(UbWaits *waits) {
    g_array_unref(waits->sites);
    g_free(waits);
}

void ub_waits_add(UbWaits *waits, const UbRuntimeCall *call, double seconds) {
    for (guint i = 0; i < waits->sites->len; i++) {
        Site *site = &g_array_index(waits->sites, Site, i);
        if (site->call.site.address == call->site.address &&
            site->call.site.image == call->site.image && site->call.callee == call->callee) {
            site->seconds += seconds;
            return;
        }
    }
    g_array_append_val(waits->sites, ((Site){*call, seconds}));
}

static void name_site(UbCodePlace site, UbWaitResult *wait) {
    const UbRoutine *routine = ub_image_routine_at(site.image, site.address);
    UbSourcePlace place = ub_written_place(site.image, site.address);
    const char *function = place.function || !routine ? place.function : routine->name;
    wait->function = function ? ub_demangle(function) : NULL;
    wait->file = g_strdup(place.file);
    wait->line = place.line;
}

void ub_list_waits(const UbWaits *waits, int runs, GPtrArray *list, guint most) {
    for (guint i = 0; i < waits->sites->len; i++) {
        const Site *site = &g_array_index(waits->sites, Site, i);
        UbWaitResult *wait = ub_add_wait(list);
        wait->callee = g_strdup(site->call.callee);
        wait->is_access = site->call.kind == UB_CALL_ACCESS;
        wait->seconds = site->seconds / runs;
        if (site->call.site.image)
            name_site(site->call.site, wait);
    }
    ub_condense_waits(list, most);
}
