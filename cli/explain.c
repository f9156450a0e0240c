/* kgen explain. */
#include "cli/explain.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/source.h"
#include "cli/text.h"
#include "kgen/tune.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

figure quantity_text(int64_t count, const char *unit) {
  static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
  double value = (double)count;
  size_t prefix = 0;
  for (; value >= 999.5 && prefix + 1 < COUNT(prefixes); prefix++)
    value /= 1000;
  figure made;
  (void)snprintf(made.text, sizeof made.text, "%.3g %s%s", value, prefixes[prefix], unit);
  return made;
}

char *costs_text(const kgen_kernel_report *kernel) {
  return format_text("reads %s, writes %s, %s", quantity_text(kernel->bytes_read, "B").text,
                     quantity_text(kernel->bytes_written, "B").text,
                     quantity_text(kernel->flops, "flop").text);
}

char *lines_text(const kgen_kernel_report *kernel) {
  enum { LONGEST_RANGE = 24 };
  char *text = allocate(kernel->location_count + 1, LONGEST_RANGE), *end = text;
  for (size_t i = 0; i < kernel->location_count;) {
    unsigned first = kernel->locations[i].line, last = first;
    for (; i < kernel->location_count && kernel->locations[i].line <= last + 1; i++)
      last = kernel->locations[i].line;
    end += snprintf(end, LONGEST_RANGE, "%s%u", end > text ? ", " : "", first);
    if (last > first)
      end += snprintf(end, LONGEST_RANGE / 2, "-%u", last);
  }
  return text;
}

static void print_field(const char *name, const char *text) {
  if (*text)
    printf("  %-9s %s\n", name, text);
}

static void print_place(const char *before, kgen_location at, const char *after) {
  if (at.line)
    printf("%s%u:%u%s", before, (unsigned)at.line, (unsigned)at.column, after);
}

static void print_cut(const kgen_report *plan, const kgen_cut_report *cut) {
  printf("  unfused   %s", cut->value);
  print_place(" at ", cut->location, "");
  printf(", %s from %s\n            %s: %s", quantity_text(cut->bytes, "B").text,
         kgen_report_kernel(plan, cut->writer)->name, kgen_cut_cause_name(cut->cause), cut->reason);
  if (cut->cause != KGEN_CUT_CYCLE) /* Whose reason has the line. */
    print_place(" (at ", cut->reason_location, ")");
  if (*cut->not_recomputed)
    printf("\n            not recomputed: %s", cut->not_recomputed);
  putchar('\n');
}

static void print_kernel(const kgen_report *plan, const kgen_kernel_report *kernel) {
  char *costs = costs_text(kernel), *lines = lines_text(kernel);
  printf("\n%s\n", kernel->name);
  print_field("fused", kernel->ops);
  print_field("schedule", kernel->schedule);
  print_field("cost", costs);
  print_field("within", kernel->within);
  print_field("lines", lines);
  for (size_t k = 0; k < kernel->dependency_count; k++)
    printf("%s%s%s", k == 0 ? "  after     " : ", ",
           kgen_report_kernel(plan, kernel->dependencies[k])->name,
           k + 1 == kernel->dependency_count ? "\n" : "");
  free(costs);
  free(lines);
}

static bool is_read_by(const kgen_report *plan, size_t cut, size_t kernel) {
  return cut < kgen_report_cut_count(plan) && kgen_report_cut(plan, cut)->reader == kernel;
}

static void print_text(const kgen_report *plan, const kgen_graph *graph, const char *target) {
  size_t count = kgen_report_kernel_count(plan);
  printf("%s for %s: %zu kernel%s, %s of workspace\n", kgen_graph_name(graph), target, count,
         count == 1 ? "" : "s", quantity_text(kgen_report_workspace_bytes(plan), "B").text);
  if (kgen_graph_dimension_count(graph))
    puts("the figures take each symbolic size as about 2048, within its bounds");
  if (kgen_report_tuned_on(plan)) {
    char *device = printable_text(kgen_report_tuned_on(plan));
    printf("tuned on %s\n", device);
    free(device);
  }
  for (size_t i = 0; i < kgen_report_in_place_count(plan); i++) {
    const kgen_in_place_report *pair = kgen_report_in_place(plan, i);
    printf("%s is written in place over %s\n", kgen_graph_result(graph, pair->result)->name,
           kgen_graph_argument(graph, pair->argument)->name);
  }
  for (size_t i = 0, next = 0; i < count; i++) {
    print_kernel(plan, kgen_report_kernel(plan, i));
    for (; is_read_by(plan, next, i); next++)
      print_cut(plan, kgen_report_cut(plan, next));
  }
}

static void add_place(cJSON *object, const char *key, kgen_location at) {
  cJSON *place = at.line ? cJSON_CreateObject() : cJSON_CreateNull();
  if (at.line) {
    json_add_integer(place, "line", at.line);
    json_add_integer(place, "column", at.column);
  }
  cJSON_AddItemToObject(object, key, place);
}

