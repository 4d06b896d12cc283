#include "results/source_flow.h"

#include "base/file.h"
#include "base/regex.h"
#include "lines/code_line.h"

#include <string.h>

typedef enum {
    LANGUAGE_C,
    LANGUAGE_PYTHON,
    LANGUAGE_FORTRAN,
    LANGUAGE_END
} Language;

typedef enum {
    PATTERN_BLANK, /* These are comments, strings and directives. */
    PATTERN_LOOP,
    PATTERN_COUNTED, /* The loop's header leaves it to a counter. */
    PATTERN_BREAK,
    PATTERN_RETURN,
    PATTERN_FUNCTION,
    PATTERN_WORK, /* The statement may use the GPU. */
    PATTERN_CHECK,
    PATTERN_END
} Pattern;

#define NEVER "^(?!)"
#define C_RELEASE "cu\\w*(Free|Destroy|Reset|Release)\\w*"
#define C_HARMLESS                                                                            \
    "if|for|while|switch|return|sizeof|assert|exit|abort|free|f?printf|f?puts|fflush|fclose|" \
    "getenv|"                                                                                 \
    "atoi|f?absf?|sqrtf?|f?maxf?|isnan|isfinite|" C_RELEASE

/* NOLINTBEGIN(bugprone-suspicious-missing-comma) */
static const char *const patterns[LANGUAGE_END][PATTERN_END] = {
    [LANGUAGE_C] = {"//[^\n]*|/\\*(?s:.*?)\\*/|\"(?:\\\\.|[^\"\\\\\n])*+\"|'(?:\\\\.|[^'\\\\\n])'|"
                    "(?m:^[ \t]*#(?:\\\\\r?\n|[^\n])*+)",
                    "\\b(for|while|do)\\b",
                    "^(?![\\s\\S]*\\b(while|do)\\b)[\\s\\S]*\\bfor\\s*\\((?:[^;]*:[^;]*$|[^;]*;"
                    "\\s*(\\w+)\\s*(?:[<>]|!=)[^;&|]*;[^;]*\\b\\2\\b)",
                    "\\bbreak\\b", "\\b(return|goto)\\b", "\\)",
                    "<<<|\\b(?!(" C_HARMLESS ")\\b)\\w+\\s*(<[^;()]*>\\s*)?\\((?!\\s*" C_RELEASE
                    ")",
                    NEVER},
    [LANGUAGE_PYTHON] = {"#[^\n]*|(\"\"\"|''')(?s:.*?)\\1|\"(?:\\\\.|[^\"\\\\\n])*+\"|"
                         "'(?:\\\\.|[^'\\\\\n])*+'",
                         "^\\s*(async\\s+)?(for|while)\\b", "^\\s*(async\\s+)?for\\b",
                         "\\bbreak\\b", "\\breturn\\b", "^\\s*(async\\s+)?def\\b", "\\S",
                         "^\\s*[\\w.]*assert"},
    [LANGUAGE_FORTRAN] = {"![^\n]*|\"[^\"\n]*\"|'[^'\n]*'", "(?i)^\\s*(\\w+\\s*:\\s*)?do\\b",
                          "(?i)\\bdo\\s+(concurrent\\b|\\w+\\s*=)", "(?i)\\bexit\\s*$",
                          "(?i)\\b(return|go\\s*to|exit\\s+\\w)", NEVER, "\\S", NEVER},
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */

/* In C this is the text up to a brace or a semicolon, and otherwise a logical line. */
typedef struct Statement Statement;
struct Statement {
    const char *text;
    Statement *parent; /* This is the header of the block that it is in. */
    uint32_t hash;
    guint index, line;
    size_t indent;
    bool is_loop, is_open;
    Statement *function; /* This is the header of the function that it is in. */
};

typedef struct {
    Language language;
    GPtrArray *statements; /* Statement */
    GPtrArray *by_line;    /* Each line gives its first Statement, or else the next one. */
    GHashTable *copies;    /* A hash gives how many statements have it. */
} SourceText;

struct SourceFlow {
    GHashTable *files; /* A path gives its SourceText, or NULL. */
};

static void free_statement(void *statement)
{
    g_free((char *)((Statement *)statement)->text);
    g_free(statement);
}

static void free_text(void *pointer)
{
    SourceText *file = pointer;
    if (file == NULL)
        return;
    g_hash_table_unref(file->copies);
    g_ptr_array_unref(file->by_line);
    g_ptr_array_unref(file->statements);
    g_free(file);
}

SourceFlow *source_flow_new(void)
{
    SourceFlow *flow = g_new0(SourceFlow, 1);
    flow->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_text);
    return flow;
}

void source_flow_free(SourceFlow *flow)
{
    g_hash_table_unref(flow->files);
    g_free(flow);
}

