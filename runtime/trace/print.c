/* Writing a trace out in pieces, and the numbers and names in it. */
#include "base/api.h"
#include "runtime/trace/report.h"

enum { PIECE_BYTES = 64 << 10 };

static void flush(kg_printer *p) {
  if (p->text.size && p->sink(p->context, p->text.data, p->text.size) != 0)
    kg_raise(KGEN_ERROR_IO, "the trace could not be written");
  p->text.size = 0;
}

void kg_pass_on(kg_printer *p) {
  if (p->text.size >= PIECE_BYTES)
    flush(p);
}

/* Returns its length, or 0 if the bytes are no character. */
static int decode(const unsigned char *text, uint32_t *code) {
  static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
  int length = *text < 0x80 ? 1 : *text < 0xC0 ? 0 : *text < 0xE0 ? 2 : *text < 0xF0 ? 3 : 4;
  *code = length == 1 ? *text : *text & (0x7FU >> length);
  for (int i = 1; i < length; i++) {
    if ((text[i] & 0xC0) != 0x80)
      return 0;
    *code = *code << 6 | (text[i] & 0x3FU);
  }
  bool is_surrogate = *code >= 0xD800 && *code < 0xE000;
  return *text >= 0xF8 || *code < least[length] || *code > 0x10FFFF || is_surrogate ? 0 : length;
}

void kg_print_name(kg_text *out, const char *name, bool as_json) {
  while (*name) {
    uint32_t code = 0;
    int length = decode((const unsigned char *)name, &code);
    if (!length)
      kg_print(out, "\xEF\xBF\xBD");
    else if (code < 0x20 || (code >= 0x7F && code < 0xA0))
      kg_print(out, "\\u%04x", (unsigned)code);
    else if (as_json && (code == '"' || code == '\\'))
      kg_print(out, "\\%c", *name);
    else
      kg_append(out, name, (size_t)length);
    name += length ? length : 1;
  }
}

void kg_print_fixed(kg_text *out, int width, int64_t thousandths) {
  kg_print(out, "%*lld.%03d", width > 4 ? width - 4 : 0, (long long)(thousandths / 1000),
           (int)(thousandths % 1000));
}

typedef struct printing {
  kg_printer printer;
  kgen_trace_form form;
} printing;

static void print(void *context) {
  printing *job = context;
  if (job->form == KGEN_TRACE_JSON) {
    kg_print_chrome(&job->printer);
  } else {
    kg_print_table(&job->printer);
    kg_print(&job->printer.text, "\n");
    kg_print_advice(&job->printer);
  }
  flush(&job->printer);
}

kgen_status kgen_trace_write(const kgen_trace *trace, kgen_trace_form form, kgen_trace_sink *sink,
                             void *context) {
  KG_REQUIRE(trace);
  KG_REQUIRE(sink);
  if (form != KGEN_TRACE_REPORT && form != KGEN_TRACE_JSON)
    return kg_fail(KGEN_ERROR_INVALID, "%d is no form of a trace", (int)form);
  if (!trace->is_advised)
    return kg_fail(KGEN_ERROR_INVALID, "stop the trace before writing it");
  printing job = {{trace, sink, context}, form};
  job.printer.text.arena = &job.printer.arena;
  kgen_status status = kg_try(print, &job);
  kg_arena_free(&job.printer.arena);
  return status;
}
