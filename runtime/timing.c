/* kgen_time: warm-up, copies of the tensors that take turns, and the spread of the runs' times. */
#include "runtime/timing.h"

#include "base/api.h"
#include "base/memory.h"
#include "runtime/program.h"

#include <stdlib.h>
#include <string.h>

enum { WARM_UP_MS = 100, TIMED_MS = 500, FEWEST_RUNS = 5, MOST_RUNS = 100000 };
enum { MOST_COPIES = 256, MOST_TRACED_RUNS = 25 };

/* Runs are queued in batches of about this long, between waits. */
enum { BATCH_MS = 10, LONGEST_BATCH = 32 };

typedef struct timer {
  kgen_program *program;
  kgen_timing_options options;
  size_t argument_count, count;
  kgen_tensor *tensors; /* The arguments and results of one copy after another. */
  kg_block *blocks;
  size_t copies, launches;
  kgen_event *events[LONGEST_BATCH + 1];
  double *times;
  size_t runs;
} timer;

uint64_t kgen_rotation_bytes(const kgen_device *device) {
  if (!device)
    return 0;
  /* At least twice a GPU's last cache, and four times a CPU's, of up to 16 MiB a processor. */
  uint64_t bytes = UINT64_C(512) << 20, most = device->hardware->info.memory_bytes / 8;
  if (device->driver->is_host) {
    int processors = kg_processor_count();
    processors = processors < 4 ? 4 : processors;
    bytes = (uint64_t)(processors < 32 ? processors : 32) << 26;
  }
  return bytes < most ? bytes : most;
}

static double ms_since(int64_t start_ns) { return (double)(kg_now_ns() - start_ns) * 1e-6; }

static kgen_status launch(timer *t) {
  const kgen_tensor *tensors = t->tensors + t->launches++ % t->copies * t->count;
  kgen_launch_options options = {.struct_size = sizeof options, .dims = t->options.dims};
  return kgen_launch(t->program, NULL, tensors, t->argument_count, tensors + t->argument_count,
                     t->count - t->argument_count, &options);
}

static kgen_status launch_and_wait(timer *t, double *ms) {
  int64_t start = kg_now_ns();
  KG_RETURN_IF_FAILED(launch(t));
  KG_RETURN_IF_FAILED(kgen_stream_synchronize(&t->program->device->stream));
  *ms = ms_since(start);
  return KGEN_OK;
}

/* A launch has checked the shape. */
static size_t bytes_of(const kgen_tensor *tensor) {
  size_t bytes = kgen_dtype_size(tensor->dtype);
  for (int axis = 0; axis < tensor->rank; axis++)
    bytes *= (size_t)tensor->shape[axis];
  return bytes;
}

/* For a result that lies over the argument that it aliases, that one's position; else its own. */
static size_t original_of(const timer *t, size_t position) {
  size_t alias = (size_t)kg_declared_tensor(t->program->bundle, (int)position)->alias;
  bool shares = alias && t->tensors[alias - 1].data == t->tensors[position].data;
  return shares ? alias - 1 : position;
}

/* Results are copied too, so that no run is the first to touch their pages. */
static kgen_status add_copy(timer *t) {
  kgen_device *device = t->program->device;
  kgen_tensor *copy = t->tensors + t->copies * t->count;
  for (size_t i = 0; i < t->count; i++) {
    size_t bytes = bytes_of(&t->tensors[i]), original = original_of(t, i);
    copy[i] = t->tensors[i];
    copy[i].data = copy[original].data;
    if (!bytes || original < i)
      continue;
    kg_block *block = NULL;
    KG_RETURN_IF_FAILED(kg_block_take(device, &device->stream, bytes, &block));
    block->next = t->blocks;
    t->blocks = block;
    copy[i].data = block->memory.address;
    KG_RETURN_IF_FAILED(
        KG_CALL(device, copy, device->stream.handle, copy[i].data, t->tensors[i].data, bytes));
  }
  t->copies++;
  return KGEN_OK;
}

static kgen_status make_copies(timer *t) {
  uint64_t bytes = 0;
  for (size_t i = 0; i < t->count; i++) {
    if (t->tensors[i].strides)
      return kg_fail_operand(t->program->bundle, (int)i, "has strides, so it cannot be rotated");
    bytes += original_of(t, i) == i ? bytes_of(&t->tensors[i]) : 0;
  }
  while (bytes && t->copies < MOST_COPIES && t->copies * bytes < t->options.rotation_bytes)
    KG_RETURN_IF_FAILED(add_copy(t));
  return KGEN_OK;
}

static kgen_status time_batch(timer *t, size_t count, bool leads_in) {
  /* The device would otherwise idle after the first event, while the host queues a run. */
  if (leads_in)
    KG_RETURN_IF_FAILED(launch(t));
  for (size_t i = 0; i <= count; i++) {
    if (i > 0)
      KG_RETURN_IF_FAILED(launch(t));
    KG_RETURN_IF_FAILED(kgen_event_record(t->events[i], NULL));
  }
  for (size_t i = 0; i < count; i++)
    KG_RETURN_IF_FAILED(
        kgen_event_elapsed_ms(t->events[i], t->events[i + 1], &t->times[t->runs++]));
  return KGEN_OK;
}

