/* Putting findings into words. */
#include "runtime/trace/report.h"

enum { SHOWN_OF_A_KIND = 5, FINDING_KINDS = KGEN_FINDING_OFF_MATRIX_UNITS + 1 };

const char *kgen_finding_kind_name(kgen_finding_kind kind) {
  static const char *const names[FINDING_KINDS] = {"host fill",     "repeated upload",
                                                   "round trip",    "wait after launch",
                                                   "tiny launches", "off matrix units"};
  return (size_t)kind < KG_COUNT(names) ? names[kind] : "";
}

static const char *word_product(kg_arena *arena, const kg_record *first) {
  const kg_slow_product *product = &first->product;
  const char *cause = "its size",
             *cure = "batch or pad it to at least 16 by 8 results, each a sum of 8";
  if (product->obstacle == KG_OBSTACLE_STRICT) {
    cause = "--strict";
    cure = "compile without that";
  } else if (product->obstacle == KG_OBSTACLE_TYPE) {
    cause = kg_format(arena, "its type, %s", kgen_dtype_name(product->dtype));
    cure = product->dtype == KGEN_F32    ? "make both factors f16 or bf16, or compile with --tf32"
           : product->dtype == KGEN_BF16 ? "make both factors f16"
           : product->dtype == KGEN_F64  ? "make both factors f16 or bf16, if that is exact enough"
                                         : "make both factors i8 and the sums i32";
  }
  if (product->percent < 0)
    return kg_format(arena, "a matrix product would be kept off a GPU's matrix units by %s", cause);
  return kg_format(arena, "a matrix product is kept off the fast matrix units by %s; %s", cause,
                   cure);
}

const char *kg_word_finding(kg_arena *arena, const kgen_finding *finding, const kg_record *first) {
  switch (finding->kind) {
  case KGEN_FINDING_HOST_FILL:
    return "one repeated value is uploaded; write it on the device with kgen_buffer_fill";
  case KGEN_FINDING_REPEATED_UPLOAD:
    return "the same data is uploaded again; keep the first buffer, and use or copy that";
  case KGEN_FINDING_ROUND_TRIP:
    return "downloaded data is uploaded unchanged; use it where it lies, or kgen_buffer_copy it";
  case KGEN_FINDING_WAIT_AFTER_LAUNCH:
    return "the host waits after every launch and downloads nothing; wait once, after the last";
  case KGEN_FINDING_TINY_LAUNCHES:
    return "many launches do next to no work each; keep the tensors in place and replay a graph "
           "from kgen_recording_create";
  default: return word_product(arena, first);
  }
}

void kg_print_place(kg_printer *p, const kgen_finding *finding, bool as_json) {
  const char *source = p->trace->options.source_name;
  kg_text *out = &p->text;
  kgen_location at = finding->location;
  kg_print_name(out, source ? source : finding->program, as_json);
  if (at.line)
    kg_print(out, ":%u:%u", (unsigned)at.line, (unsigned)at.column);
  if (source)
    return;
  kg_print(out, "%sevent %zu", *finding->program || at.line ? ", " : "", finding->event);
  if (*finding->label) {
    kg_print(out, " in '");
    kg_print_name(out, finding->label, as_json);
    kg_print(out, "'");
  }
  if (*finding->caller) {
    kg_print(out, " from ");
    kg_print_name(out, finding->caller, as_json);
  }
}

/* A product on a device without matrix units. */
static bool is_moot(const kgen_trace *trace, const kgen_finding *finding) {
  return finding->kind == KGEN_FINDING_OFF_MATRIX_UNITS &&
         trace->records[finding->event].product.percent < 0;
}

static void print_moot(kg_printer *p) {
  const kgen_finding *first = NULL;
  size_t others = 0;
  for (int i = 0; i < p->trace->findings.count; i++)
    if (is_moot(p->trace, &p->trace->findings.items[i])) {
      others += first != NULL;
      first = first ? first : &p->trace->findings.items[i];
    }
  if (!first)
    return;
  kg_print_place(p, first, false);
  if (others)
    kg_print(&p->text, " and %zu more", others);
  kg_print(&p->text, ": nothing to save here, but %s\n", first->text);
}

void kg_print_advice(kg_printer *p) {
  const kgen_trace *trace = p->trace;
  kg_text *out = &p->text;
  size_t seen[FINDING_KINDS] = {0};
  int64_t unshown_ns[FINDING_KINDS] = {0};
  for (int i = 0; i < trace->findings.count; i++) {
    const kgen_finding *finding = &trace->findings.items[i];
    if (is_moot(trace, finding))
      continue;
    if (++seen[finding->kind] > SHOWN_OF_A_KIND) {
      unshown_ns[finding->kind] += finding->saving_ns;
      continue;
    }
    kg_print_place(p, finding, false);
    kg_print(out, ": %s, %zu time%s, up to ", kgen_finding_kind_name(finding->kind), finding->count,
             finding->count == 1 ? "" : "s");
    kg_print_fixed(out, 0, finding->saving_ns / 1000);
    kg_print(out, " ms to save\n  %s\n", finding->text);
  }
  for (int kind = 0; kind < FINDING_KINDS; kind++)
    if (seen[kind] > SHOWN_OF_A_KIND) {
      kg_print(out, "%zu more of '%s', up to ", seen[kind] - SHOWN_OF_A_KIND,
               kgen_finding_kind_name((kgen_finding_kind)kind));
      kg_print_fixed(out, 0, unshown_ns[kind] / 1000);
      kg_print(out, " ms to save\n");
    }
  print_moot(p);
  if (!trace->findings.count)
    kg_print(out, "No advice.\n");
}
