/* The calculator's language. */
#ifndef CALCULATOR_PARSE_H
#define CALCULATOR_PARSE_H

#include <kgen/kgen.h>

/* Makes a graph from a formula in the vector `x`, such as "exp(x) / sum(exp(x))". A failure has its
 * column in kgen_error_location(). */
kgen_status parse_formula(const char *text, kgen_graph **graph);

#endif
