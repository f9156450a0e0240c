/* Finding an op's row, and saying what to do about an op that has none. */
#include "ir/stablehlo/ops/site.h"
#include "ir/stablehlo/stablehlo.h"

#include <string.h>

/* The first row of a name wins, and the last table ends with the rows that the op table supplies.
 */
static const kg_hlo_row *search(kg_span name) {
  static const kg_hlo_row *const tables[] = {
      kg_hlo_shape_rows,   kg_hlo_control_rows, kg_hlo_fold_rows, kg_hlo_indexed_rows,
      kg_hlo_product_rows, kg_hlo_custom_rows,  kg_hlo_norm_rows, kg_hlo_elementwise_rows};
  for (size_t i = 0; i < KG_COUNT(tables); i++)
    for (const kg_hlo_row *row = tables[i]; row->lower; row++)
      if (row->name && kg_span_is(name, row->name))
        return row;
  return NULL;
}

bool kg_stablehlo_knows(kg_span name) { return search(name) != NULL; }

const kg_hlo_row *kg_hlo_find_row(const kg_hlo_module *module, kg_span name) {
  kg_map_value *known = kg_map_slot(module->rows, name.data, name.size);
  if (!known->constant)
    known->constant = search(name);
  return known->constant;
}

static const char *advice_for(kg_span name) {
  static const char devices[] = "kgen runs on one device, so export the program without a mesh";
  static const char effects[] = "pass data in as arguments and out as results";
  static const char algebra[] = "do the linear algebra outside kgen, and pass its result in";
  static const struct {
    const char *start, *advice;
  } kinds[] = {
      {"stablehlo.fft", "do the transform outside kgen, or as a product with its matrix"},
      {"stablehlo.cholesky", algebra},
      {"stablehlo.triangular_solve", algebra},
      {"stablehlo.complex", "keep the real and imaginary parts in separate tensors"},
      {"stablehlo.uniform_",
       "lower quantised ops with `stablehlo-opt --stablehlo-legalize-quant-to-math`"},
      {"stablehlo.rng", "draw the numbers from a key, as jax.random does"},
      {"stablehlo.all_", devices},
      {"stablehlo.collective_", devices},
      {"stablehlo.reduce_scatter", devices},
      {"stablehlo.partition_id", devices},
      {"stablehlo.replica_id", devices},
      {"sdy.", devices},
      {"stablehlo.after_all", effects},
      {"stablehlo.create_token", effects},
      {"stablehlo.infeed", effects},
      {"stablehlo.outfeed", effects},
      {"stablehlo.send", effects},
      {"stablehlo.recv", effects},
      {"@lapack_", algebra},
      {"@cusolver", algebra},
      {"@cu", "it belongs to one platform, so export the program for the CPU"},
      {"@hip", "it belongs to one platform, so export the program for the CPU"},
      {"@xla_python", effects},
      {"@xla_ffi_python", effects},
      {"@ApproxTopK", "use the exact top_k"},
      {"mhlo.", "convert the module with `mlir-hlo-opt --hlo-legalize-to-stablehlo`"},
      {"shape.", "convert it with `stablehlo-opt --shape-legalize-to-stablehlo`"},
      {"chlo.", "convert it with `stablehlo-opt --chlo-legalize-to-stablehlo`"},
  };
  for (size_t i = 0; i < KG_COUNT(kinds); i++)
    if (name.size >= strlen(kinds[i].start) &&
        !memcmp(name.data, kinds[i].start, strlen(kinds[i].start)))
      return kinds[i].advice;
  return "compute it outside kgen, or from the ops that docs/stablehlo.md lists";
}

const kg_hlo_row *kg_hlo_row_of(const kg_hlo_module *module, kg_span name, kgen_location at) {
  const kg_hlo_row *row = kg_hlo_find_row(module, name);
  if (row)
    return row;
  bool is_call = name.size && name.data[0] == '@';
  if (!is_call && !memchr(name.data, '.', name.size))
    kg_raise_at(KGEN_ERROR_INVALID, at, "expected an op, such as stablehlo.add, but found '%.*s'",
                KG_SPAN(name));
  kg_raise_at(KGEN_ERROR_UNSUPPORTED, at, "the %s %.*s is not supported; %s",
              is_call ? "custom call" : "op", KG_SPAN(name), advice_for(name));
}
