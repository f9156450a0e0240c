/* Reading a program's file, and quoting it under an error. */
#include "cli/source.h"

#include "cli/platform.h"
#include "kgen/program.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const int64_t largest_file = INT64_C(1) << 31;

/* Bytes quoted on each side of the caret, since one line may hold a whole constant. */
enum { QUOTED_REACH = 80 };

static outcome read_stream(source *file, FILE *stream) {
  int64_t expected = platform_file_size(stream);
  size_t capacity = expected > 0 ? (size_t)expected + 1 : (size_t)1 << 16;
  while (expected <= largest_file && file->size <= (size_t)largest_file) {
    char *grown = realloc(file->bytes, capacity);
    if (!grown) {
      print_error(file->name, "out of memory");
      return FAILED;
    }
    file->bytes = grown;
    file->size += fread(grown + file->size, 1, capacity - file->size, stream);
    if (ferror(stream))
      return BAD_INPUT_AT(file->name, "cannot read: %s", strerror(errno));
    if (file->size < capacity)
      return SUCCEEDED;
    capacity = 2 * capacity > (size_t)largest_file ? (size_t)largest_file + 1 : 2 * capacity;
  }
  return BAD_INPUT_AT(file->name, "the file is over the limit of 2 GiB");
}

outcome source_read(source *file, const char *path) {
  bool is_standard = strcmp(path, "-") == 0;
  *file = (source){.name = is_standard ? "<stdin>" : path};
  if (is_standard)
    return read_stream(file, stdin);
  FILE *stream = platform_open(path, "rb");
  if (!stream)
    return BAD_INPUT_AT(path, "cannot open: %s", strerror(errno));
  outcome result = read_stream(file, stream);
  (void)fclose(stream);
  return result;
}

void source_release(source *file) {
  free(file->bytes);
  file->bytes = NULL;
}

static bool starts_with(const source *file, const char *mark) {
  return file->size >= strlen(mark) && memcmp(file->bytes, mark, strlen(mark)) == 0;
}

/* Half of a surrogate pair becomes "??", which keeps the columns of UTF-8's four bytes. */
static source from_utf16(const source *file, int high) {
  source text = {.bytes = allocate(file->size / 2, 3)};
  const unsigned char *bytes = (const unsigned char *)file->bytes;
  for (size_t i = 2; i + 1 < file->size; i += 2) {
    unsigned unit = (unsigned)bytes[i + high] << 8 | bytes[i + 1 - high];
    char *out = text.bytes + text.size;
    if (unit >= 0xd800 && unit < 0xe000) {
      out[0] = out[1] = '?';
      text.size += 2;
      continue;
    }
    static const unsigned char leads[] = {0, 0xc0, 0xe0};
    int following = (unit >= 0x80) + (unit >= 0x800);
    for (int k = following; k > 0; k--, unit >>= 6)
      out[k] = (char)(0x80 | (unit & 0x3f));
    out[0] = (char)(leads[following] | unit);
    text.size += (size_t)following + 1;
  }
  return text;
}

static bool is_utf16(const source *file) {
  return starts_with(file, "\xff\xfe") || starts_with(file, "\xfe\xff");
}

void source_make_utf8(source *file) {
  if (is_utf16(file)) {
    source text = from_utf16(file, starts_with(file, "\xff"));
    source_release(file);
    *file = (source){file->name, text.bytes, text.size};
  } else if (starts_with(file, "\xef\xbb\xbf")) {
    file->size -= 3;
    memmove(file->bytes, file->bytes + 3, file->size);
  }
}

static bool continues_character(char byte) { return ((unsigned char)byte & 0xc0) == 0x80; }

/* The blanks that stand under the character that starts with `byte`. */
static const char *blank_under(char byte) {
  if (byte == '\t')
    return "\t";
  if (continues_character(byte))
    return "";
  /* Chinese, Japanese, Korean and emoji take two cells. */
  return (unsigned char)byte >= 0xe3 ? "  " : " ";
}

static void quote_line(const char *line, size_t length, size_t caret) {
  size_t from = caret > QUOTED_REACH ? caret - QUOTED_REACH : 0;
  size_t to = length > caret + QUOTED_REACH ? caret + QUOTED_REACH : length;
  while (from < caret && continues_character(line[from]))
    from++;
  while (to < length && to > caret && continues_character(line[to]))
    to--;
  (void)fputs(from > 0 ? "..." : "", stderr);
  for (size_t i = from; i < to; i++) {
    bool is_control = ((unsigned char)line[i] < ' ' && line[i] != '\t') || line[i] == 0x7f;
    (void)fputc(is_control ? '?' : line[i], stderr);
  }
  (void)fprintf(stderr, "%s\n%s", to < length ? "..." : "", from > 0 ? "   " : "");
  for (size_t i = from; i < caret; i++)
    (void)fputs(blank_under(line[i]), stderr);
  (void)fputs("^\n", stderr);
}

static size_t line_length(const char *line, const char *end) {
  const char *next = line;
  while (next < end && *next != '\n' && *next != '\r')
    next++;
  return (size_t)(next - line);
}

static void quote(const source *text, kgen_location at) {
  const char *line = text->bytes + (starts_with(text, "\xef\xbb\xbf") ? 3 : 0);
  const char *end = text->bytes + text->size;
  size_t length = line_length(line, end);
  for (uint32_t number = 1; number < at.line; number++) {
    line += length;
    if (line == end)
      return;
    line += end - line > 1 && line[0] == '\r' && line[1] == '\n' ? 2 : 1;
    length = line_length(line, end);
  }
  size_t caret = at.column > 0 ? at.column - 1 : 0;
  quote_line(line, length, caret < length ? caret : length);
}

void source_error(const source *file, kgen_location at, const char *cause) {
  if (at.line == 0) {
    print_error(file->name, "%s", cause);
    return;
  }
  char *place = format_text("%s:%u:%u", file->name, (unsigned)at.line, (unsigned)at.column);
  print_error(place, "%s", cause);
  free(place);
  if (is_utf16(file)) {
    source text = from_utf16(file, starts_with(file, "\xff"));
    quote(&text, at);
    source_release(&text);
  } else {
    quote(file, at);
  }
}

outcome source_report(const source *file, kgen_status status) {
  if (status != KGEN_OK) {
    /* The message lasts only until the next call into kgen. */
    char *cause = format_text("%s", kgen_error_message());
    source_error(file, kgen_error_location(), cause);
    free(cause);
  }
  return outcome_of(status);
}

outcome source_require_text(const source *file) {
  if (kgen_is_bundle(file->bytes, file->size))
    return BAD_INPUT_AT(file->name, "this is a compiled bundle, which only run and bench take; "
                                    "give the .kir or StableHLO file");
  return SUCCEEDED;
}

outcome source_parse(const source *file, kgen_graph **graph) {
  TRY(source_require_text(file));
  return source_report(file, kgen_graph_parse(file->bytes, file->size, graph));
}
