#include "analysis/sweep.h"

#include <glib.h>

enum {
    MOST_WAITING = 1 << 17, /* When this many intervals wait, the earlier half is swept. */
    /* No device runs this many things at once. Past it, times are nonsense and must not cost n². */
    MOST_ACTIVE = 512,
};

typedef struct {
    uint64_t start_ns, end_ns;
    TallyTimes *tally;
    uint32_t kind, flags;
} SweepItem;

struct Sweep {
    GArray *waiting;
    GArray *active; /* SweepItem, in the order in which they started */
    uint64_t now_ns;
    SweepTotals totals;
    /* This joins the totals only if more device work follows. */
    Measure unconfirmed_ns[SWEEP_NONE + 1];
    TallyTimes *last_wait; /* This is the latest wait since a kernel started. */
    GPtrArray *idle_waits; /* These waits have some pending_idle_ns. */
};

Sweep *sweep_new(void)
{
    Sweep *sweep = g_new0(Sweep, 1);
    sweep->waiting = g_array_new(FALSE, FALSE, sizeof(SweepItem));
    sweep->active = g_array_new(FALSE, FALSE, sizeof(SweepItem));
    sweep->idle_waits = g_ptr_array_new();
    return sweep;
}

static void give_slice(Sweep *sweep, const SweepItem *holder, bool device_works, Measure length_ns)
{
    SweepKind kind = holder != NULL ? holder->kind : SWEEP_NONE;
    if (sweep->totals.has_work)
        sweep->unconfirmed_ns[kind] = measure_add(sweep->unconfirmed_ns[kind], length_ns);
    for (size_t i = 0; device_works && i <= SWEEP_NONE; i++) {
        sweep->totals.ns[i] = measure_add(sweep->totals.ns[i], sweep->unconfirmed_ns[i]);
        sweep->unconfirmed_ns[i] = 0;
    }
    /* Idle time is the wait's only once: as idle_after_ns, never also as exposed_ns. */
    if (kind < SWEEP_WAIT && holder->tally != NULL)
        holder->tally->exposed_ns = measure_add(holder->tally->exposed_ns, length_ns);
    TallyTimes *wait = sweep->last_wait;
    if (kind >= SWEEP_WAIT && wait != NULL) {
        if (wait->pending_idle_ns == 0)
            g_ptr_array_add(sweep->idle_waits, wait);
        wait->pending_idle_ns = measure_add(wait->pending_idle_ns, length_ns);
    }
}

/* Sweeps up to `until_ns`, or until nothing is active if that is UINT64_MAX. */
static void advance(Sweep *sweep, uint64_t until_ns)
{
    while (sweep->now_ns < until_ns) {
        SweepItem *items = (SweepItem *)(void *)sweep->active->data;
        const SweepItem *holder = NULL;
        uint64_t slice_end_ns = until_ns;
        bool device_works = false;
        guint kept = 0;
        for (guint i = 0; i < sweep->active->len; i++) {
            if (items[i].end_ns <= sweep->now_ns)
                continue;
            SweepItem *item = &items[kept++];
            if (item != &items[i])
                *item = items[i];
            slice_end_ns = MIN(slice_end_ns, item->end_ns);
            device_works |= (item->flags & SWEEP_DEVICE_WORK) != 0;
            if (holder == NULL || item->kind < holder->kind)
                holder = item;
        }
        sweep->active->len = kept;
        if (slice_end_ns == UINT64_MAX)
            return;
        give_slice(sweep, holder, device_works,
                   measure_from_unsigned(slice_end_ns - sweep->now_ns));
        sweep->now_ns = slice_end_ns;
    }
}

/* Idle time after the last kernel is the program's ending, not a wait's doing. */
static void confirm_idle_time(Sweep *sweep)
{
    for (guint i = 0; i < sweep->idle_waits->len; i++) {
        TallyTimes *wait = sweep->idle_waits->pdata[i];
        wait->idle_after_ns = measure_add(wait->idle_after_ns, wait->pending_idle_ns);
        wait->pending_idle_ns = 0;
    }
    sweep->idle_waits->len = 0;
    sweep->last_wait = NULL;
    for (guint i = 0; i < sweep->active->len; i++) {
        const SweepItem *item = &g_array_index(sweep->active, SweepItem, i);
        if ((item->flags & SWEEP_BLOCKS) && item->end_ns > sweep->now_ns)
            sweep->last_wait = item->tally;
    }
}

static void start_item(Sweep *sweep, const SweepItem *item)
{
    advance(sweep, item->start_ns);
    if (item->flags & SWEEP_DEVICE_WORK)
        sweep->totals.has_work = true;
    if (item->kind == SWEEP_KERNEL)
        confirm_idle_time(sweep);
    else if (item->flags & SWEEP_BLOCKS)
        sweep->last_wait = item->tally;
    if (item->end_ns <= sweep->now_ns)
        return;
    if (sweep->active->len < MOST_ACTIVE) {
        g_array_append_vals(sweep->active, item, 1);
        return;
    }
    for (guint i = 0; i < sweep->active->len; i++) {
        SweepItem *like = &g_array_index(sweep->active, SweepItem, i);
        if (like->kind == item->kind && like->flags == item->flags) {
            like->end_ns = MAX(like->end_ns, item->end_ns);
            return;
        }
    }
    g_array_append_vals(sweep->active, item, 1);
}

static int earlier_first(const void *a, const void *b)
{
    uint64_t a_ns = ((const SweepItem *)a)->start_ns, b_ns = ((const SweepItem *)b)->start_ns;
    return (a_ns > b_ns) - (a_ns < b_ns);
}

/* Intervals come nearly in order, where insertion beats a general sort several times over. */
static void sort_waiting(GArray *waiting)
{
    SweepItem *items = (SweepItem *)(void *)waiting->data;
    size_t moves_left = 8 * (size_t)waiting->len;
    for (guint i = 1; i < waiting->len; i++) {
        SweepItem item = items[i];
        guint place = i;
        for (; place > 0 && items[place - 1].start_ns > item.start_ns; place--)
            items[place] = items[place - 1];
        items[place] = item;
        if (i - place > moves_left) {
            g_array_sort(waiting, earlier_first);
            return;
        }
        moves_left -= i - place;
    }
}

static void sweep_earliest(Sweep *sweep, guint count)
{
    sort_waiting(sweep->waiting);
    for (guint i = 0; i < count; i++)
        start_item(sweep, &g_array_index(sweep->waiting, SweepItem, i));
    g_array_remove_range(sweep->waiting, 0, count);
}

void sweep_add(Sweep *sweep, Interval interval, SweepKind kind, unsigned flags, TallyTimes *tally)
{
    if (interval.end_ns == 0)
        return;
    SweepItem item = {interval.start_ns, interval.end_ns, tally, kind, flags};
    g_array_append_val(sweep->waiting, item);
    if (sweep->waiting->len == MOST_WAITING)
        sweep_earliest(sweep, MOST_WAITING / 2);
}

SweepTotals sweep_finish(Sweep *sweep)
{
    sweep_earliest(sweep, sweep->waiting->len);
    advance(sweep, UINT64_MAX);
    SweepTotals totals = sweep->totals;
    g_array_unref(sweep->waiting);
    g_array_unref(sweep->active);
    g_ptr_array_unref(sweep->idle_waits);
    g_free(sweep);
    return totals;
}