static void add_positions(cJSON *object, const char *key, const size_t *items, size_t count) {
  cJSON *list = cJSON_AddArrayToObject(object, key);
  for (size_t i = 0; i < count; i++)
    cJSON_AddItemToArray(list, json_integer((int64_t)items[i]));
}

static cJSON *cut_json(const kgen_cut_report *cut) {
  cJSON *object = cJSON_CreateObject();
  json_add_integer(object, "from", (int64_t)cut->writer);
  cJSON_AddStringToObject(object, "value", cut->value);
  add_place(object, "at", cut->location);
  json_add_integer(object, "bytes", cut->bytes);
  cJSON_AddStringToObject(object, "cause", kgen_cut_cause_name(cut->cause));
  cJSON_AddStringToObject(object, "reason", cut->reason);
  add_place(object, "reason_at", cut->reason_location);
  if (cut->apart_ns > 0) {
    cJSON_AddNumberToObject(object, "apart_ns", round(cut->apart_ns));
    cJSON_AddNumberToObject(object, "fused_ns", round(cut->fused_ns));
  }
  if (*cut->not_recomputed)
    cJSON_AddStringToObject(object, "not_recomputed", cut->not_recomputed);
  return object;
}

static cJSON *kernel_json(const kgen_kernel_report *kernel) {
  cJSON *object = cJSON_CreateObject();
  cJSON_AddStringToObject(object, "name", kernel->name);
  json_add_integer(object, "bytes_read", kernel->bytes_read);
  json_add_integer(object, "bytes_written", kernel->bytes_written);
  json_add_integer(object, "flops", kernel->flops);
  cJSON_AddStringToObject(object, "schedule", kernel->schedule);
  cJSON_AddStringToObject(object, "within", kernel->within);
  cJSON_AddItemToObject(object, "runs",
                        kernel->runs == KGEN_UNKNOWN_RUNS ? cJSON_CreateNull()
                                                          : json_integer(kernel->runs));
  cJSON *lines = cJSON_AddArrayToObject(object, "lines");
  for (size_t i = 0; i < kernel->location_count; i++)
    if (i == 0 || kernel->locations[i].line != kernel->locations[i - 1].line)
      cJSON_AddItemToArray(lines, json_integer(kernel->locations[i].line));
  add_positions(object, "after", kernel->dependencies, kernel->dependency_count);
  add_positions(object, "arguments", kernel->arguments, kernel->argument_count);
  add_positions(object, "results", kernel->results, kernel->result_count);
  cJSON_AddStringToObject(object, "fused", kernel->ops);
  cJSON_AddBoolToObject(object, "tuned", kernel->is_tuned);
  return object;
}

static void print_json(const kgen_report *plan) {
  cJSON *object = cJSON_CreateObject(), *kernels = cJSON_AddArrayToObject(object, "kernels");
  for (size_t i = 0, next = 0; i < kgen_report_kernel_count(plan); i++) {
    cJSON *kernel = kernel_json(kgen_report_kernel(plan, i));
    cJSON *unfused = cJSON_AddArrayToObject(kernel, "unfused");
    for (; is_read_by(plan, next, i); next++)
      cJSON_AddItemToArray(unfused, cut_json(kgen_report_cut(plan, next)));
    cJSON_AddItemToArray(kernels, kernel);
  }
  json_add_integer(object, "workspace_bytes", kgen_report_workspace_bytes(plan));
  cJSON *in_place = cJSON_AddArrayToObject(object, "in_place");
  for (size_t i = 0; i < kgen_report_in_place_count(plan); i++) {
    cJSON *pair = cJSON_CreateObject();
    json_add_integer(pair, "result", (int64_t)kgen_report_in_place(plan, i)->result);
    json_add_integer(pair, "argument", (int64_t)kgen_report_in_place(plan, i)->argument);
    cJSON_AddItemToArray(in_place, pair);
  }
  json_print(object);
}

outcome command_explain(const options *given) {
  if (has_flag(given, FLAG_JSON) && has_flag(given, FLAG_DOT))
    return BAD_INPUT_AT(NULL, "give --json or --dot, not both");
  kgen_compile_options settings = compile_options_of(given, "host");
  source file;
  kgen_graph *graph = NULL;
  kgen_report *plan = NULL;
  outcome result = source_read(&file, given->files.items[0]);
  if (result == SUCCEEDED)
    result = source_parse(&file, &graph);
  if (result == SUCCEEDED)
    result = source_report(&file, kgen_explain(graph, &settings, &plan));
  if (result == SUCCEEDED && has_flag(given, FLAG_JSON))
    print_json(plan);
  else if (result == SUCCEEDED && has_flag(given, FLAG_DOT))
    draw_plan(plan, graph, settings.targets);
  else if (result == SUCCEEDED)
    print_text(plan, graph, settings.targets);
  kgen_report_release(plan);
  kgen_graph_release(graph);
  source_release(&file);
  return result;
}
