/* Attention's values that are not finite. A unit would multiply them even by a weight of zero. */
#ifndef KG_CODEGEN_LOWER_GPU_WILD_VALUES_H
#define KG_CODEGEN_LOWER_GPU_WILD_VALUES_H

#include "codegen/lower/gpu/softmax.h"

/* Adds those of a staged tile to the sums of the rows that give them weight, and leaves zeros in
 * their place. Every thread of the block must get here. */
void kg_tame_values(const kg_softmax *softmax, const kg_ref *scores, const kg_sheet *values,
                    const kg_tiling *tiling, const kg_ref *sums);

#endif
