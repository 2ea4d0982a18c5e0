// The writers in the table of formats, one file each, and what they share.
#pragma once

#include "base/buffer.h"
#include "export/export.h"
#include "query/filter.h"
#include "query/query.h"

export_writer export_folded, export_flame_graph, export_wick;
export_writer export_pprof, export_csv;
export_writer export_speedscope, export_firefox, export_chrome, export_page;

// As query_run, but passes the remarks on and refuses an empty profile. Free `*out` whatever the result.
MUST_USE struct error *export_run_query(const struct query *query, const struct selection *selection,
                                        const struct export_sink *sink, struct answer *out);
// The same without the tree.
MUST_USE struct error *export_select(const struct query *query, const struct selection *selection,
                                     const struct export_sink *sink, struct answer *out);
// By process: whether its plots are chosen. The caller frees it.
MUST_USE bool *export_plotted_processes(const struct profile *profile, const struct selection *selection,
                                        const struct filter *filter);
const char *export_title(const struct export_request *request);
// Writes `pending` and empties it.
MUST_USE struct error *export_flush(const struct export_sink *sink, byte_buffer *pending);
