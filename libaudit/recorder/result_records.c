#include "result_records.h"

#include "lineage.h"
#include "records.h"

#include <string.h>

void result_begin(ResultWriter *writer, ResultKind kind, const CallRecord *call, uint64_t bytes)
{
    ResultRecord *record = &writer->record;
    *record = (ResultRecord){.kind = (uint16_t)kind,
                             .process_lineage = process_lineage(),
                             .thread_lineage = thread_lineage(),
                             .bytes = (uint32_t)bytes};
    if (call != NULL) {
        record->stack = call->stack;
        record->api = call->api;
        record->kernel = call->kind == KIND_LAUNCH ? call->launch.shape.kernel : 0;
    }
}

static void write_piece(ResultRecord *record, uint16_t continues)
{
    record->continues = continues;
    recorder_append(RECORD_RESULT, record, sizeof *record + record->length);
    record->length = 0;
}

void result_add(ResultWriter *writer, const void *data, size_t length)
{
    ResultRecord *record = &writer->record;
    const size_t capacity = sizeof *writer - sizeof *record;
    for (size_t done = 0; done < length;) {
        if (record->length == capacity)
            write_piece(record, 1);
        size_t room = capacity - record->length;
        size_t piece = length - done < room ? length - done : room;
        memcpy(writer->room + sizeof *record + record->length, (const char *)data + done, piece);
        record->length += (uint32_t)piece;
        done += piece;
    }
}

void result_end(ResultWriter *writer)
{
    write_piece(&writer->record, 0);
}

void result_write(ResultKind kind, const CallRecord *call, uint64_t bytes, const void *data,
                  size_t length)
{
    ResultWriter writer;
    result_begin(&writer, kind, call, bytes);
    result_add(&writer, data, length);
    result_end(&writer);
}
