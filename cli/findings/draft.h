/* A draft is a finding while its rule writes it. A rule does not work out its saving: it names the
 * edit that its fix makes, and a replay prices that. */
#ifndef AUDIT_DRAFT_H
#define AUDIT_DRAFT_H

#include "base/units.h"
#include "findings/group.h"

enum {
    FAR_MORE = 3 /* One saving is far more than another if it is this many times as large. */
};

/* Findings are ranked by this before their savings. */
typedef enum {
    URGENCY_FAULT,   /* The program may be wrong, not only slow. */
    URGENCY_GROWING, /* A longer run would use up the memory. */
    URGENCY_WASTE,
} Urgency;

typedef struct {
    Finding finding;
    Urgency urgency;
    const Tally *tally; /* Most of its calls are in this tally. It is NULL if it has no calls. */
    /* A real fix does at least the first of these edits, and at most the second. */
    Edit *least, *most;
    Measure extra_ns; /* A process also saves this time, which no call shows, or NOT_MEASURED. */
    Measure rough_ns; /* The rough saving orders the drafts before any is replayed. */
    bool is_in_loop;  /* Its calls are those of the main loop. */
    bool overlaps_kernels; /* The fix may let kernels run side by side. */
    bool stands_alone; /* Its text is about its own line, so it is not joined to similar ones. */
    bool knows_cause;  /* Its rule is general, but the stack shows what these lines are doing. */
    bool is_packages;  /* Its calls are inside a package, and no setting is known to remove them. */
    bool needs_times;  /* A dry run's estimates say nothing about its saving. */
    bool crosses_again;    /* The copies that it removes move the same data again and again. */
    const char *yields_to; /* If this later rule matches the same line, that finding is shown. */
    const Gap *gap; /* Most of the host code that it is about ran in this gap, or it is NULL. */
    double most_worth_ns; /* Unless it is 0, it ranks as if it saved no more than this. */
} Draft;

/* Adds a draft for the running rule, on the group's line. The rule then sets its message, evidence
 * and advice. */
Draft *draft_new(RuleContext *context, const CallGroup *group);

/* Adds a draft about waits. Its evidence is written, and it makes this change to them all. */
Draft *draft_new_for_waits(RuleContext *context, const CallGroup *group, Change change);

/* Adds a draft that has no calls of its own. `line` is the one to change. */
Draft *draft_new_at(RuleContext *context, const Frame *line, const Frame *site_frame);

/* Names another line that takes part, which need make no call. */
void draft_add_frame(Draft *draft, const Frame *frame);

/* Returns the name of data that goes to the host and back. If it returns to another buffer, the
 * finding is about the one that it came from. */
const char *draft_name_trip(Report *report, Draft *draft, const CallGroup *uploads, Fact link);

/* Names another line that takes part. `calls` may be NULL. */
void draft_add_line(Draft *draft, const Calls *calls);

/* The fix makes this change to the calls. Waits that complete a copy go with it, or when it stops
 * blocking. */
void draft_change(Draft *draft, const Calls *calls, Change change);
void draft_change_all(Draft *draft, const CallGroup *group, Change change);

/* The fix may go as far as this change, and need not. */
void draft_change_at_most(Draft *draft, const Calls *calls, Change change);
void draft_change_all_at_most(Draft *draft, const CallGroup *group, Change change);

/* The fix removes this share of the copies, and may remove the host's work on their data too. */
void draft_remove_copies(Draft *draft, const Calls *calls, double share);

static inline bool finding_has_frame(const Finding *finding, const Frame *frame)
{
    return g_ptr_array_find_with_equal_func(finding->frames, frame, frame_same_line, NULL);
}

static inline Edit *draft_priced_edit(const Draft *draft)
{
    return draft->finding.saving_is_upper_bound ? draft->most : draft->least;
}

/* Adds another draft's edits to its own. */
void draft_absorb(Draft *draft, const Draft *other);

/* Folds `other` away, and lists its line in `draft`. If the two have the same rule or line, the fix
 * includes the other's edit. Otherwise it may include it, which widens the saving's range. */
void draft_cover(Draft *draft, Draft *other);

#endif
