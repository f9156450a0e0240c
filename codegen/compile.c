/* kgen_compile: each kind of output, its way through the cache, and the blob that carries it. */
#include "base/api.h"
#include "base/memory.h"
#include "base/suggest.h"
#include "codegen/cached.h"
#include "codegen/deploy/deploy.h"
#include "codegen/llvm/client.h"
#include "codegen/llvm/job.h"
#include "codegen/package.h"
#include "codegen/tune/record.h"
#include "runtime/cache/cache.h"
#include "runtime/load.h"

#include <string.h>

struct kgen_blob {
  size_t size;
  bool was_cached, is_tuned;
  _Alignas(16) char data[];
};

const void *kgen_blob_data(const kgen_blob *blob) { return blob ? blob->data : NULL; }
size_t kgen_blob_size(const kgen_blob *blob) { return blob ? blob->size : 0; }
int kgen_blob_was_cached(const kgen_blob *blob) { return blob && blob->was_cached; }
void kgen_blob_release(kgen_blob *blob) { kg_free(blob); }

static void build(const kg_plan *plan, kg_llvm_output output, kg_text *out) {
  kg_llvm_build(plan->target, plan->kernels.items, plan->kernels.count, output, out);
}

typedef struct assembly {
  kg_compilation *c;
  const kg_target *target;
  kg_llvm_modules modules;
} assembly;

static void assemble(void *context) {
  assembly *a = context;
  a->modules = kg_llvm_assemble_modules(&a->c->arena, a->target, a->modules, &a->c->progress);
}

/* Without a ptxas that serves, the driver compiles the PTX instead. */
static bool add_cubin(kg_compilation *c, kg_package *package, const kg_plan *plan,
                      kg_llvm_modules ptx) {
  assembly a = {c, plan->target, ptx};
  kgen_status status = kg_try(assemble, &a);
  if (status == KGEN_OK)
    kg_package_add(package, plan, a.modules);
  else if (status != KGEN_ERROR_UNAVAILABLE)
    kg_reraise(status);
  return status == KGEN_OK;
}

void kg_build_variant(kg_compilation *c, kg_package *package, const kg_plan *plan,
                      bool cubin_only) {
  kg_llvm_modules modules = kg_llvm_build_modules(&c->arena, plan->target, plan->kernels.items,
                                                  plan->kernels.count, &c->progress);
  bool is_ptx = plan->target->isa == KG_ISA_PTX && modules.count;
  bool has_cubin = is_ptx && add_cubin(c, package, plan, modules);
  if (!has_cubin || !cubin_only)
    kg_package_add(package, plan, is_ptx ? kg_llvm_join_ptx(&c->arena, modules) : modules);
}

static void emit_bundle(kg_compilation *c, kg_text *out) {
  kg_package *package = kg_package_begin(&c->arena, c->graph);
  for (int i = 0; i < c->targets.count; i++) {
    kg_plan plan = kg_plan_for(c, &c->targets.items[i].target);
    kg_build_variant(c, package, &plan, c->targets.items[i].cubin_only);
  }
  kg_bundle_write(&package->bundle, out);
}

static void emit_source(kg_compilation *c, kg_text *out) {
  kg_print_kir(out, c->graph, c->graph->main);
}

static void emit_simplified(kg_compilation *c, kg_text *out) {
  kg_print_kir(out, c->graph, kg_simplified(c));
}

static void print_nests(const kg_plan *plan, bool with_terms, kg_text *out) {
  for (int i = 0; i < plan->launches.count; i++) {
    const kg_plan_launch *launch = &plan->launches.items[i];
    for (int j = 0; j < launch->nests.count; j++) {
      kg_print(out, "%s: ", plan->kernels.items[launch->kernel]->name);
      kg_print_schedule(out, launch->nests.items[j]);
      kg_print(out, "\n");
      if (with_terms && launch->nests.items[j]->phase != KG_PHASE_COMBINE)
        kg_print_kernel(out, launch->nests.items[j]->kernel);
    }
  }
}

static void emit_indexed(const kg_plan *plan, kg_text *out) { print_nests(plan, true, out); }
static void emit_scheduled(const kg_plan *plan, kg_text *out) { print_nests(plan, false, out); }

static void emit_tir(const kg_plan *plan, kg_text *out) {
  for (int i = 0; i < plan->kernels.count; i++)
    kg_tir_print(out, plan->kernels.items[i]);
}

static void emit_llvm(const kg_plan *plan, kg_text *out) { build(plan, KG_LLVM_IR, out); }
static void emit_assembly(const kg_plan *plan, kg_text *out) { build(plan, KG_LLVM_ASSEMBLY, out); }
static void emit_binary(const kg_plan *plan, kg_text *out) { build(plan, KG_LLVM_BINARY, out); }

