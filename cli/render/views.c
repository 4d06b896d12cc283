#include "render/views.h"

const View *const views[] = {&finding_view, &site_view,  &kernel_view,  &gap_view,
                             &buffer_view,  &range_view, &process_view, NULL};

Table view_table(const View *view, const Report *report, size_t top)
{
    const GPtrArray *const *rows = (const void *)((const char *)report + view->rows_offset);
    return (Table){&view->layout, *rows, top};
}
