#include "store/packed_rows.h"

/* Each byte holds seven bits of a value, lowest first; its eighth says that more follow. */
enum {
    BITS = 7,
    MORE = 1 << BITS,
    LONGEST_VALUE_BYTES = 10
};

/* NOT_MEASURED is the highest bit alone, and a round real has only high bits, so each is turned
 * until those come first. */
static uint64_t to_bits(ColumnType type, Value value)
{
    if (type == COLUMN_TEXT)
        return (uintptr_t)value.text;
    uint64_t bits = (uint64_t)value.integer;
    return type == COLUMN_REAL ? GUINT64_SWAP_LE_BE(bits) : bits << 1 | bits >> 63;
}

static Value from_bits(ColumnType type, uint64_t bits)
{
    if (type == COLUMN_TEXT)
        return (Value){.text = (const char *)(uintptr_t)bits};
    return (Value){.integer = (Measure)(type == COLUMN_REAL ? GUINT64_SWAP_LE_BE(bits)
                                                            : bits >> 1 | bits << 63)};
}

PackedRows packed_rows_new(void)
{
    return (PackedRows){g_string_new(NULL), 0};
}

void packed_rows_clear(PackedRows *rows)
{
    g_string_free(g_steal_pointer(&rows->bytes), TRUE);
}

void packed_rows_add(PackedRows *rows, const TableFormat *table, const Value *row)
{
    uint8_t packed[FORMAT_MAX_COLUMNS * LONGEST_VALUE_BYTES], *end = packed;
    for (size_t i = 0; i < table->column_count; i++) {
        uint64_t bits = to_bits(table->columns[i].type, row[i]);
        for (; bits >= MORE; bits >>= BITS)
            *end++ = (uint8_t)(bits | MORE);
        *end++ = (uint8_t)bits;
    }
    g_string_append_len(rows->bytes, (const char *)packed, end - packed);
    rows->count++;
}

bool packed_rows_next(const PackedRows *rows, const TableFormat *table, size_t *offset, Value *row)
{
    if (*offset >= rows->bytes->len)
        return false;
    const uint8_t *first = (const uint8_t *)rows->bytes->str, *at = first + *offset;
    for (size_t i = 0; i < table->column_count; i++) {
        uint64_t bits = 0;
        unsigned shift = 0;
        for (; *at >= MORE; shift += BITS)
            bits |= (uint64_t)(*at++ - MORE) << shift;
        row[i] = from_bits(table->columns[i].type, bits | (uint64_t)*at++ << shift);
    }
    *offset = (size_t)(at - first);
    return true;
}
