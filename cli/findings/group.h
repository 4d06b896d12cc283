/* A group is the tallies from which a rule makes one finding, usually those of one site. A site has
 * several tallies when it is reached by several stacks, or runs in several processes. */
#ifndef AUDIT_FINDINGS_GROUP_H
#define AUDIT_FINDINGS_GROUP_H

#include "findings/context.h"
#include "findings/idioms.h"

struct CallGroup {
    GPtrArray *members;       /* Calls */
    GPtrArray *buffers;       /* Buffer, the most used first */
    const Calls *most_called; /* This member has the most calls, and speaks for the group. */

    /* These are sums over the members. A process is counted once. */
    FactCount facts[FACT_END];
    Measure count, bytes, processes, host_ns, device_ns, exposed_ns;
};

void run_search(RuleContext *context, const Search *search);

/* This key groups the successful calls of each line, whatever their kinds. */
char *line_key(const RuleContext *context, const Calls *calls);

/* `members` must not be empty. The report must own it, as it owns the rest of the group. */
CallGroup group_new(Report *report, GPtrArray *members);

/* Returns the fact's other tally, for the first member that has one, or else NULL. */
const Calls *group_other(const CallGroup *group, Fact fact);

/* Turns a sum over the group's processes into the figure for the one with the most calls. */
Measure group_per_process(const CallGroup *group, Measure sum);

/* Likewise for one device. A process may hold several ranks, one on each. */
Measure group_per_device(const CallGroup *group, Measure sum);

/* Returns how many steps its loop has in one process. */
Measure group_steps(const CallGroup *group);

/* This is for one process, and is rounded down. */
Measure group_calls_per_step(const CallGroup *group);

/* Returns "on each of 20 steps", or "48 times on each of 20 steps". */
const char *group_how_often(Report *report, const CallGroup *group);

/* Returns the buffer's name, or else words such as "a tensor of 8 MiB". */
const char *group_data_name(Report *report, const CallGroup *group);

/* Does the same where the finding is about those of the calls that have this size. */
const char *group_part_name(Report *report, const CallGroup *group, Measure bytes);

/* Returns the downloads whose data these uploads send back, according to the fact `link`. If there
 * are none, it returns the uploads. */
CallGroup group_downloaded(Report *report, const CallGroup *uploads, Fact link);

/* Says whether the uploads hold results that a dry run made up. A boundary condition or a scaling
 * leaves those as they were, and would change real ones. */
static inline bool group_may_miss_changes(const CallGroup *group)
{
    return group->facts[FACT_UNKNOWN].count > 0;
}

#define DRY_RUN_CAUTION \
    " A dry run computes no results, so it cannot see a change that depends on them."

/* Returns a sentence to add to evidence that rests on a sample, or else "". */
const char *sampling_caution(Measure checked, Measure all);

/* Returns a sentence to add to advice that would drop the restoring of a saved copy, or else "". */
const char *restore_caution(const CallGroup *group);

/* Returns the text on a topic, in the words of the framework that made the group's calls. */
static inline const char *text_for(const char *topic, const CallGroup *group)
{
    return framework_text(topic, group->most_called->tally->through);
}

#endif
