/* A C header and source that embed a bundle behind one typed function.
 *
 * Every identifier that is made from a user's name has a fixed prefix or suffix, so none is a
 * keyword, a standard macro or a function of the C library. */
#include "codegen/deploy/deploy.h"
#include "ir/graph.h"
#include "ir/scan.h"

#include <inttypes.h>
#include <string.h>

enum { WORD = 8, WORDS_IN_A_LINE = 4 };

typedef struct parameter {
  const char *type, *identifier, *about;
} parameter;

typedef struct interface {
  kg_arena *arena;
  const char *name, *stem;
  parameter *parameters; /* The dimensions, the arguments, then the results. */
  int count, dim_count;
  kg_map taken;
} interface;

static const char *const element_types[] = {
    [KGEN_I1] = "bool",      [KGEN_I8] = "int8_t",     [KGEN_I16] = "int16_t",
    [KGEN_I32] = "int32_t",  [KGEN_I64] = "int64_t",   [KGEN_U8] = "uint8_t",
    [KGEN_U16] = "uint16_t", [KGEN_U32] = "uint32_t",  [KGEN_U64] = "uint64_t",
    [KGEN_F16] = "uint16_t", [KGEN_BF16] = "uint16_t", [KGEN_F32] = "float",
    [KGEN_F64] = "double"};

/* ASCII letters and digits stay, other ASCII parts them by one underscore, and any other byte is
 * written in hex. No underscore leads, ends or doubles, since C++ reserves such names. */
static const char *mangle(kg_arena *arena, const char *name) {
  kg_text text = {.arena = arena};
  for (bool parted = false; *name; name++) {
    unsigned char byte = (unsigned char)*name;
    bool is_plain = *name != '_' && (kg_is_letter(*name) || kg_is_digit(*name));
    if (is_plain || byte >= 0x80)
      kg_print(&text, byte < 0x80 ? "%s%c" : "%sx%02x", parted && text.size ? "_" : "", byte);
    parted = !is_plain && byte < 0x80;
  }
  return text.size ? text.data : "unnamed";
}

/* Hex stands for whatever could end a comment, form a trigraph or reorder the line. */
static void print_in_comment(kg_text *out, const char *text) {
  for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
    if (at[0] == 0xe2 && (at[1] | 1) == 0x81 && at[2]) {
      kg_print(out, "\\x%02x\\x%02x\\x%02x", at[0], at[1], at[2]);
      at += 2;
    } else {
      bool touches_slash = at[1] == '/' || (out->size && out->data[out->size - 1] == '/');
      bool is_risky = *at < ' ' || *at == '\\' || *at == '?' || (*at == '*' && touches_slash);
      kg_print(out, is_risky ? "\\x%02x" : "%c", *at);
    }
  }
}

static void add(interface *c, const char *type, const char *prefix, const char *name,
                const char *about) {
  const char *wanted = kg_format(c->arena, "%s_%s", prefix, mangle(c->arena, name));
  const char *identifier = wanted;
  for (int64_t use = ++kg_map_slot(&c->taken, wanted, strlen(wanted))->number; use > 1; use++) {
    identifier = kg_format(c->arena, "%s_%" PRId64, wanted, use);
    if (!kg_map_slot(&c->taken, identifier, strlen(identifier))->number++)
      break;
  }
  c->parameters[c->count++] = (parameter){type, identifier, about};
}

static void add_dimension(interface *c, const kgen_dimension_info *dim) {
  kg_text about = {.arena = c->arena};
  kg_print(&about, "%s: at least %" PRId64, dim->name, dim->min);
  if (dim->max < INT64_MAX)
    kg_print(&about, ", at most %" PRId64, dim->max);
  if (dim->multiple > 1)
    kg_print(&about, ", a multiple of %" PRId64, dim->multiple);
  add(c, "int64_t ", "dim", dim->name, about.data);
}

static void add_tensor(interface *c, const kg_function *entry, kg_port port, bool is_result) {
  kg_type type = kg_node_of(entry, port.value)->type;
  kg_text about = {.arena = c->arena};
  kg_print(&about, "%s: %s", port.name, kg_type_text(entry, type));
  if (is_result && port.alias)
    kg_print(&about, "; may be the same memory as %s",
             c->parameters[c->dim_count + port.alias - 1].identifier);
  add(c, kg_format(c->arena, "%s%s *", is_result ? "" : "const ", element_types[type.dtype]),
      is_result ? "out" : "in", port.name, about.data);
}

