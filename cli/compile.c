/* kgen compile. */
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/platform.h"
#include "cli/source.h"

#include <stdlib.h>
#include <string.h>

/* One file to write. */
typedef struct product {
  const char *emit;
  char *path;
  kgen_blob *blob;
  output file;
} product;

static bool ends_with(const char *text, const char *end) {
  return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

/* `--emit c` gives STEM.c and STEM.h, but a stream takes only the source, which can stand alone. */
static size_t list_products(const char *emit, const char *path, product *products) {
  if (!emit || strcmp(emit, "c") != 0 || strcmp(path, "-") == 0 ||
      platform_is_standard_output(path) || platform_is_stream(path)) {
    products[0] = (product){emit, format_text("%s", path)};
    return 1;
  }
  int stem = (int)strlen(path) - (ends_with(path, ".c") || ends_with(path, ".h") ? 2 : 0);
  products[0] = (product){"c", format_text("%.*s.c", stem, path)};
  products[1] = (product){"h", format_text("%.*s.h", stem, path)};
  return 2;
}

static void warn_of_forgotten_emit(const char *path) {
  static const char *const kinds[][2] = {
      {".ptx", "ptx"}, {".cubin", "cubin"},  {".hsaco", "hsaco"}, {".spv", "spirv"},
      {".s", "asm"},   {".ll", "llvm"},      {".kir", "kir"},     {".c", "c"},
      {".h", "h"},     {".json", "manifest"}};
  for (size_t i = 0; i < COUNT(kinds); i++)
    if (ends_with(path, kinds[i][0])) {
      char *text = format_text("a bundle was written; for a %s file, add --emit %s", kinds[i][0],
                               kinds[i][1]);
      print_warning(text);
      free(text);
    }
}

/* None replaces a file until all are written. */
static outcome write_products(product *products, size_t count, const char *source_path) {
  outcome result = SUCCEEDED;
  size_t opened = 0;
  while (result == SUCCEEDED && opened < count) {
    product *p = &products[opened++];
    result = output_open(&p->file, p->path, source_path);
    if (result == SUCCEEDED) {
      output_write(&p->file, kgen_blob_data(p->blob), kgen_blob_size(p->blob));
      result = output_close(&p->file);
    }
  }
  for (size_t i = 0; i < opened; i++)
    result = output_finish(&products[i].file, result);
  return result;
}

outcome command_compile(const options *given) {
  if (given->flags[FLAG_OUTPUT].count != 1)
    return BAD_INPUT_AT(NULL, "compile needs one -o OUT; '-o -' is standard output");
  kgen_compile_options settings = compile_options_of(given, NULL);
  settings.name = flag_text(given, FLAG_NAME);
  product products[2];
  size_t count = list_products(settings.emit, flag_text(given, FLAG_OUTPUT), products);
  source file;
  kgen_graph *graph = NULL;
  outcome result = source_read(&file, given->files.items[0]);
  if (result == SUCCEEDED)
    result = source_parse(&file, &graph);
  for (size_t i = 0; i < count && result == SUCCEEDED; i++) {
    settings.emit = products[i].emit;
    result = source_report(&file, kgen_compile(graph, &settings, &products[i].blob));
  }
  if (result == SUCCEEDED)
    result = write_products(products, count, given->files.items[0]);
  if (result == SUCCEEDED && !settings.emit)
    warn_of_forgotten_emit(products[0].path);
  for (size_t i = 0; i < count; i++) {
    kgen_blob_release(products[i].blob);
    free(products[i].path);
  }
  kgen_graph_release(graph);
  source_release(&file);
  return result;
}
