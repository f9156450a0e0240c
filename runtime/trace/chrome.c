/* Chrome's trace format, which Perfetto opens. A thread has one track for its calls, and one for
 * the work that it gave each stream, so that the slices of a track always nest. */
#include "base/files.h"
#include "runtime/trace/report.h"

typedef struct chrome {
  kg_printer *p;
  kg_text *out;
  unsigned process;
  kg_map tracks;
} chrome;

static void begin(const chrome *c, char phase, int track) {
  kg_print(c->out, ",\n{\"ph\":\"%c\",\"pid\":%u,\"tid\":%d", phase, c->process, track);
}

static void print_text(const chrome *c, const char *key, const char *text) {
  kg_print(c->out, ",\"%s\":\"", key);
  kg_print_name(c->out, text, true);
  kg_print(c->out, "\"");
}

static void print_count(const chrome *c, const char *key, int64_t count) {
  if (count > 0)
    kg_print(c->out, ",\"%s\":%lld", key, (long long)count);
}

/* Times stay on the machine's monotonic clock, so that several processes' traces line up. */
static void print_start(const chrome *c, int64_t ns) {
  kg_print(c->out, ",\"ts\":");
  kg_print_fixed(c->out, 0, c->p->trace->start_ns + ns);
}

static int track_of(chrome *c, const kgen_trace_event *event, bool on_device) {
  int key[] = {event->thread, on_device ? event->stream : -1};
  kg_map_value *track = kg_map_slot(&c->tracks, key, sizeof key);
  if (track->number)
    return (int)track->number;
  track->number = (int64_t)c->tracks.count;
  begin(c, 'M', (int)track->number);
  kg_print(c->out, ",\"name\":\"thread_name\",\"args\":{\"name\":\"");
  if (on_device)
    kg_print(c->out, "%s stream %d, from ", event->device, event->stream);
  kg_print(c->out, "thread %d\"}}", event->thread);
  return (int)track->number;
}

static void print_slice(chrome *c, size_t position, bool on_device) {
  const kgen_trace_event *event = &c->p->trace->records[position].event;
  const char *kind = kgen_trace_kind_name(event->kind);
  begin(c, 'X', track_of(c, event, on_device));
  kg_print(c->out, ",\"cat\":\"%s\",\"name\":\"", kind);
  if (event->kind != KGEN_TRACE_LAUNCH)
    kg_print(c->out, "%s: ", kind);
  kg_print_name(c->out, event->name, true);
  kg_print(c->out, "\"");
  print_start(c, on_device ? event->device_start_ns : event->host_start_ns);
  kg_print(c->out, ",\"dur\":");
  kg_print_fixed(c->out, 0, on_device ? event->device_ns : event->host_ns);
  /* An arrow from the call to its work. */
  if (event->device_ns >= 0 && event->kind != KGEN_TRACE_RUN)
    kg_print(c->out, ",\"bind_id\":\"0x%x%08zx\",\"flow_%s\":true", c->process, position,
             on_device ? "in" : "out");
  kg_print(c->out, ",\"args\":{\"event\":%zu", position);
  if (*event->device)
    print_text(c, "device", event->device);
  if (*event->label)
    print_text(c, "label", event->label);
  print_count(c, "bytes", event->bytes);
  print_count(c, "bytes_read", event->bytes_read);
  print_count(c, "bytes_written", event->bytes_written);
  print_count(c, "flops", event->flops);
  print_count(c, "captured", event->captured);
  print_count(c, "status", event->status);
  kg_print(c->out, "}}");
}

static void print_finding(chrome *c, const kgen_finding *finding) {
  const kgen_trace_event *event = &c->p->trace->records[finding->event].event;
  begin(c, 'i', track_of(c, event, false));
  kg_print(c->out, ",\"s\":\"t\",\"cat\":\"advice\"");
  print_text(c, "name", kgen_finding_kind_name(finding->kind));
  print_start(c, event->host_start_ns);
  kg_print(c->out, ",\"args\":{\"event\":%zu,\"count\":%zu,\"saving_ns\":%lld", finding->event,
           finding->count, (long long)finding->saving_ns);
  print_text(c, "advice", finding->text);
  kg_print(c->out, ",\"place\":\"");
  kg_print_place(c->p, finding, true);
  kg_print(c->out, "\"}}");
}

void kg_print_chrome(kg_printer *p) {
  const kgen_trace *trace = p->trace;
  chrome c = {p, &p->text, kg_process_id(), {&p->arena}};
  kg_print(c.out,
           "{\"displayTimeUnit\":\"ns\",\"otherData\":{\"dropped\":%llu},\"traceEvents\":[\n"
           "{\"ph\":\"M\",\"pid\":%u,\"name\":\"process_name\",\"args\":{\"name\":\"kgen\"}}",
           (unsigned long long)trace->dropped, c.process);
  for (size_t i = 0; i < trace->count; i++) {
    print_slice(&c, i, false);
    if (trace->records[i].event.device_ns >= 0)
      print_slice(&c, i, true);
    kg_pass_on(p);
  }
  for (int i = 0; i < trace->findings.count; i++) {
    print_finding(&c, &trace->findings.items[i]);
    kg_pass_on(p);
  }
  kg_print(c.out, "\n]}\n");
}