static void emit_cubin(const kg_plan *plan, kg_text *out) {
  kg_text ptx = {.arena = out->arena};
  emit_binary(plan, &ptx);
  kg_llvm_assemble(plan->target, &ptx, out);
}

static void emit_manifest(const kg_plan *plan, kg_text *out) {
  kg_package *package = kg_package_begin(out->arena, plan->graph);
  kg_llvm_module uncompiled = {.kernel_count = plan->kernels.count};
  kg_package_add(package, plan, (kg_llvm_modules){&uncompiled, 1, 1});
  kg_write_manifest(out, &package->bundle, plan->target->isa == KG_ISA_PTX);
}

static void emit_c_header(kg_compilation *c, kg_text *out) {
  kg_write_c_header(out, c->graph, c->options.name);
}

static void emit_c_source(kg_compilation *c, kg_text *out);

/* What a kind of output takes to make. Whatever needs the worker is cached. */
typedef enum needs { NEEDS_NOTHING, NEEDS_WORKER, NEEDS_PTXAS_TOO } needs;

/* A kind is made from the whole compilation, or else from the plan for its one target. */
static const struct kind {
  const char *name;
  needs needs;
  void (*from_compilation)(kg_compilation *, kg_text *);
  void (*from_plan)(const kg_plan *, kg_text *);
  kg_isa isa;          /* Which that target must have, */
  const char *example; /* if there is an example of one. */
} kinds[] = {
    {"bundle", NEEDS_PTXAS_TOO, emit_bundle},
    {"c", NEEDS_NOTHING, emit_c_source},
    {"h", NEEDS_NOTHING, emit_c_header},
    {"manifest", NEEDS_NOTHING, NULL, emit_manifest},
    {"kir", NEEDS_NOTHING, emit_source},
    {"simplified", NEEDS_NOTHING, emit_simplified},
    {"indexed", NEEDS_NOTHING, NULL, emit_indexed},
    {"scheduled", NEEDS_NOTHING, NULL, emit_scheduled},
    {"tir", NEEDS_NOTHING, NULL, emit_tir},
    {"llvm", NEEDS_WORKER, NULL, emit_llvm},
    {"asm", NEEDS_WORKER, NULL, emit_assembly},
    {"ptx", NEEDS_WORKER, NULL, emit_binary, KG_ISA_PTX, "sm_90"},
    {"cubin", NEEDS_PTXAS_TOO, NULL, emit_cubin, KG_ISA_PTX, "sm_90"},
    {"hsaco", NEEDS_WORKER, NULL, emit_binary, KG_ISA_AMDGPU, "gfx942"},
    {"spirv", NEEDS_WORKER, NULL, emit_binary, KG_ISA_SPIRV, "spirv"},
};

static const struct kind *find_kind(kg_compilation *c) {
  kg_text known = {.arena = &c->arena};
  kg_suggestion nearest = {c->options.emit};
  for (size_t i = 0; i < KG_COUNT(kinds); i++) {
    if (!c->options.emit || strcmp(c->options.emit, kinds[i].name) == 0)
      return &kinds[i];
    kg_print(&known, "%s%s", i ? ", " : "", kinds[i].name);
    kg_consider(&nearest, kinds[i].name);
  }
  kg_raise(KGEN_ERROR_INVALID, "unknown output kind '%s'%s; the kinds are %s", c->options.emit,
           kg_hint_of(&nearest).text, known.data);
}

static void make(kg_compilation *c, const struct kind *kind, kg_text *out) {
  if (!kind->from_plan) {
    kind->from_compilation(c, out);
    return;
  }
  const kg_target *target = kg_only_target(c, kind->name);
  if (kind->example && target->isa != kind->isa)
    kg_raise(KGEN_ERROR_INVALID, "%s needs a target such as %s, not %s", kind->name, kind->example,
             target->name);
  kg_plan plan = kg_plan_for(c, target);
  kind->from_plan(&plan, out);
}

typedef struct request {
  bool replaces; /* The entry that the cache has. It goes once there is another. */
  const kgen_device_info *device;
  kgen_blob *blob;
} request;

