/* Comparing with a saved run, which is what an earlier kgen bench --json printed. */
#include "cli/bench.h"
#include "cli/source.h"
#include "cli/text.h"

#include <stdlib.h>
#include <string.h>

static const cJSON *field(const cJSON *line, const char *key) {
  return cJSON_GetObjectItemCaseSensitive(line, key);
}

static double number_or(const cJSON *line, const char *key, double fallback) {
  return cJSON_IsNumber(field(line, key)) ? field(line, key)->valuedouble : fallback;
}

static outcome parse_lines(const source *file, cJSON *baseline) {
  const char *next = file->bytes, *end = next + file->size;
  for (unsigned number = 1;;) {
    for (; next < end && *next && strchr(" \t\r\n", *next); next++)
      number += *next == '\n';
    if (next == end)
      break;
    const char *start = next;
    cJSON *line = cJSON_ParseWithLengthOpts(start, (size_t)(end - start), &next, false);
    cJSON_AddItemToArray(baseline, line);
    if (!cJSON_IsString(field(line, "file")) || number_or(line, "median_ms", -1) < 0)
      return BAD_INPUT_AT(file->name, "line %u is not what 'kgen bench --json' prints", number);
    for (; start < next; start++)
      number += *start == '\n';
  }
  return baseline->child ? SUCCEEDED : BAD_INPUT_AT(file->name, "it holds no saved run");
}

outcome baseline_read(const char *path, cJSON **baseline) {
  *baseline = cJSON_CreateArray();
  source file;
  outcome result = source_read(&file, path);
  if (result == SUCCEEDED) {
    source_make_utf8(&file);
    result = parse_lines(&file, *baseline);
  }
  source_release(&file);
  return result;
}

static bool has_dims(const cJSON *line, const measurement *m) {
  const cJSON *saved = field(line, "dims");
  for (const cJSON *dim = m->dims->child; dim; dim = dim->next)
    if (number_or(saved, dim->string, -1) != strtod(dim->valuestring, NULL))
      return false;
  return cJSON_GetArraySize(saved) == cJSON_GetArraySize(m->dims);
}

static bool is_of(const cJSON *line, const char *file) {
  return strcmp(field(line, "file")->valuestring, file) == 0;
}

/* The last line that fits, since a file of saved runs may have been appended to. */
static const cJSON *find_line(const cJSON *baseline, bool any_name, const measurement *m) {
  for (const cJSON *line = baseline->child; line; line = line->next)
    any_name &= is_of(line, field(baseline->child, "file")->valuestring);
  char *name = valid_text(m->file);
  const cJSON *found = NULL;
  for (const cJSON *line = baseline->child; line; line = line->next)
    if ((any_name || is_of(line, name)) && has_dims(line, m))
      found = line;
  free(name);
  return found;
}

void baseline_compare(const cJSON *baseline, bool any_name, measurement *m) {
  const cJSON *line = find_line(baseline, any_name, m);
  if (!line) {
    char *dims = dims_text(m);
    char *warning =
        format_text("the baseline has no run of %s%s%s", m->file, *dims ? " at " : "", dims);
    print_warning(warning);
    free(warning);
    free(dims);
    return;
  }
  m->baseline_ms = number_or(line, "median_ms", 0);
  m->change = "same";
  if (m->timing.p75_ms < number_or(line, "p25_ms", m->baseline_ms))
    m->change = "faster";
  if (m->timing.p25_ms > number_or(line, "p75_ms", m->baseline_ms))
    m->change = "slower";
}
