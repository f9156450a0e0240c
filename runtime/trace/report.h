/* What is made from a stopped trace: advice, and texts. */
#ifndef KG_RUNTIME_TRACE_REPORT_H
#define KG_RUNTIME_TRACE_REPORT_H

#include "runtime/trace/record.h"

kgen_status kg_advise(kgen_trace *trace);

/* The rest raises. Numbers are printed from integers, which no locale changes. */

const char *kg_word_finding(kg_arena *arena, const kgen_finding *finding, const kg_record *first);

typedef struct kg_printer {
  const kgen_trace *trace;
  kgen_trace_sink *sink;
  void *context;
  kg_arena arena;
  kg_text text; /* That the sink has not had yet. */
} kg_printer;

/* Hands the text to the sink, if there is much of it. */
void kg_pass_on(kg_printer *p);

/* Prints a user's text as valid UTF-8 with no control character: escaped for a JSON string, or else
 * for a terminal. */
void kg_print_name(kg_text *out, const char *name, bool as_json);
/* With three decimals. `thousandths` is not negative. */
void kg_print_fixed(kg_text *out, int width, int64_t thousandths);
void kg_print_place(kg_printer *p, const kgen_finding *finding, bool as_json);

void kg_print_table(kg_printer *p);
void kg_print_advice(kg_printer *p);
void kg_print_chrome(kg_printer *p);

#endif
