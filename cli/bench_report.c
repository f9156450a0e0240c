/* A measurement as text, JSON and CSV. */
#include "cli/bench.h"
#include "cli/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *cache_outcome(const measurement *m) { return m->was_cached ? "hit" : "miss"; }

static double speedup_of(const measurement *m) {
  return m->change && m->timing.median_ms > 0 ? m->baseline_ms / m->timing.median_ms : (double)NAN;
}

/* Text */

static void print_effort(const char *name, const effort *e) {
  printf("  %-16s %8.4g %10s %9s %9s", name, e->launches, figure_text(e->ms).text,
         figure_text(rate_of(e->bytes, e->ms)).text, figure_text(rate_of(e->flops, e->ms)).text);
  if (!isnan(roofline_share(e)))
    printf(" %7.0f%% of %s", 100 * roofline_share(e),
           strcmp(bound_of(e), "memory") == 0 ? "memory" : arithmetic_name(e->type));
  putchar('\n');
}

void print_measurement(const measurement *m) {
  const kgen_timing *t = &m->timing;
  char *dims = dims_text(m);
  char *raw = format_text("%s on %s%s%s", m->file, m->device, *dims ? ", " : "", dims);
  char *title = printable_text(raw);
  printf("%s: median %s ms, quartiles %s to %s, min %s\n  %zu run%s", title,
         figure_text(t->median_ms).text, figure_text(t->p25_ms).text, figure_text(t->p75_ms).text,
         figure_text(t->min_ms).text, t->runs, t->runs == 1 ? "" : "s");
  if (t->copies > 1)
    printf(" on %zu copies of the tensors", t->copies);
  printf("; %zu kernel%s%s, ready in %.1f ms (cache %s)\n", m->launch_count,
         m->launch_count == 1 ? "" : "s", m->is_tuned ? ", tuned" : "", m->compile_ms,
         cache_outcome(m));
  if (m->change)
    printf("  %s times the speed of the baseline's %s ms: %s\n", figure_text(speedup_of(m)).text,
           figure_text(m->baseline_ms).text,
           strcmp(m->change, "same") == 0 ? "within the spread" : m->change);
  if (m->kernel_count > 0)
    printf("  %-16s %8s %10s %9s %9s%s\n", "kernel", "launches", "ms", "GB/s", "GFLOP/s",
           m->whole.roof_ms > 0 ? " roofline" : "");
  bool is_all = m->kernel_count == 1 && m->whole.launches == 1;
  for (size_t i = 0; i < m->kernel_count; i++) {
    char *name = printable_text(m->kernels[i].name);
    print_effort(name, is_all ? &m->whole : &m->kernels[i]);
    free(name);
  }
  if (m->kernel_count > 0 && !is_all)
    print_effort("whole program", &m->whole);
  free(title);
  free(raw);
  free(dims);
}

void print_roofline(const roofline *roof, const char *device) {
  if (roof->bandwidth == 0)
    return;
  printf("Roofline of %s: %s GB/s", device, figure_text(roof->bandwidth * 1e-9).text);
  for (arithmetic type = IN_F16; type < ARITHMETIC_COUNT; type++)
    if (roof->flops[type] > 0)
      printf(", %s GFLOP/s in %s", figure_text(roof->flops[type] * 1e-9).text,
             arithmetic_name(type));
  puts(" (--remeasure if the device was busy)");
}

/* JSON */

/* To seven digits, or null. */
static void add_number(cJSON *object, const char *key, double value) {
  char digits[32];
  (void)snprintf(digits, sizeof digits, "%.7g", value);
  cJSON_AddRawToObject(object, key, isfinite(value) ? digits : "null");
}

static void add_count(cJSON *object, const char *key, double value) {
  json_add_integer(object, key, (int64_t)fmin(round(value), 9e18));
}

static void add_text(cJSON *object, const char *key, const char *text) {
  char *valid = text ? valid_text(text) : NULL;
  cJSON_AddItemToObject(object, key, valid ? cJSON_CreateString(valid) : cJSON_CreateNull());
  free(valid);
}

static void add_rates(cJSON *object, const effort *e) {
  add_count(object, "bytes", e->bytes);
  add_count(object, "flops", e->flops);
  add_text(object, "dtype", arithmetic_name(e->type));
  add_number(object, "gb_per_s", rate_of(e->bytes, e->ms));
  add_number(object, "gflop_per_s", rate_of(e->flops, e->ms));
  add_number(object, "roofline_share", roofline_share(e));
  add_text(object, "bound", bound_of(e));
}