static bool matches(Language language, Pattern pattern, const char *text)
{
    return g_regex_match(regex_of(patterns[language][pattern]), text, 0, NULL);
}

static Language language_of(const char *path)
{
    const char *extension = strrchr(path, '.');
    if (extension != NULL &&
        (g_ascii_tolower(extension[1]) == 'f' || g_ascii_strcasecmp(extension, ".cuf") == 0))
        return LANGUAGE_FORTRAN;
    return g_str_has_suffix(path, ".py") ? LANGUAGE_PYTHON : LANGUAGE_C;
}

typedef struct {
    SourceText *file;
    Statement *block;
    guint line; /* The next statement's text starts here. */
} Parser;

static bool has(const Parser *parser, Pattern pattern, const char *text)
{
    return matches(parser->file->language, pattern, text);
}

/* Keeps the ends of lines, so that every statement stays where it was. */
static void blank_out(const Parser *parser, GString *source)
{
    g_autofree char *original = g_strdup(source->str);
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match(regex_of(patterns[parser->file->language][PATTERN_BLANK]), original, 0, &match);
    for (int at, end; g_match_info_matches(match) && g_match_info_fetch_pos(match, 0, &at, &end);
         g_match_info_next(match, NULL)) {
        for (; at < end; at++)
            source->str[at] = source->str[at] == '\n' ? '\n' : ' ';
    }
}

static void note_exits(const Parser *parser, Statement *statement)
{
    const bool returns = has(parser, PATTERN_RETURN, statement->text);
    if (!returns && !has(parser, PATTERN_BREAK, statement->text))
        return;
    for (Statement *around = statement; around != NULL && around != statement->function;
         around = around->parent) {
        around->is_open |= around->is_loop;
        if (!returns && (around->is_loop || strstr(around->text, "switch") != NULL))
            break;
    }
}

static void note_lines(Parser *parser, Statement *statement)
{
    GPtrArray *by_line = parser->file->by_line;
    for (const char *at = statement->text; *at != '\0'; at++) {
        parser->line += *at == '\n';
        if (g_ascii_isspace(*at))
            continue;
        if (statement->line == 0)
            statement->line = parser->line;
        while (by_line->len <= parser->line)
            g_ptr_array_add(by_line, statement);
    }
}

static Statement *add_statement(Parser *parser, const char *start, const char *end)
{
    SourceText *file = parser->file;
    Statement *statement = g_new(Statement, 1), *parent = parser->block;
    char *text = g_strndup(start, (size_t)(end - start));
    *statement = (Statement){.text = text,
                             .parent = parent,
                             .hash = (uint32_t)text_hash(text, TEXT_WHOLE),
                             .index = file->statements->len,
                             .indent = strspn(text, " \t"),
                             .is_loop = has(parser, PATTERN_LOOP, text),
                             .function = parent != NULL ? parent->function : NULL};
    statement->is_open = statement->is_loop && !has(parser, PATTERN_COUNTED, text);
    /* In C any block may follow a bracket, so there only the outermost is a function. */
    if (parent != NULL && (parent->function == NULL || file->language != LANGUAGE_C) &&
        has(parser, PATTERN_FUNCTION, parent->text))
        statement->function = parent;
    g_ptr_array_add(file->statements, statement);
    void *hash = GUINT_TO_POINTER(statement->hash);
    const guint copies = GPOINTER_TO_UINT(g_hash_table_lookup(file->copies, hash));
    g_hash_table_insert(file->copies, hash, GUINT_TO_POINTER(copies + 1));
    note_lines(parser, statement);
    note_exits(parser, statement);
    return statement;
}

static void parse_braces(Parser *parser, const char *source)
{
    int brackets = 0;
    for (const char *start = source, *at = source; *at != '\0'; at++) {
        brackets += (*at == '(') - (*at == ')');
        if (*at != '{' && *at != '}' && (*at != ';' || brackets > 0))
            continue;
        Statement *statement = add_statement(parser, start, at);
        if (*at == '{')
            parser->block = statement;
        else if (*at == '}' && parser->block != NULL)
            parser->block = parser->block->parent;
        start = at + 1;
        brackets = 0;
    }
}

static void parse_lines(Parser *parser, const char *source)
{
    const bool is_python = parser->file->language == LANGUAGE_PYTHON;
    int brackets = 0;
    for (const char *start = source, *at = source; *at != '\0'; at++) {
        brackets += (strchr("([{", *at) != NULL) - (strchr(")]}", *at) != NULL);
        if (*at != '\n' || brackets > 0 || (at > start && at[-1] == '\\'))
            continue;
        const size_t indent = strspn(start, " \t\r");
        const char *word = start + indent;
        while (is_python && word < at && parser->block != NULL && parser->block->indent >= indent)
            parser->block = parser->block->parent;
        Statement *statement = add_statement(parser, start, at + 1);
        if (is_python ? word < at : statement->is_loop)
            parser->block = statement;
        else if (!is_python && parser->block != NULL && g_ascii_strncasecmp(word, "end", 3) == 0 &&
                 g_ascii_strncasecmp(word + 3 + strspn(word + 3, " "), "do", 2) == 0)
            parser->block = parser->block->parent;
        start = at + 1;
        brackets = 0;
    }
}

