#include "commands/gate_options.h"

#include "base/quantity.h"

static char *limit_options[FIGURE_END];
static char *baseline_option, *tolerance_option, *per_option;
static char **fail_on_options, **accept_options;
static gboolean warn_only_option;

#define TEXT_OPTION(name, target, help, value)                 \
    {                                                          \
        name, 0, 0, G_OPTION_ARG_FILENAME, target, help, value \
    }
#define LIMIT_OPTION(id, name, description, is_bytes, kinds, column) \
    TEXT_OPTION(name, &limit_options[id], description ", at most", (is_bytes) ? "SIZE" : "N"),

const GOptionEntry budget_options[] = {
    FIGURES(LIMIT_OPTION) /* one for each figure */
    TEXT_OPTION("per", &per_option,
                "Hold each process, occurrence of --range or test to the budget",
                "run|process|occurrence|test"),
    TEXT_OPTION("baseline", &baseline_option, "Hold each site to its allowance in this file",
                "FILE"),
    TEXT_OPTION("tolerance", &tolerance_option, "Let a site pass its allowance by this much, as 5%",
                "PERCENT"),
    {"fail-on", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &fail_on_options,
     "Fail on any finding of this rule; may be repeated", "RULE"},
    {"accept", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &accept_options,
     "Trust the capture despite this caveat; may be repeated", "KIND"},
    {"warn-only", 0, 0, G_OPTION_ARG_NONE, &warn_only_option, "Exit 0 when over budget", NULL},
    {0},
};

static bool blame(const char *option, GError **error)
{
    g_prefix_error(error, "--%s: ", option);
    return false;
}

/* Each value may be a list, with commas. */
static bool add_names(GPtrArray *names, char **values, bool (*check)(const char *, GError **),
                      GError **error)
{
    for (char **value = values; value != NULL && *value != NULL; value++) {
        g_auto(GStrv) words = g_strsplit(**value != '\0' ? *value : ",", ",", -1);
        for (char **word = words; *word != NULL; word++) {
            if (!check(g_strstrip(*word), error))
                return false;
            g_ptr_array_add(names, (void *)g_intern_string(*word));
        }
    }
    return true;
}

bool budget_apply_options(Budget *budget, GError **error)
{
    Limits *limits = &budget->limits;
    if (limits->scope.range != NULL) {
        /* The settings' budgets were written for the whole run, or for their own ranges. */
        Scope scope = limits->scope;
        budget->displaced_by_range = budget_any(budget);
        *limits = limits_none();
        limits->scope = scope;
        g_array_set_size(budget->range_limits, 0);
        g_ptr_array_set_size(budget->fail_on, 0);
        budget->baseline = NULL;
    }
    for (FigureId i = 0; i < FIGURE_END; i++) {
        if (limit_options[i] != NULL && !limit_parse(i, limit_options[i], &limits->max[i], error))
            return blame(figures[i].limit, error);
    }
    if (per_option != NULL && !per_parse(per_option, &limits->scope.per, error))
        return blame("per", error);
    if (tolerance_option != NULL &&
        !quantity_parts_per_million(tolerance_option, &budget->tolerance_ppm, error))
        return blame("tolerance", error);
    if (!add_names(budget->fail_on, fail_on_options, rule_name_check, error))
        return blame("fail-on", error);
    if (!add_names(budget->accept, accept_options, caveat_name_check, error))
        return blame("accept", error);
    budget->baseline = baseline_option != NULL ? baseline_option : budget->baseline;
    budget->warn_only |= warn_only_option;
    if (tolerance_option != NULL && budget->baseline == NULL)
        return fail(error, "--tolerance applies to a baseline's sites; name one with --baseline");
    if (!budget_any(budget) && budget->displaced_by_range)
        return fail(error, "--range sets aside the budgets of audit.yml; leave it out to use them, "
                           "or add a limit or --baseline for this range");
    if (!budget_any(budget))
        return fail(error, "there is no limit and no baseline to gate on; give a limit such as "
                           "--max-bytes 64MiB, or start a baseline with --baseline FILE --update");
    if (per_option != NULL && !limits_any(limits) && budget->baseline == NULL)
        return fail(error, "--per applies to a limit or a baseline; give one, or write 'per:' "
                           "under the range in audit.yml");
    return limits_check(limits, error);
}

void budget_append_options(const Budget *budget, GPtrArray *words)
{
    scope_append_options(&budget->limits.scope, words);
    /* The default needs saying where it overrides the settings. */
    if (per_option != NULL && budget->limits.scope.per == PER_RUN)
        g_ptr_array_add(words, g_strdup("--per=run"));
    for (guint i = 0; i < budget->accept->len; i++)
        g_ptr_array_add(words, g_strconcat("--accept=", budget->accept->pdata[i], NULL));
}
