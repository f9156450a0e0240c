/* The arithmetic of kgen bench: totals, rates, and shares of the roofline. */
#include "cli/bench.h"
#include "kgen/roofline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct {
  const char *name;
  kgen_dtype dtype;
} types[ARITHMETIC_COUNT] = {[IN_F16] = {"f16", KGEN_F16},
                             [IN_BF16] = {"bf16", KGEN_BF16},
                             [IN_TF32] = {"tf32", KGEN_F32},
                             [IN_F32] = {"f32", KGEN_F32},
                             [IN_F64] = {"f64", KGEN_F64}};

const char *arithmetic_name(arithmetic type) { return types[type].name; }

static arithmetic arithmetic_of(const kgen_step_timing *step) {
  for (arithmetic type = IN_F16; type < ARITHMETIC_COUNT; type++)
    if (types[type].dtype == step->dtype && (type == IN_TF32) == (step->tf32 != 0))
      return type;
  return NO_FLOATS;
}

void add_step(void *context, const kgen_step_timing *step) {
  measurement *m = context;
  effort *e = m->kernels;
  while (e < m->kernels + m->kernel_count && strcmp(e->name, step->name) != 0)
    e++;
  if (e == m->kernels + m->kernel_count) {
    *e = (effort){format_text("%s", step->name), arithmetic_of(step)};
    m->kernel_count++;
  }
  e->launches += step->launches;
  e->ms += step->launches * step->median_ms;
  e->bytes += step->launches * ((double)step->bytes_read + (double)step->bytes_written);
  e->flops += step->launches * (double)step->flops;
}

void complete_roofline(roofline *roof, kgen_device *device, const measurement *m, bool remeasure) {
  kgen_peak_options wanted = {.struct_size = sizeof wanted, .remeasure = remeasure};
  kgen_status status = KGEN_OK;
  if (roof->given_up)
    return;
  if (roof->bandwidth == 0 && m->kernel_count > 0)
    status = kgen_peak_bandwidth(device, &wanted, &roof->bandwidth);
  for (size_t i = 0; i < m->kernel_count && status == KGEN_OK; i++) {
    arithmetic type = m->kernels[i].type;
    wanted.tf32 = type == IN_TF32;
    if (type != NO_FLOATS && m->kernels[i].flops > 0 && roof->flops[type] == 0)
      status = kgen_peak_flops(device, types[type].dtype, &wanted, &roof->flops[type]);
  }
  if (status == KGEN_OK)
    return;
  char *warning = format_text("the roofline could not be measured: %s", kgen_error_message());
  print_warning(warning);
  free(warning);
  roof->given_up = true;
}

void apply_roofline(const roofline *roof, measurement *m) {
  effort *whole = &m->whole;
  *whole = (effort){.ms = m->timing.median_ms};
  bool all_known = true;
  double most_flops = 0;
  for (effort *e = m->kernels; e < m->kernels + m->kernel_count; e++) {
    bool computes = e->type != NO_FLOATS && e->flops > 0;
    if (roof->bandwidth > 0 && (!computes || roof->flops[e->type] > 0)) {
      double moving_ms = 1e3 * e->bytes / roof->bandwidth;
      double computing_ms = computes ? 1e3 * e->flops / roof->flops[e->type] : 0;
      e->roof_ms = fmax(moving_ms, computing_ms);
      e->computing_ms = computing_ms > moving_ms ? computing_ms : 0;
    } else {
      all_known = false;
    }
    whole->launches += e->launches;
    whole->bytes += e->bytes;
    whole->flops += e->flops;
    whole->roof_ms += e->roof_ms;
    whole->computing_ms += e->computing_ms;
    if (e->flops > most_flops) {
      most_flops = e->flops;
      whole->type = e->type;
    }
  }
  whole->roof_ms = all_known ? whole->roof_ms : 0;
}

double rate_of(double amount, double ms) { return ms > 0 ? amount / ms * 1e-6 : (double)NAN; }

double roofline_share(const effort *e) {
  return e->roof_ms > 0 && e->ms > 0 ? e->roof_ms / e->ms : (double)NAN;
}

const char *bound_of(const effort *e) {
  if (e->roof_ms == 0)
    return NULL;
  return 2 * e->computing_ms > e->roof_ms ? "compute" : "memory";
}

char *dims_text(const measurement *m) {
  char *text = format_text("%s", "");
  for (const cJSON *dim = m->dims->child; dim; dim = dim->next) {
    char *longer = format_text("%s%s%s=%s", text, *text ? " " : "", dim->string, dim->valuestring);
    free(text);
    text = longer;
  }
  return text;
}
