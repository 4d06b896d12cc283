#include "gate/widen.h"

bool allowances_are_alike(const Allowances *a, const Allowances *b)
{
    return a->version == b->version && a->dry == b->dry && a->unmeasured == b->unmeasured;
}

/* `other` may be NULL, for a site that one of the runs did not reach. */
static void widen_site(SiteKey *key, const SiteKey *other)
{
    const Measure least_count =
        MIN(site_key_least_count(key), other != NULL ? site_key_least_count(other) : 0);
    const Measure least_bytes =
        MIN(site_key_least_bytes(key), other != NULL ? site_key_least_bytes(other) : 0);
    if (other != NULL)
        call_amounts_raise(&key->amounts, &other->amounts);
    key->count_span = key->amounts.count - least_count;
    key->bytes_span = measure_or_zero(key->amounts.bytes) - least_bytes;
}

static void widen_callers(SiteKey *key)
{
    for (guint i = 0; i < key->callers->len; i++) {
        CallerKey *caller = key->callers->pdata[i];
        if (caller->is_paired)
            call_amounts_raise(&caller->amounts, &caller->allowance);
    }
    for (guint i = 0; key->partner != NULL && i < key->partner->callers->len; i++) {
        CallerKey *caller = key->partner->callers->pdata[i];
        if (!caller->is_paired)
            g_ptr_array_add(key->callers, caller);
    }
    callers_sort(key->callers);
}

/* A caller that seems to have moved may be another branch with the same figures, so a site that
 * only one side has is always kept. */
static void widen_sites(GPtrArray *keys, GPtrArray *others)
{
    keys_match(others, keys, MATCH_IN_PLACE);
    for (guint i = 0; i < keys->len; i++) {
        SiteKey *key = keys->pdata[i];
        widen_site(key, key->partner);
        widen_callers(key);
        key->site = NULL; /* The sort must keep the order of keys that have no line. */
    }
    for (guint i = 0; i < others->len; i++) {
        SiteKey *other = others->pdata[i];
        if (other->partner == NULL) {
            widen_site(other, NULL);
            g_ptr_array_add(keys, other);
        }
    }
    keys_sort(keys);
}

static void widen_launchers(GArray *launchers, const GArray *others)
{
    const guint sorted = launchers->len;
    for (guint i = 0; i < others->len; i++) {
        const Launcher *other = &g_array_index(others, Launcher, i);
        Launcher *same = launcher_find(launchers, sorted, other->function);
        if (same != NULL)
            same->launches = MAX(same->launches, other->launches);
        else
            g_array_append_vals(launchers, other, 1);
    }
    launchers_sort(launchers);
}

void allowances_widen(Allowances *into, const Allowances *other)
{
    widen_sites(into->keys, other->keys);
    widen_launchers(into->launchers, other->launchers);
    for (CountedId id = 0; id < COUNTED_END; id++) {
        into->totals[id].least = MIN(into->totals[id].least, other->totals[id].least);
        into->totals[id].most = MAX(into->totals[id].most, other->totals[id].most);
    }
}
