/* Reading and writing inputs, and finding programs to start from. */
#include "base/files.h"
#include "base/os.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

enum { LARGEST_SEED = 3000 };

kg_bytes read_file(kg_arena *arena, const char *path) {
  kg_file file;
  EXPECT(kg_file_open(path, KG_FILE_READ, &file) == KG_FILE_DONE);
  void *bytes = kg_alloc(arena, file.size + 1, 1);
  EXPECT(kg_file_read(file, 0, bytes, file.size) == KG_FILE_DONE);
  kg_file_close(file);
  return (kg_bytes){bytes, file.size};
}

void write_file(const char *path, kg_bytes content) {
  kg_file file;
  kg_file_remove(path);
  EXPECT(kg_file_open(path, KG_FILE_CREATE, &file) == KG_FILE_DONE);
  EXPECT(kg_file_write(file, 0, content.data, content.size) == KG_FILE_DONE);
  EXPECT(kg_file_close(file) == KG_FILE_DONE);
}

typedef struct listing {
  kg_arena *arena;
  const char *folder;
  paths *found;
} listing;

static void visit(void *context, const char *name, const kg_file_facts *facts) {
  const listing *l = context;
  const char *path = kg_format(l->arena, "%s/%s", l->folder, name);
  if (facts->kind == KG_KIND_FOLDER)
    kg_folder_list(path, "", visit, &(listing){l->arena, path, l->found});
  else
    KG_PUSH(l->arena, *l->found, path);
}

static int by_name(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

paths list_files(kg_arena *arena, const char *folder) {
  paths found = {0};
  kg_folder_list(folder, "", visit, &(listing){arena, folder, &found});
  if (found.count)
    qsort((void *)found.items, (size_t)found.count, sizeof *found.items, by_name);
  return found;
}

void add_seed(seeds *out, kg_bytes input) {
  if (wants_more(out))
    KG_PUSH(out->arena, out->inputs,
            (kg_bytes){kg_copy(out->arena, input.data, input.size, 1), input.size});
}

/* A line that ends in five dashes lies between two cases, and so does a heading. Comments go, since
 * changes to them would be wasted. */
static void add_cases(seeds *out, const char *text) {
  kg_text part = {.arena = out->arena};
  for (size_t length = 0;; text += length + (text[length] == '\n')) {
    length = strcspn(text, "\n");
    if (!*text || !strncmp(text, "## ", 3) ||
        (length >= 5 && !memcmp(text + length - 5, "-----", 5))) {
      if (part.size && part.size <= LARGEST_SEED)
        add_seed(out, (kg_bytes){part.data, part.size});
      part.size = 0;
    } else if (length && *text != '/' && (*text != '#' || text[1] != ' ')) {
      kg_print(&part, "%.*s\n", (int)length, text);
    }
    if (!*text)
      return;
  }
}

static void add_folder(seeds *out, const char *folder, language wanted) {
  paths files = list_files(out->arena, folder);
  for (int i = 0; i < files.count && wants_more(out); i++) {
    const char *suffix = strrchr(files.items[i], '.');
    if (suffix && ((wanted & KIR && !strcmp(suffix, ".kir")) ||
                   (wanted & STABLEHLO && !strcmp(suffix, ".mlir"))))
      add_cases(out, read_file(out->arena, files.items[i]).data);
  }
}

void add_sources(seeds *out, language wanted) {
  add_folder(out, KGEN_SOURCE_DIR "/examples", wanted);
  add_folder(out, KGEN_SOURCE_DIR "/benchmarks", wanted);
  add_folder(out, KGEN_SOURCE_DIR "/tests", wanted);
  if (wanted != STABLEHLO)
    return;
  const char *shared = kg_environment("KGEN_SHARED");
  shared = shared ? shared : KGEN_SOURCE_DIR "/../shared";
  add_folder(out, kg_format(out->arena, "%s/stablehlo/interpret", shared), wanted);
}