static SourceText *read_text(const char *path)
{
    g_autoptr(GString) source = file_read(path, LARGEST_SOURCE_BYTES, NULL);
    if (source == NULL)
        return NULL;
    g_string_append_c(source, '\n');
    SourceText *file = g_new(SourceText, 1);
    *file = (SourceText){language_of(path), g_ptr_array_new_with_free_func(free_statement),
                         g_ptr_array_new(), g_hash_table_new(NULL, NULL)};
    Parser parser = {.file = file, .line = 1};
    blank_out(&parser, source);
    (file->language == LANGUAGE_C ? parse_braces : parse_lines)(&parser, source->str);
    return file;
}

static const SourceText *text_of(SourceFlow *flow, const Frame *frame)
{
    if (frame == NULL || frame->source_path == NULL)
        return NULL;
    if (!g_hash_table_contains(flow->files, frame->source_path))
        g_hash_table_insert(flow->files, g_strdup(frame->source_path),
                            read_text(frame->source_path));
    return g_hash_table_lookup(flow->files, frame->source_path);
}

static const Statement *statement_at(const SourceText *file, const Frame *frame)
{
    return file != NULL && frame->line > 0 && frame->line < file->by_line->len
               ? file->by_line->pdata[frame->line]
               : NULL;
}

static const Statement *next_on_line(const SourceText *file, const Statement *last, Measure line)
{
    const Statement *next =
        last->index + 1 < file->statements->len ? file->statements->pdata[last->index + 1] : NULL;
    return next != NULL && next->line <= line ? next : NULL;
}

FlowAnswer source_flow_in_open_loop(SourceFlow *flow, const Frame *frame)
{
    const SourceText *file = text_of(flow, frame);
    for (const Statement *statement = statement_at(file, frame); statement != NULL;
         statement = next_on_line(file, statement, frame->line)) {
        for (const Statement *around = statement; around != NULL && around != statement->function;
             around = around->parent) {
            if (around->is_open)
                return FLOW_YES;
        }
    }
    return file != NULL ? FLOW_NO : FLOW_UNKNOWN;
}

/* Of several statements on the line, the last that calls anything stands for it. */
static const Statement *call_at(const SourceText *file, const Frame *frame)
{
    const Statement *call = statement_at(file, frame);
    for (const Statement *next = call; next != NULL; next = next_on_line(file, next, frame->line)) {
        if (strchr(next->text, '(') != NULL)
            call = next;
    }
    return call;
}

static bool is_inside(const Statement *statement, const Statement *block)
{
    while (statement != NULL && statement != block)
        statement = statement->parent;
    return statement != NULL;
}

static bool has_work_after(const SourceText *file, const Statement *statement)
{
    bool has_checked = false;
    for (guint i = statement->index + 1; i < file->statements->len; i++) {
        const Statement *later = file->statements->pdata[i];
        if (later->line == 0)
            continue;
        if (statement->function != NULL && !is_inside(later, statement->function))
            break;
        if (!matches(file->language, PATTERN_WORK, later->text))
            continue;
        /* Where an operator may launch a kernel, only the last check leaves nothing unreached. */
        if (has_checked || !matches(file->language, PATTERN_CHECK, later->text))
            return true;
        has_checked = true;
    }
    return false;
}

FlowAnswer source_flow_has_work_after(SourceFlow *flow, const Frame *frame)
{
    const SourceText *file = text_of(flow, frame);
    const Statement *statement = call_at(file, frame);
    return statement == NULL ? FLOW_UNKNOWN : has_work_after(file, statement) ? FLOW_YES : FLOW_NO;
}

static uint32_t copies_of(const SourceText *file, uint32_t hash)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(file->copies, GUINT_TO_POINTER(hash)));
}

StatementMark source_flow_mark(SourceFlow *flow, const Frame *frame)
{
    const SourceText *file = text_of(flow, frame);
    const Statement *call = call_at(file, frame);
    return call != NULL ? (StatementMark){call->hash, copies_of(file, call->hash)}
                        : (StatementMark){0};
}

FlowAnswer source_flow_still_has(SourceFlow *flow, const Frame *frame, StatementMark mark)
{
    const SourceText *file = text_of(flow, frame);
    if (file == NULL || mark.copies == 0)
        return FLOW_UNKNOWN;
    return copies_of(file, mark.hash) >= mark.copies ? FLOW_YES : FLOW_NO;
}
