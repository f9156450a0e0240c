/* Measuring a device's peak rates with probes, which are small programs, and remembering them. */
#include "kgen/roofline.h"

#include "base/api.h"
#include "base/cpu.h"
#include "base/dtype.h"
#include "kgen/buffer.h"
#include "kgen/compile.h"
#include "kgen/graph.h"
#include "kgen/timing.h"
#include "runtime/cache/cache.h"
#include "runtime/device.h"

#include <math.h>
#include <string.h>

/* A probe grows until it fills its memory or a run takes this long, as on a simulator. */
enum { LONG_RUN_MS = 10 };
/* A clock's grain is a small part of a run this long. */
static const double TRUSTED_RUN_MS = 0.2;

/* A chain's multiply-adds follow one another in the code, so it must be short for a processor to
 * overlap several. All of them still fit one kernel. */
enum { CHAINS = 40, LINKS = 6, ROW = 4096, TILE = 256 };

/* A program of one argument and one result, over a dimension n. It does `work` times n^`power`. */
typedef struct probe {
  const char *text;
  int64_t least;
  double work;
  int power;
} probe;

typedef struct gauge {
  kgen_device *device;
  kgen_peak_options options;
  kgen_dtype dtype; /* No float where bandwidth is measured. */
  kg_arena arena;
  KG_ARRAY(probe) probes;
} gauge;

static void list_bandwidth_probes(void *context) {
  gauge *g = context;
  static const char form[] = "func f(x: f32[n, %d]) { return %s }";
  KG_PUSH(&g->arena, g->probes, (probe){kg_format(&g->arena, form, ROW, "-x"), 16, 8 * ROW, 1});
  KG_PUSH(&g->arena, g->probes,
          (probe){kg_format(&g->arena, form, ROW, "sum(x, axis=1)"), 16, 4 * ROW, 1});
}

static probe chains_probe(kg_arena *arena, kgen_dtype dtype) {
  kg_text text = {.arena = arena};
  kg_print(&text, "func f(x: %s[n, %d]) {\n", kgen_dtype_name(dtype), ROW);
  kg_print(&text, "sum0 = x\nsum1 = -x\n");
  for (int chain = 0; chain < CHAINS; chain++) {
    kg_print(&text, "a = fma(x, x, %d)\n", chain + 1);
    for (int link = 1; link < LINKS; link++)
      kg_print(&text, "a = fma(a, x, x)\n");
    kg_print(&text, "sum%d = fma(a, x, sum%d)\n", chain % 2, chain % 2);
  }
  kg_print(&text, "return sum0 + sum1 }");
  return (probe){text.data, 1, 2.0 * ROW * CHAINS * (LINKS + 1), 1};
}

static void list_arithmetic_probes(void *context) {
  gauge *g = context;
  KG_PUSH(&g->arena, g->probes,
          chains_probe(&g->arena, g->dtype == KGEN_F64 ? KGEN_F64 : KGEN_F32));
  const char *text =
      kg_format(&g->arena, "dim n(multiple=%d)\nfunc f(x: %s[n, n]) { return x @ x }", TILE,
                kgen_dtype_name(g->dtype));
  KG_PUSH(&g->arena, g->probes, (probe){text, TILE, 2, 3});
}

/* Lowers `*ms` to the least time of a run, and gives the bytes of its tensors. */
static kgen_status time_at(const gauge *g, kgen_program *program,
                           const kgen_timing_options *options, double *ms, uint64_t *bytes) {
  /* As any float type, a number that is neither subnormal nor large. */
  static const unsigned char pattern = 0x3c;
  kgen_tensor tensors[2] = {{0}};
  kgen_buffer *buffers[2] = {0};
  kgen_status status = kgen_program_shapes(program, options->dims, tensors, tensors + 1, NULL);
  *bytes = 0;
  for (int i = 0; i < 2 && status == KGEN_OK; i++) {
    size_t size = kgen_dtype_size(tensors[i].dtype);
    for (int axis = 0; axis < tensors[i].rank; axis++)
      size *= (size_t)tensors[i].shape[axis];
    *bytes += size;
    status = kgen_buffer_allocate(g->device, NULL, size, &buffers[i]);
    tensors[i].data = kgen_buffer_address(buffers[i]);
    if (status == KGEN_OK && i == 0)
      status = kgen_buffer_fill(NULL, buffers[i], 0, size, &pattern, 1);
  }
  kgen_timing timing = {.struct_size = sizeof timing};
  if (status == KGEN_OK)
    status = kgen_time(program, tensors, 1, tensors + 1, 1, options, &timing);
  *ms = fmin(*ms, fmax(timing.min_ms, 1e-6));
  kgen_buffer_release(buffers[0]);
  kgen_buffer_release(buffers[1]);
  return kg_latest_failure(status, kgen_empty_cache(g->device));
}

