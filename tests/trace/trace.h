/* What the tests of traces on one device share. They expect the same of every driver. */
#ifndef KG_TESTS_TRACE_TRACE_H
#define KG_TESTS_TRACE_TRACE_H

#include "tests/runtime/support.h"

/* In floats. */
enum { SMALL = 1024, LARGE = 128 * 1024, SMALL_BYTES = 4 * SMALL };

extern kgen_device *device;
extern const rig_control *rig;
extern kgen_program *increment; /* Of f32[n]. */

/* Each test gets these afresh. `a` and `b` hold LARGE floats, and `a` starts with varied ones. */
extern kgen_buffer *a, *b, *pinned;
extern kgen_stream *stream;
extern kgen_trace *trace; /* Already started. */

int set_up(void **state);
int tear_down(void **state);
#define TRACE_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

kgen_program *compile(const char *text);
void restart(kgen_trace_options options);

/* SMALL floats, unlike each other and unlike another seed's. They last until the next call. */
float *varied(int seed);

kgen_tensor floats_in(const kgen_buffer *buffer, int64_t count);
/* b = a + 1 */
kgen_status launch(kgen_stream *on, int64_t count);

int run_advice_tests(void);
int run_event_tests(void);

#endif
