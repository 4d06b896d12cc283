#include "compare/match.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum {
    MAX_SITES = 12
};

#define SITE(what, text, times)                                            \
    {                                                                      \
        .kind = (what), .file = "a.cu", .function = "f", .source = (text), \
        .amounts.count = (times)                                           \
    }
#define UP(text, times) SITE(KIND_H2D, text, times)
#define SYNC(times) SITE(KIND_SYNC, "cudaDeviceSynchronize();", times)
#define SITES(...) ((SiteKey[]){__VA_ARGS__, {0}})

static GPtrArray *pointers_to(SiteKey *keys)
{
    GPtrArray *pointers = g_ptr_array_new();
    for (; keys->kind != 0; keys++)
        g_ptr_array_add(pointers, keys);
    return pointers;
}

static void match(SiteKey *before, SiteKey *after)
{
    g_autoptr(GPtrArray) old_keys = pointers_to(before);
    g_autoptr(GPtrArray) new_keys = pointers_to(after);
    keys_match(old_keys, new_keys, MATCH_SITES_ONLY);
}

/* `expected` has a character for each later site: the index of its partner, or '+' for none. */
static void assert_pairs(SiteKey *before, SiteKey *after, const char *expected)
{
    match(before, after);
    char found[MAX_SITES] = "";
    for (size_t i = 0; after[i].kind != 0; i++)
        found[i] = (char)(after[i].partner != NULL ? '0' + (after[i].partner - before) : '+');
    assert_string_equal(found, expected);
}

static void neighbours_tell_which_identical_line_is_new(void **state)
{
    (void)state;
    assert_pairs(SITES(SYNC(1), UP("a", 1), UP("b", 1), SYNC(1)),
                 SITES(SYNC(1), UP("a", 1), SYNC(1), UP("b", 1), SYNC(1)), "01+23");
    assert_pairs(SITES(UP("a", 1), SYNC(1)), SITES(SYNC(1), UP("a", 1), SYNC(1)), "+01");
}

static void identical_lines_may_change_places(void **state)
{
    (void)state;
    assert_pairs(SITES(SYNC(1), SYNC(100)), SITES(SYNC(100), SYNC(1)), "10");
}

static void text_outweighs_figures_and_order(void **state)
{
    (void)state;
    assert_pairs(SITES(UP("a", 1), UP("b", 9)), SITES(UP("b", 1), UP(" a ", 9)), "10");
}

static void a_reworded_line_is_told_from_a_new_one(void **state)
{
    (void)state;
    assert_pairs(SITES(UP("copy(field, n)", 1)),
                 SITES(UP("copy(flag)", 5), UP("copy(field + i, n)", 9)), "+0");
}

static void an_edited_line_keeps_its_own_ceiling(void **state)
{
    (void)state;
    assert_pairs(SITES(UP("copy(d_a, a, n)", 100), UP("copy(d_b, b, m)", 1)),
                 SITES(UP("copy(d_b, b, 90 * m)", 90)), "1");
    assert_pairs(SITES(UP("copy(d_a, a, n)", 2), UP("copy(d_b, b, m)", 1)),
                 SITES(UP("copy(d_a, a, n / 2)", 1), UP("copy(d_b, b, 2 * m)", 2)), "01");
    assert_pairs(SITES(UP("copy(d_a, a, n)", 100), UP("copy(d_b, b, m)", 9)),
                 SITES(UP("CHECK(copy(d_b, b, m))", 8), UP("CHECK(copy(d_a, a, n))", 99)), "10");
}

static void a_new_copy_does_not_inherit_a_removed_ones_ceiling(void **state)
{
    (void)state;
    assert_pairs(SITES(UP("cudaMemcpy(d_a, a, n * sizeof(int), cudaMemcpyDefault);", 100)),
                 SITES(UP("cudaMemcpy(d_flag, &flag, sizeof(int), cudaMemcpyDefault);", 1)), "+");
    assert_pairs(SITES(UP("copy(a)", 100)), SITES(UP("copy(renamed)", 100)), "0");
}