static kgen_status find_rate(const gauge *g, const probe *p, kgen_program *program, double *rate) {
  int64_t n = p->least;
  kgen_timing_options glance = {sizeof glance, &n, .warm_up_ms = -1, .runs = 3};
  kgen_timing_options careful = {sizeof careful, &n, .warm_up_ms = 20, .timed_ms = 80};
  for (double earlier = 0;;) {
    double ms = INFINITY;
    uint64_t bytes = 0;
    KG_RETURN_IF_FAILED(time_at(g, program, &glance, &ms, &bytes));
    /* How much n could still grow. A sum's small result should not count against that. */
    double room =
        pow(1.01 * (double)kgen_rotation_bytes(g->device) / (double)bytes, p->power > 1 ? 0.5 : 1);
    /* A glance may be slow only because something else ran. */
    if (ms >= LONG_RUN_MS || room < 2)
      KG_RETURN_IF_FAILED(time_at(g, program, &careful, &ms, &bytes));
    /* Arithmetic is as fast in a cache, and on a busy machine only short runs go undisturbed. */
    *rate = fmax(p->work * pow((double)n, p->power) / (ms * 1e-3), earlier);
    earlier = kg_is_float(g->dtype) && ms >= TRUSTED_RUN_MS ? *rate : earlier;
    if (ms >= LONG_RUN_MS || room < 2)
      return KGEN_OK;
    n *= room >= 8 && p->power == 1 && ms * 8 < LONG_RUN_MS ? 8 : 2;
  }
}

/* Probes are not worth a place in the caller's cache. */
static kgen_status run_probe(const gauge *g, const probe *p, double *rate) {
  kgen_compile_options options = {.struct_size = sizeof options, .tf32 = g->options.tf32};
  kgen_cache_options off = {.struct_size = sizeof off, .mode = KGEN_CACHE_OFF};
  kgen_graph *graph = NULL;
  kgen_program *program = NULL;
  KG_RETURN_IF_FAILED(kgen_cache_open(&off, &options.cache));
  kgen_status status = kgen_graph_parse(p->text, strlen(p->text), &graph);
  if (status == KGEN_OK)
    status = kgen_program_compile(g->device, graph, &options, &program);
  if (status == KGEN_OK)
    status = find_rate(g, p, program, rate);
  kgen_program_release(program);
  kgen_graph_release(graph);
  return kg_latest_failure(status, kgen_cache_close(options.cache));
}

static kg_key key_of(const gauge *g, const char *quantity) {
  const kgen_device_info *info = kgen_device_get_info(g->device);
  kg_key_maker maker;
  kg_key_begin(&maker, "roofline", info->name);
  const char *texts[] = {quantity, info->description, info->version, info->target};
  for (size_t i = 0; i < KG_COUNT(texts); i++)
    kg_key_add_text(&maker, texts[i]);
  kg_key_add(&maker, info->compute_units);
  kg_key_add(&maker, (int64_t)kg_cpu_signature());
  kg_key_add(&maker, g->options.tf32);
  return kg_key_end(&maker);
}

static kgen_status find_peak(gauge *g, const char *quantity, void (*list_probes)(void *context),
                             double *peak) {
  KG_RETURN_IF_FAILED(kg_cache_begin(&g->options.cache));
  kg_key key = key_of(g, quantity);
  kg_bytes kept = {0};
  double best = 0;
  kgen_status status = KGEN_OK;
  if (!g->options.remeasure && kg_cache_find(g->options.cache, &key, &g->arena, &kept) &&
      kept.size == sizeof best) {
    memcpy(&best, kept.data, sizeof best);
  } else {
    status = kg_try(list_probes, g);
    for (int i = 0; i < g->probes.count && status == KGEN_OK; i++) {
      double rate = 0;
      status = run_probe(g, &g->probes.items[i], &rate);
      best = fmax(best, rate);
    }
    if (status == KGEN_OK)
      kg_cache_store(g->options.cache, &key, (kg_bytes){&best, sizeof best});
  }
  kg_cache_end(g->options.cache);
  kg_arena_free(&g->arena);
  *peak = status == KGEN_OK ? best : 0;
  return status;
}

kgen_status kgen_peak_bandwidth(kgen_device *device, const kgen_peak_options *options,
                                double *bytes_per_second) {
  KG_REQUIRE(device);
  KG_REQUIRE(bytes_per_second);
  gauge g = {device};
  KG_RETURN_IF_FAILED(kg_read_options(options, &g.options, sizeof g.options));
  g.options.tf32 = 0;
  return find_peak(&g, "bandwidth", list_bandwidth_probes, bytes_per_second);
}

kgen_status kgen_peak_flops(kgen_device *device, kgen_dtype dtype, const kgen_peak_options *options,
                            double *flops_per_second) {
  KG_REQUIRE(device);
  KG_REQUIRE(flops_per_second);
  if (!kgen_dtype_name(dtype) || !kg_is_float(dtype))
    return kg_fail(KGEN_ERROR_INVALID, "a peak is measured in f16, bf16, f32 or f64");
  gauge g = {device, .dtype = dtype};
  KG_RETURN_IF_FAILED(kg_read_options(options, &g.options, sizeof g.options));
  g.options.tf32 = g.options.tf32 && dtype == KGEN_F32;
  return find_peak(&g, kgen_dtype_name(dtype), list_arithmetic_probes, flops_per_second);
}
