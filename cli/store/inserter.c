#include "store/inserter.h"

#include <signal.h>

enum {
    BATCH_ROWS = 64, /* Many rows to a statement is about twice as fast as one. */
    BLOCK_VALUES = 8 * BATCH_ROWS * FORMAT_MAX_COLUMNS,
    MOST_QUEUED = 32, /* These 8 MiB ride out the analysis's bursts. */
};

typedef struct {
    const TableFormat *table; /* NULL tells the thread to end. */
    size_t rows;
    Value values[BLOCK_VALUES];
} Block;

typedef struct {
    sqlite3_stmt *insert_one, *insert_batch;
    Block *filling;
    size_t block_rows;
} TableQueue;

struct Inserter {
    GMutex lock; /* It guards the database, its statements and `failure`. */
    sqlite3 *database;
    char *failure;
    TableQueue tables[FORMAT_MAX_TABLES];
    Value text_row[FORMAT_MAX_COLUMNS];

    GThread *thread;
    GAsyncQueue *full, *written; /* These queues carry Blocks to the thread and back. */
    unsigned lent;               /* This counts the blocks in either queue or with the thread. */
};

char *database_failure(sqlite3 *database)
{
    int cause = sqlite3_system_errno(database);
    bool from_system = sqlite3_errcode(database) == SQLITE_IOERR && cause != 0;
    return g_strdup(from_system ? g_strerror(cause) : sqlite3_errmsg(database));
}

Inserter *inserter_new(sqlite3 *database)
{
    Inserter *inserter = g_new0(Inserter, 1);
    g_mutex_init(&inserter->lock);
    inserter->database = database;
    inserter->full = g_async_queue_new();
    inserter->written = g_async_queue_new_full(g_free);
    return inserter;
}

static sqlite3_stmt *prepare_insert(sqlite3 *database, const TableFormat *table, size_t rows)
{
    g_autoptr(GString) sql = g_string_new(NULL);
    /* OR FAIL spares SQLite a statement journal for every batch. */
    g_string_printf(sql, "INSERT OR FAIL INTO %s VALUES ", table->name);
    for (size_t row = 0; row < rows; row++) {
        g_string_append(sql, row == 0 ? "(?" : ",(?");
        for (size_t column = 1; column < table->column_count; column++)
            g_string_append(sql, ",?");
        g_string_append_c(sql, ')');
    }
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(database, sql->str, -1, &statement, NULL);
    return statement;
}

static void bind_value(sqlite3_stmt *statement, int place, ColumnType type, Value value)
{
    if (type == COLUMN_INTEGER && is_measured(value.integer))
        sqlite3_bind_int64(statement, place, value.integer);
    else if (type == COLUMN_REAL && isfinite(value.real))
        sqlite3_bind_double(statement, place, value.real);
    else if (type == COLUMN_TEXT && value.text != NULL)
        sqlite3_bind_text(statement, place, g_utf8_make_valid(value.text, -1), -1, g_free);
    else
        sqlite3_bind_null(statement, place);
}

/* A statement keeps its values from one run to the next, and most columns seldom change. So
 * `bound`, unless it is NULL, holds the last run's, to be left as they are where they fit. */
static void bind_rows(sqlite3_stmt *statement, const TableFormat *table, const Value *values,
                      const Value *bound, size_t rows)
{
    for (size_t row = 0, place = 0; row < rows; row++) {
        for (size_t column = 0; column < table->column_count; column++, place++) {
            if (bound == NULL || bound[place].integer != values[place].integer)
                bind_value(statement, (int)place + 1, table->columns[column].type, values[place]);
        }
    }
}

/* Runs the statement for as many whole groups of rows as there are. Returns the rows used. */
static size_t write_groups(Inserter *inserter, sqlite3_stmt **statement, size_t group_rows,
                           const TableFormat *table, const Value *values, size_t rows)
{
    size_t done = 0;
    for (const Value *bound = NULL; rows - done >= group_rows && inserter->failure == NULL;
         done += group_rows) {
        const Value *group = &values[done * table->column_count];
        if (*statement == NULL)
            *statement = prepare_insert(inserter->database, table, group_rows);
        if (*statement != NULL)
            bind_rows(*statement, table, group, bound, group_rows);
        if (*statement == NULL || sqlite3_step(*statement) != SQLITE_DONE)
            inserter->failure = database_failure(inserter->database);
        sqlite3_reset(*statement);
        bound = group;
    }
    return done;
}