static void without_debug_information_a_function_may_be_inlined(void **state)
{
    (void)state;
    SiteKey before[] = {UP("a", 100), UP("b", 1), {0}};
    SiteKey after[] = {UP(NULL, 1), UP(NULL, 100), UP(NULL, 7), {0}};
    before[1].function = "inlined";
    for (size_t i = 0; after[i].kind != 0; i++)
        after[i].file = NULL;
    assert_pairs(before, after, "10+");
}

static void without_text_the_site_that_grew_keeps_its_place(void **state)
{
    (void)state;
    assert_pairs(SITES(UP(NULL, 1), UP(NULL, 100)), SITES(UP(NULL, 100), UP(NULL, 100)), "01");
}

static void a_site_moves_only_with_its_kind_and_figures(void **state)
{
    (void)state;
    SiteKey others[] = {SITE(KIND_D2H, "a", 2), UP("a", 1), UP("a", 1), UP("a", 2), {0}};
    others[1].function = others[3].function = "g";
    others[2].file = others[3].file = "b.cu";
    assert_pairs(SITES(UP("a", 2)), others, "+++0");
}

static void figures_alone_do_not_move_what_a_dry_run_may_hide(void **state)
{
    (void)state;
    SiteKey before[] = {SITE(KIND_ALLOC, "take(&work, bytes)", 1), {0}};
    before[0].may_be_hidden = true;
    assert_pairs(before, SITES(SITE(KIND_ALLOC, "take(&extra, 8 << 20)", 1)), "+");
    assert_pairs(before, SITES(SITE(KIND_ALLOC, "take(&scratch, size)", 1)), "0");
}

/* Shuffles distinct lines, rewords some, and adds one. */
static void random_harmless_edits_leave_only_the_added_site(void **state)
{
    (void)state;
    static const char *const texts[] = {"0", "1", "2", "3", "4", "5", "6", "7", "8", "9"};
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    for (int round = 0; round < 2000; round++) {
        SiteKey before[MAX_SITES] = {0}, after[MAX_SITES] = {0};
        int count = g_rand_int_range(random, 1, 10);
        for (int i = 0; i < count; i++) {
            CallKind kind = g_rand_boolean(random) ? KIND_H2D : KIND_SYNC;
            before[i] = after[i] = (SiteKey)SITE(kind, texts[i], g_rand_int_range(random, 1, 4));
            after[i].source = g_rand_boolean(random) ? texts[i] : "reworded";
        }
        after[count] = (SiteKey)UP("added", 77);
        for (int i = count; i > 0; i--) {
            SiteKey *other = &after[g_rand_int_range(random, 0, i + 1)], kept = after[i];
            after[i] = *other;
            *other = kept;
        }
        match(before, after);
        for (int i = 0; i <= count; i++)
            assert_int_equal(after[i].partner != NULL ? after[i].partner->amounts.count : 77,
                             after[i].amounts.count);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(neighbours_tell_which_identical_line_is_new),
        cmocka_unit_test(identical_lines_may_change_places),
        cmocka_unit_test(text_outweighs_figures_and_order),
        cmocka_unit_test(a_reworded_line_is_told_from_a_new_one),
        cmocka_unit_test(an_edited_line_keeps_its_own_ceiling),
        cmocka_unit_test(a_new_copy_does_not_inherit_a_removed_ones_ceiling),
        cmocka_unit_test(without_debug_information_a_function_may_be_inlined),
        cmocka_unit_test(without_text_the_site_that_grew_keeps_its_place),
        cmocka_unit_test(a_site_moves_only_with_its_kind_and_figures),
        cmocka_unit_test(figures_alone_do_not_move_what_a_dry_run_may_hide),
        cmocka_unit_test(random_harmless_edits_leave_only_the_added_site),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
