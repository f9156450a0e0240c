/* All of kgen's API, apart from kgen/dlpack.h. */
#ifndef KGEN_KGEN_H
#define KGEN_KGEN_H

#include "kgen/buffer.h"
#include "kgen/builder.h"
#include "kgen/cache.h"
#include "kgen/checks.h"
#include "kgen/compile.h"
#include "kgen/cuts.h"
#include "kgen/device.h"
#include "kgen/dtype.h"
#include "kgen/graph.h"
#include "kgen/program.h"
#include "kgen/reference.h"
#include "kgen/roofline.h"
#include "kgen/status.h"
#include "kgen/stream.h"
#include "kgen/support.h"
#include "kgen/timing.h"
#include "kgen/trace.h"
#include "kgen/tune.h"
#include "kgen/version.h"

#endif
