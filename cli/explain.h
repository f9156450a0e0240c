/* What the forms of kgen explain share. The caller frees each `char *`. */
#ifndef KGEN_CLI_EXPLAIN_H
#define KGEN_CLI_EXPLAIN_H

#include "cli/text.h"
#include "kgen/cuts.h"

/* To three digits, with a decimal prefix. */
figure quantity_text(int64_t count, const char *unit);
char *costs_text(const kgen_kernel_report *kernel);
/* Its source lines, with neighbours joined: "2-5, 9". */
char *lines_text(const kgen_kernel_report *kernel);

/* Prints a Graphviz graph. */
void draw_plan(const kgen_report *plan, const kgen_graph *graph, const char *target);

#endif