/* Returns whether it was there. */
static bool make_through_cache(kg_compilation *c, const struct kind *kind, kg_text *out) {
  bool replaces = ((const request *)c->output)->replaces;
  kg_key key = kg_key_of(c, kind->name, kind->needs == NEEDS_PTXAS_TOO);
  if (!replaces && kg_recall_output(c, &key, out))
    return true;
  unsigned foreign = kg_foreign_replies();
  make(c, kind, out);
  if (replaces)
    kg_cache_evict(c->options.cache, &key);
  if (kg_foreign_replies() == foreign)
    kg_keep_output(c, &key, out);
  else
    kg_cache_warn(c->options.cache, "nothing was saved in the cache: the compile worker or its "
                                    "LLVM is not the one that this library was built with");
  return false;
}

/* Returns whether it came from the cache. */
static bool obtain(kg_compilation *c, const struct kind *kind, kg_text *out) {
  if (kind->needs != NEEDS_NOTHING && kg_cache_is_on(c->options.cache))
    return make_through_cache(c, kind, out);
  make(c, kind, out);
  return false;
}

/* The C holds names, so only its bundle is cached. */
static void emit_c_source(kg_compilation *c, kg_text *out) {
  kg_text bundle = {.arena = &c->arena};
  obtain(c, &kinds[0], &bundle);
  kg_write_c_source(out, c->graph, c->options.name, (kg_bytes){bundle.data, bundle.size});
}

static void make_blob(kg_compilation *c) {
  kg_text out = {.arena = &c->arena};
  bool was_cached = obtain(c, find_kind(c), &out);
  kgen_blob *blob = kg_calloc(1, sizeof *blob + out.size + 1);
  if (!blob)
    kg_reraise(KGEN_ERROR_OUT_OF_MEMORY);
  blob->size = out.size;
  blob->was_cached = was_cached;
  blob->is_tuned = c->records != NULL;
  if (out.size)
    memcpy(blob->data, out.data, out.size);
  ((request *)c->output)->blob = blob;
}

static void compile(kg_compilation *c) {
  c->device = ((const request *)c->output)->device;
  kg_prefer_tuned(c, make_blob);
}

kgen_status kgen_compile(const kgen_graph *graph, const kgen_compile_options *options,
                         kgen_blob **output) {
  KG_REQUIRE_OUTPUT(output);
  KG_REQUIRE(graph);
  kgen_compile_options own;
  KG_RETURN_IF_FAILED(kg_begin_compiling(options, &own));
  request r = {0};
  kgen_status status = kg_run_compilation(graph, &own, compile, &r);
  kg_cache_end(own.cache);
  *output = r.blob;
  return status;
}

/* What the driver refused of an attempt's code. */
typedef struct refusal {
  bool was_cached, is_tuned;
} refusal;

static kgen_status compile_and_load(kgen_device *device, const kgen_graph *graph,
                                    const kgen_compile_options *options, refusal *refused,
                                    kgen_program **program) {
  request r = {refused->was_cached, kgen_device_get_info(device)};
  *refused = (refusal){0};
  KG_RETURN_IF_FAILED(kg_run_compilation(graph, options, compile, &r));
  bool rejected = false;
  kgen_status status = kg_program_load(device, (kg_bytes){r.blob->data, r.blob->size},
                                       r.blob->was_cached ? KG_FROM_CACHE : KG_FROM_COMPILER,
                                       options->cache, program, &rejected);
  if (status == KGEN_OK && r.blob->is_tuned)
    kg_program_mark_tuned(*program);
  else if (rejected)
    *refused = (refusal){r.blob->was_cached, r.blob->is_tuned};
  kgen_blob_release(r.blob);
  return status;
}

kgen_status kgen_program_compile(kgen_device *device, const kgen_graph *graph,
                                 const kgen_compile_options *options, kgen_program **program) {
  KG_REQUIRE_OUTPUT(program);
  KG_REQUIRE(device);
  KG_REQUIRE(graph);
  kgen_compile_options own;
  KG_RETURN_IF_FAILED(kg_begin_compiling(options, &own));
  own.targets = own.targets ? own.targets : kgen_device_target(device);
  refusal refused = {0};
  kgen_status status = own.emit && strcmp(own.emit, "bundle") != 0
                           ? kg_fail(KGEN_ERROR_INVALID, "only a bundle loads, not `%s`", own.emit)
                           : compile_and_load(device, graph, &own, &refused, program);
  if (refused.was_cached) {
    kg_cache_warn(own.cache, "%s rejected a cached program, which is being compiled again: %s",
                  kgen_device_get_info(device)->name, kgen_error_message());
    status = compile_and_load(device, graph, &own, &refused, program);
  }
  if (refused.is_tuned) {
    kg_cache_warn(own.cache, "a tuning record was ignored: %s", kgen_error_message());
    own.untuned = 1;
    status = compile_and_load(device, graph, &own, &(refusal){0}, program);
  }
  kg_cache_end(own.cache);
  return status;
}