static interface describe(kg_arena *arena, const kgen_graph *graph, const char *name) {
  const kg_function *entry = graph->main;
  interface c = {arena, graph->name, mangle(arena, name ? name : graph->name),
                 .dim_count = graph->dimensions.count, .taken.arena = arena};
  c.parameters =
      KG_NEW(arena, parameter, c.dim_count + entry->parameters.count + entry->results.count);
  if (kg_is_digit(*c.stem) ||
      strncmp(kg_format(arena, "%s_", c.stem), "kgen_", strlen("kgen_")) == 0)
    c.stem = kg_format(arena, "program_%s", c.stem);
  for (int i = 0; i < c.dim_count; i++)
    add_dimension(&c, &graph->dimension_infos[i]);
  for (int i = 0; i < entry->parameters.count; i++)
    add_tensor(&c, entry, entry->parameters.items[i], false);
  for (int i = 0; i < entry->results.count; i++)
    add_tensor(&c, entry, entry->results.items[i], true);
  return c;
}

static void print_function_head(kg_text *out, const interface *c, bool with_comments) {
  kg_print(out, "kgen_status %s_run(\n    kgen_device *device, kgen_stream *stream", c->stem);
  for (int i = 0; i < c->count; i++) {
    const parameter *p = &c->parameters[i];
    kg_print(out, ",\n    ");
    if (with_comments) {
      kg_print(out, "/* ");
      print_in_comment(out, p->about);
      kg_print(out, " */\n    ");
    }
    kg_print(out, "%s%s", p->type, p->identifier);
  }
  kg_print(out, ")");
}

static void print_declarations(kg_text *out, const interface *c) {
  kg_print(out, "/* Generated by kgen from the program \"");
  print_in_comment(out, c->name);
  kg_print(out, "\". Link with libkgen-runtime. */\n");
  kg_print(out, "#ifndef KGEN_EMBEDDED_%s_H\n#define KGEN_EMBEDDED_%s_H\n\n", c->stem, c->stem);
  kg_print(out, "#include <kgen/program.h>\n#include <stdbool.h>\n\n"
                "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n"
                "/* Queues one run on `stream`, or on the device's own if that is null. The "
                "tensors are dense,\n * row-major and in the device's memory. The first call for a "
                "device loads the program, which\n * the device then keeps. Any thread may call "
                "it, and kgen_error_message() explains a failure. */\n");
  print_function_head(out, c, true);
  kg_print(out,
           ";\n\n/* The bundle itself, for kgen_program_load. */\n"
           "extern const void *const %s_bundle;\nextern const size_t %s_bundle_size;\n\n"
           "#ifdef __cplusplus\n}\n#endif\n#endif\n",
           c->stem, c->stem);
}

void kg_write_c_header(kg_text *out, const kgen_graph *graph, const char *name) {
  interface c = describe(out->arena, graph, name);
  print_declarations(out, &c);
}

/* Compilers read words several times as fast as bytes, and some refuse a long string. */
static void print_words(kg_text *out, kg_bytes bytes) {
  for (size_t at = 0; at < bytes.size; at += WORD) {
    uint64_t word = 0;
    for (size_t i = 0; i < WORD && at + i < bytes.size; i++)
      word |= (uint64_t)((const unsigned char *)bytes.data)[at + i] << 8 * i;
    kg_print(out, "%s0x%" PRIx64 ",", at / WORD % WORDS_IN_A_LINE ? " " : "\n    ", word);
  }
}

static void print_body(kg_text *out, const interface *c) {
  int tensor_count = c->count - c->dim_count;
  kg_print(out, " {\n  const int64_t dims[] = {%s", c->dim_count ? "" : "0");
  for (int i = 0; i < c->dim_count; i++)
    kg_print(out, "%s%s", i ? ", " : "", c->parameters[i].identifier);
  kg_print(out, "};\n  kgen_tensor tensors[%d];\n", tensor_count ? tensor_count : 1);
  for (int i = 0; i < tensor_count; i++)
    kg_print(out, "  tensors[%d].data = (void *)(uintptr_t)%s, tensors[%d].strides = NULL;\n", i,
             c->parameters[c->dim_count + i].identifier, i);
  kg_print(out,
           "  return kgen_launch_embedded(device, stream, %s_bundle, %s_bundle_size, dims, "
           "tensors);\n}\n",
           c->stem, c->stem);
}

void kg_write_c_source(kg_text *out, const kgen_graph *graph, const char *name, kg_bytes bundle) {
  interface c = describe(out->arena, graph, name);
  print_declarations(out, &c);
  kg_print(out,
           "\n/* Little-endian, as is every machine that kgen runs on. */\n"
           "static const uint64_t %s_words[] = {",
           c.stem);
  print_words(out, bundle);
  kg_print(out, "\n};\n\nconst void *const %s_bundle = %s_words;\n", c.stem, c.stem);
  kg_print(out, "const size_t %s_bundle_size = %zu;\n\n", c.stem, bundle.size);
  print_function_head(out, &c, false);
  print_body(out, &c);
}