static cJSON *kernel_json(const effort *e) {
  cJSON *object = cJSON_CreateObject();
  add_text(object, "kernel", e->name);
  add_number(object, "launches", e->launches);
  add_number(object, "median_ms", e->ms);
  add_rates(object, e);
  return object;
}

static cJSON *program_json(const measurement *m) {
  cJSON *line = cJSON_CreateObject();
  add_text(line, "file", m->file);
  add_text(line, "device", m->device);
  add_number(line, "median_ms", m->timing.median_ms);
  add_number(line, "min_ms", m->timing.min_ms);
  add_count(line, "runs", (double)m->timing.runs);
  add_count(line, "kernels", (double)m->launch_count);
  add_number(line, "compile_ms", m->compile_ms);
  add_text(line, "cache", cache_outcome(m));
  cJSON_AddBoolToObject(line, "tuned", m->is_tuned);
  add_number(line, "p25_ms", m->timing.p25_ms);
  add_number(line, "p75_ms", m->timing.p75_ms);
  add_number(line, "max_ms", m->timing.max_ms);
  add_count(line, "copies", (double)m->timing.copies);
  add_number(line, "launches", m->whole.launches);
  add_rates(line, &m->whole);
  if (m->change) {
    add_number(line, "baseline_ms", m->baseline_ms);
    add_number(line, "speedup", speedup_of(m));
    add_text(line, "change", m->change);
  }
  return line;
}

void print_measurement_json(const measurement *m, const roofline *roof) {
  cJSON *line = program_json(m);
  cJSON_AddItemToObject(line, "dims", cJSON_Duplicate(m->dims, true));
  add_number(line, "peak_gb_per_s", roof->bandwidth > 0 ? roof->bandwidth * 1e-9 : (double)NAN);
  cJSON *peaks = cJSON_AddObjectToObject(line, "peak_gflop_per_s");
  for (arithmetic type = IN_F16; type < ARITHMETIC_COUNT; type++)
    if (roof->flops[type] > 0)
      add_number(peaks, arithmetic_name(type), roof->flops[type] * 1e-9);
  cJSON *kernels = cJSON_AddArrayToObject(line, "per_kernel");
  for (size_t i = 0; i < m->kernel_count; i++)
    cJSON_AddItemToArray(kernels, kernel_json(&m->kernels[i]));
  json_print(line);
}

/* CSV, whose cells are the JSON's fields. */

/* clang-format off */
static const char *const columns[] = {
    "file", "device", "dims", "kernel", "launches", "median_ms", "min_ms", "p25_ms", "p75_ms",
    "max_ms", "runs", "copies", "bytes", "flops", "dtype", "gb_per_s", "gflop_per_s",
    "roofline_share", "bound", "kernels", "compile_ms", "cache", "tuned", "baseline_ms", "speedup",
    "change"};
/* clang-format on */

void print_csv_header(void) {
  for (size_t i = 0; i < COUNT(columns); i++)
    printf("%s%c", columns[i], i + 1 < COUNT(columns) ? ',' : '\n');
}

/* An apostrophe keeps a spreadsheet from taking a name for a formula. */
static void print_text_cell(const char *text) {
  bool is_formula = *text && strchr("=+-@\t\r", *text);
  bool quoted = is_formula || text[strcspn(text, "\",;\r\n")];
  printf("%s%s", quoted ? "\"" : "", is_formula ? "'" : "");
  for (; *text; text++)
    printf("%s%c", *text == '"' ? "\"" : "", *text);
  printf("%s", quoted ? "\"" : "");
}

/* Frees the row. */
static void print_row(cJSON *row, const char *dims) {
  add_text(row, "dims", dims);
  for (size_t i = 0; i < COUNT(columns); i++) {
    const cJSON *cell = cJSON_GetObjectItemCaseSensitive(row, columns[i]);
    if (cJSON_IsString(cell))
      print_text_cell(cell->valuestring);
    else if (cJSON_IsBool(cell))
      printf("%s", cJSON_IsTrue(cell) ? "true" : "false");
    else if (cJSON_IsRaw(cell) && strcmp(cell->valuestring, "null") != 0)
      printf("%s", cell->valuestring);
    putchar(i + 1 < COUNT(columns) ? ',' : '\n');
  }
  cJSON_Delete(row);
}

void print_measurement_csv(const measurement *m) {
  char *dims = dims_text(m);
  print_row(program_json(m), dims);
  for (size_t i = 0; i < m->kernel_count; i++) {
    cJSON *row = kernel_json(&m->kernels[i]);
    add_text(row, "file", m->file);
    add_text(row, "device", m->device);
    print_row(row, dims);
  }
  free(dims);
}