static kgen_status measure(timer *t) {
  const kgen_timing_options *options = &t->options;
  double each_ms = 0;
  KG_RETURN_IF_FAILED(launch_and_wait(t, &each_ms));
  if (options->rotation_bytes)
    KG_RETURN_IF_FAILED(make_copies(t));
  for (int64_t start = kg_now_ns(); ms_since(start) < options->warm_up_ms;)
    KG_RETURN_IF_FAILED(launch_and_wait(t, &each_ms));

  size_t batch = each_ms * LONGEST_BATCH > BATCH_MS ? (size_t)(BATCH_MS / each_ms) : LONGEST_BATCH;
  bool leads_in = batch > 1 && !t->program->device->driver->is_host;
  batch = leads_in ? batch : 1;
  for (size_t i = 0; i <= batch; i++)
    KG_RETURN_IF_FAILED(kgen_event_create(t->program->device, &t->events[i]));
  size_t most = options->runs ? options->runs : MOST_RUNS;
  size_t fewest = options->runs ? options->runs : FEWEST_RUNS;
  t->times = kg_calloc(most, sizeof *t->times);
  if (!t->times)
    return KGEN_ERROR_OUT_OF_MEMORY;
  for (int64_t start = kg_now_ns();
       t->runs < most && (t->runs < fewest || ms_since(start) < options->timed_ms);)
    KG_RETURN_IF_FAILED(time_batch(t, batch < most - t->runs ? batch : most - t->runs, leads_in));
  return KGEN_OK;
}

static kgen_status trace_runs(timer *t, size_t runs, kgen_trace **trace) {
  kgen_trace_options options = {sizeof options, .only_this_thread = 1, .skip_contents = 1};
  KG_RETURN_IF_FAILED(kgen_trace_start(&options, trace));
  for (size_t i = 0; i < runs; i++)
    KG_RETURN_IF_FAILED(launch(t));
  KG_RETURN_IF_FAILED(kgen_stream_synchronize(&t->program->device->stream));
  return kgen_trace_stop(*trace);
}

static kgen_status time_steps(timer *t) {
  /* With three, a median passes over one stall. */
  size_t runs = t->runs < 3 ? t->runs : t->runs / 5 + 3;
  runs = runs < MOST_TRACED_RUNS ? runs : MOST_TRACED_RUNS;
  kgen_trace *trace = NULL;
  kgen_status status = trace_runs(t, runs, &trace);
  if (status == KGEN_OK && runs > 1 && kgen_trace_dropped(trace)) {
    kgen_trace_release(trace);
    status = trace_runs(t, runs = 1, &trace);
  }
  if (status == KGEN_OK && !kgen_trace_dropped(trace))
    status = kg_visit_steps(trace, runs, &t->options);
  kgen_trace_release(trace);
  return status;
}

static int by_value(const void *a, const void *b) {
  double first = *(const double *)a, second = *(const double *)b;
  return (first > second) - (first < second);
}

static double quantile(const double *sorted, size_t count, double share) {
  double place = share * (double)(count - 1);
  size_t below = (size_t)place, above = below + (below + 1 < count);
  return sorted[below] + (place - (double)below) * (sorted[above] - sorted[below]);
}

kgen_timing kg_summarise_times(double *times, size_t count) {
  qsort(times, count, sizeof *times, by_value);
  return (kgen_timing){.median_ms = quantile(times, count, 0.5),
                       .min_ms = times[0],
                       .max_ms = times[count - 1],
                       .p25_ms = quantile(times, count, 0.25),
                       .p75_ms = quantile(times, count, 0.75),
                       .runs = count};
}

kgen_status kgen_time(kgen_program *program, const kgen_tensor *arguments, size_t argument_count,
                      const kgen_tensor *results, size_t result_count,
                      const kgen_timing_options *options, kgen_timing *timing) {
  KG_REQUIRE(program);
  KG_REQUIRE(timing);
  if (timing->struct_size < sizeof timing->struct_size)
    return kg_fail(KGEN_ERROR_INVALID, "set the timing's struct_size first");
  const kg_bundle *bundle = program->bundle;
  KG_RETURN_IF_FAILED(
      kg_check_count("argument", arguments, argument_count, bundle->arguments.count));
  KG_RETURN_IF_FAILED(kg_check_count("result", results, result_count, bundle->results.count));
  timer t = {program, .argument_count = argument_count, .count = argument_count + result_count,
             .copies = 1};
  KG_RETURN_IF_FAILED(kg_read_options(options, &t.options, sizeof t.options));
  t.options.warm_up_ms = t.options.warm_up_ms != 0 ? t.options.warm_up_ms : WARM_UP_MS;
  t.options.timed_ms = t.options.timed_ms != 0 ? t.options.timed_ms : TIMED_MS;
  t.tensors =
      kg_calloc((t.options.rotation_bytes ? MOST_COPIES : 1) * t.count + 1, sizeof *t.tensors);
  if (!t.tensors)
    return KGEN_ERROR_OUT_OF_MEMORY;
  for (size_t i = 0; i < t.count; i++)
    t.tensors[i] = i < argument_count ? arguments[i] : results[i - argument_count];

  kgen_status status = measure(&t);
  if (status == KGEN_OK && t.options.visit_step)
    status = time_steps(&t);
  if (status == KGEN_OK) {
    kgen_timing found = kg_summarise_times(t.times, t.runs);
    found.struct_size = timing->struct_size < sizeof found ? timing->struct_size : sizeof found;
    found.copies = t.copies;
    memcpy(timing, &found, found.struct_size);
  }
  for (size_t i = 0; i < KG_COUNT(t.events); i++)
    kgen_event_release(t.events[i]);
  kg_blocks_return(program->device, &program->device->stream, t.blocks);
  kg_free(t.times);
  kg_free(t.tensors);
  return status;
}