static void write_rows(Inserter *inserter, const TableFormat *table, const Value *values,
                       size_t rows)
{
    TableQueue *queue = &inserter->tables[table->index];
    g_mutex_lock(&inserter->lock);
    size_t done = write_groups(inserter, &queue->insert_batch, BATCH_ROWS, table, values, rows);
    write_groups(inserter, &queue->insert_one, 1, table, &values[done * table->column_count],
                 rows - done);
    g_mutex_unlock(&inserter->lock);
}

static void *write_blocks(void *data)
{
    Inserter *inserter = data;
    for (bool more = true; more;) {
        Block *block = g_async_queue_pop(inserter->full);
        more = block->table != NULL;
        if (more)
            write_rows(inserter, block->table, block->values, block->rows);
        g_async_queue_push(inserter->written, block);
    }
    return NULL;
}

static Block *empty_block(Inserter *inserter, const TableFormat *table)
{
    Block *block = inserter->lent >= MOST_QUEUED ? g_async_queue_pop(inserter->written)
                                                 : g_async_queue_try_pop(inserter->written);
    if (block != NULL)
        inserter->lent--;
    else
        block = g_new(Block, 1);
    block->table = table;
    block->rows = 0;
    return block;
}

static bool has_thread(Inserter *inserter)
{
    if (inserter->thread != NULL)
        return true;
    /* Signals are for the main thread. */
    sigset_t every, earlier;
    sigfillset(&every);
    pthread_sigmask(SIG_BLOCK, &every, &earlier);
    inserter->thread = g_thread_try_new("store", write_blocks, inserter, NULL);
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    return inserter->thread != NULL;
}

Value *inserter_next_row(Inserter *inserter, const TableFormat *table)
{
    if (table->has_text)
        return inserter->text_row;
    TableQueue *queue = &inserter->tables[table->index];
    if (queue->filling == NULL) {
        queue->filling = empty_block(inserter, table);
        queue->block_rows = BLOCK_VALUES / table->column_count / BATCH_ROWS * BATCH_ROWS;
    }
    return &queue->filling->values[queue->filling->rows * table->column_count];
}

void inserter_add(Inserter *inserter, const TableFormat *table)
{
    /* Text is only borrowed, so a row with any cannot wait. */
    if (table->has_text) {
        write_rows(inserter, table, inserter->text_row, 1);
        return;
    }
    TableQueue *queue = &inserter->tables[table->index];
    if (++queue->filling->rows < queue->block_rows)
        return;
    if (has_thread(inserter)) {
        inserter->lent++;
        g_async_queue_push(inserter->full, g_steal_pointer(&queue->filling));
    } else {
        write_rows(inserter, table, queue->filling->values, queue->filling->rows);
        queue->filling->rows = 0;
    }
}

char *inserter_finish(Inserter *inserter, bool keep_rows)
{
    if (inserter->thread != NULL) {
        g_async_queue_push(inserter->full, empty_block(inserter, NULL));
        g_thread_join(inserter->thread);
    }
    for (size_t i = 0; i < FORMAT_MAX_TABLES; i++) {
        TableQueue *queue = &inserter->tables[i];
        if (keep_rows && queue->filling != NULL)
            write_rows(inserter, queue->filling->table, queue->filling->values,
                       queue->filling->rows);
        g_free(queue->filling);
        sqlite3_finalize(queue->insert_one);
        sqlite3_finalize(queue->insert_batch);
    }
    char *failure = inserter->failure;
    g_async_queue_unref(inserter->full);
    g_async_queue_unref(inserter->written);
    g_mutex_clear(&inserter->lock);
    g_free(inserter);
    return failure;
}
