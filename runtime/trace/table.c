/* A trace's totals, a row for each kind and name of event. */
#include "runtime/trace/report.h"

#include <math.h>
#include <stdlib.h>

typedef struct row {
  const kgen_trace_event *first;
  const char *program; /* Of a step, or "". */
  size_t calls, timed;
  int64_t host_ns, device_ns;
  double least_ns, bytes_per_ns, flops_per_ns; /* The best of any call, since the first is cold. */
} row;

typedef KG_ARRAY(row) rows;

static void add_event(row *r, const kgen_trace_event *event) {
  r->calls++;
  r->host_ns += event->host_ns;
  if (event->device_ns < 0)
    return;
  double ns = fmax((double)event->device_ns, 1);
  r->least_ns = r->timed++ ? fmin(r->least_ns, ns) : ns;
  r->device_ns += event->device_ns;
  double bytes = event->kind == KGEN_TRACE_LAUNCH
                     ? (double)event->bytes_read + (double)event->bytes_written
                     : (double)event->bytes;
  r->bytes_per_ns = fmax(r->bytes_per_ns, bytes / ns);
  r->flops_per_ns = fmax(r->flops_per_ns, (double)event->flops / ns);
}

static rows sum_up(kg_printer *p) {
  rows all = {0};
  kg_map known = {&p->arena};
  for (size_t i = 0; i < p->trace->count; i++) {
    const kgen_trace_event *event = &p->trace->records[i].event;
    const char *program =
        event->step >= 0 && event->run >= 0 ? p->trace->records[event->run].event.name : "";
    uintptr_t key[] = {event->kind, (uintptr_t)event->name, (uintptr_t)event->device,
                       (uintptr_t)program};
    kg_map_value *position = kg_map_slot(&known, key, sizeof key);
    if (!all.count || !position->number) {
      KG_PUSH(&p->arena, all, (row){event, program});
      position->number = all.count;
    }
    add_event(&all.items[position->number - 1], event);
  }
  return all;
}

/* Kernels go by their time, and the rest by when they first came. */
static int by_kind(const void *left, const void *right) {
  const row *a = left, *b = right;
  if (a->first->kind != b->first->kind)
    return (int)a->first->kind - (int)b->first->kind;
  if (a->first->kind == KGEN_TRACE_LAUNCH && a->device_ns != b->device_ns)
    return a->device_ns > b->device_ns ? -1 : 1;
  return (a->first > b->first) - (a->first < b->first);
}

static void print_cell(kg_text *out, bool applies, double thousandths) {
  kg_print(out, " ");
  if (applies)
    kg_print_fixed(out, 10, (int64_t)fmin(thousandths + 0.5, 9e18));
  else
    kg_print(out, "%10s", "");
}

static void print_row(kg_text *out, const row *r) {
  kg_print(out, "%-10s %-8s %7zu", kgen_trace_kind_name(r->first->kind), r->first->device,
           r->calls);
  print_cell(out, true, (double)r->host_ns / 1000);
  print_cell(out, r->timed, (double)r->device_ns / 1000);
  print_cell(out, r->timed, r->least_ns);
  print_cell(out, r->bytes_per_ns > 0, 1000 * r->bytes_per_ns);
  print_cell(out, r->flops_per_ns > 0, 1000 * r->flops_per_ns);
  kg_print(out, "  ");
  kg_print_name(out, r->program, false);
  kg_print(out, "%s", *r->program ? "/" : "");
  kg_print_name(out, r->first->name, false);
  if (r->timed && r->timed < r->calls)
    kg_print(out, " (%zu not timed)", r->calls - r->timed);
  kg_print(out, "\n");
}

void kg_print_table(kg_printer *p) {
  rows all = sum_up(p);
  if (all.count)
    qsort(all.items, (size_t)all.count, sizeof *all.items, by_kind);
  kg_print(&p->text, "%-10s %-8s %7s %10s %10s %10s %10s %10s  %s\n", "event", "device", "calls",
           "host ms", "device ms", "best us", "GB/s", "GFLOP/s", "name");
  for (int i = 0; i < all.count; i++) {
    print_row(&p->text, &all.items[i]);
    kg_pass_on(p);
  }
  if (p->trace->dropped)
    kg_print(&p->text, "These are the first %zu events; %llu more found no room.\n",
             p->trace->count, (unsigned long long)p->trace->dropped);
}
