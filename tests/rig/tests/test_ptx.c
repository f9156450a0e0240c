/* The interpreter catches a planted fault of each kind, passes its sound twin, and counts costs. */
#include "base/status.h"
#include "tests/rig/tests/cuda_support.h"

#include <stdio.h>

#define STORE "st.shared.u32 [%s], %t;"
#define LOAD_FROM(distance)                                                                        \
  "xor.b32 %r0, %t, " #distance "; mad.lo.u32 %r0, %r0, 4, tile; ld.shared.u32 %r1, [%r0];"
#define BELOW(count) "setp.lt.u32 %p0, %t, " #count ";"

typedef struct planted {
  const char *body;
  const char *fault; /* Null for a sound kernel. */
} planted;

/* Runs two blocks of two warps in a fresh context. */
static CUresult run(const char *body) {
  close_context(NULL);
  open_context(NULL);
  CUmodule module = NULL;
  CUresult result = load_body(body, &module);
  if (result)
    return result;
  OK(launch(module, 2, 64, NULL));
  return cuCtxSynchronize();
}

static void check(const planted *cases, size_t count, CUresult error) {
  for (const planted *c = cases; c < cases + count; c++) {
    CUresult result = run(c->body);
    if (result != (c->fault ? error : CUDA_SUCCESS))
      fail_msg("%s gave %d: %s", c->body, result, rig_get_control()->last_fault());
    if (c->fault) {
      assert_fault(c->fault);
      assert_fault("line 2");
    }
  }
}

static void refuses_what_is_not_ptx(void **state) {
  (void)state;
  static const planted cases[] = {
      {"add.s32 %r0, %t, 1;", NULL},
      {"frob.s32 %r0, %t, 1;", "unknown instruction"},
      {"add.wide.s32 %r0, %t, 1;", "unknown instruction or modifier"},
      {"add.rn.rn.f32 %r0, %t, %t;", "unknown instruction or modifier"},
      {"cvt.f32.s32 %r0, %t;", "unknown instruction or modifier"},
      {"setp.lt.b32 %p0, %t, 1;", "unknown instruction or modifier"},
      {"add.s32 %r0, %t;", "does not take these operands"},
      {"add.s64 %d0, %t, 1;", "does not suit"},
      {"add.s32 %r8, %t, 1;", "'%r8' is not defined"},
      {"bra nowhere;", "'nowhere' is not defined"},
      {"add.bf16x2 %r0, %t, %t;", "needs sm_90"},
      {"ld.global.u32 %r0, [tile];", "another state space"},
      {"ld.global.v4.u32 {%r0, %r1}, [%g];", "expected ','"},
  };
  check(cases, KG_COUNT(cases), CUDA_ERROR_INVALID_PTX);
}

static void catches_bad_addresses(void **state) {
  (void)state;
  static const planted cases[] = {
      {"st.global.u32 [%g+3840], %t;", NULL},
      {"st.global.u32 [%g+3844], %t;", "thread 63: out-of-bounds"},
      {"ld.global.u32 %r0, [%g+-4];", "thread 0: out-of-bounds"},
      {"ld.global.u32 %r0, [%g+2];", "misaligned"},
      {"ld.global.v2.u32 {%r0, %r1}, [%g];", "thread 1: misaligned"},
      {"st.shared.u32 [%s+3840], %t;", NULL},
      {"st.shared.u32 [%s+3844], %t;", "out-of-bounds"},
      {".shared .b32 next[64]; st.shared.u32 [next+-4], %t;", "out-of-bounds"},
      {"st.shared.v2.u32 [%s], {%t, %t};", "misaligned"},
      {"ld.const.u32 %r0, [table+4];", NULL},
      {"ld.const.u32 %r0, [table+8];", "out-of-bounds"},
      {"st.u32 [table], %t;", "write to const"},
      {"ld.param.u32 %r0, [out+8];", "out-of-bounds"},
      {".local .b32 frame[2]; st.local.u32 [frame+8], %t;", "out-of-bounds"},
      {"cvt.u64.u32 %d0, %s; cvta.shared.u64 %d0, %d0; st.u32 [%d0], %t;", NULL},
      {"cvt.u64.u32 %d0, %s; st.u32 [%d0], %t;", "out-of-bounds"},
      {"cvt.u64.u32 %d0, %s; cvta.shared.u64 %d0, %d0; st.global.u32 [%d0], %t;", "no global"},
  };
  check(cases, KG_COUNT(cases), CUDA_ERROR_LAUNCH_FAILED);
}

static void catches_misuse_of_shared_memory(void **state) {
  (void)state;
  static const planted cases[] = {
      {"ld.shared.u32 %r0, [%s];", "unwritten"},
      {"st.shared.u16 [%s], %t; ld.shared.u32 %r0, [%s];", "unwritten"},
      {"mov.u32 %r0, %ctaid.x; setp.eq.u32 %p0, %r0, 0; @%p0 " STORE "ld.shared.u32 %r0, [%s];",
       "block (1, 0, 0), thread 0: read of unwritten"},
      {STORE "bar.sync 0;" LOAD_FROM(32), NULL},
      {STORE BELOW(32) "@!%p0 ld.shared.u32 %r0, [%s+-128];", "race"},
      {STORE LOAD_FROM(1), "race"},
      {STORE "bar.warp.sync -1;" LOAD_FROM(1), NULL},
      {STORE "bar.warp.sync -1;" BELOW(32) "@!%p0 ld.shared.u32 %r0, [%s+-128];", "race"},
      {STORE "bar.sync 0;" LOAD_FROM(32) "st.shared.u32 [%s], 99;", "race"},
      {STORE "bar.sync 0;" LOAD_FROM(1) "st.shared.u32 [%s], 99;", "race"},
      {STORE "bar.sync 0;" LOAD_FROM(32) "bar.sync 0; st.shared.u32 [%s], 99;", NULL},
      {"st.shared.u32 [tile], %t;", "race"},
      {"st.shared.u32 [tile], 7;", NULL},
      {STORE "bar.sync 0; red.shared.add.u32 [tile], 1;", NULL},
      {STORE "bar.sync 0; red.shared.add.u32 [tile], 1; ld.shared.u32 %r0, [tile];", "race"},
  };
  check(cases, KG_COUNT(cases), CUDA_ERROR_LAUNCH_FAILED);
}

static void catches_divergence(void **state) {
  (void)state;
  static const planted cases[] = {
      {BELOW(64) "@%p0 bar.sync 0;", NULL},
      {BELOW(16) "@%p0 bar.sync 0;", "divergent barrier"},
      {BELOW(32) "@%p0 bar.sync 0;", "divergent barrier"},
      {BELOW(32) "@%p0 bra A; bar.sync 0; ret; A: bar.sync 0;", "divergent barrier"},
      {BELOW(16) "@%p0 bra A; bar.sync 0; ret; A: bar.sync 0;", "divergent barrier"},
      {BELOW(16) "@%p0 bra.uni A; A:", "uniform branch"},
      {BELOW(16) "@%p0 shfl.sync.bfly.b32 %r0, %t, 8, 31, 0xFFFF;", NULL},
      {BELOW(16) "@%p0 shfl.sync.bfly.b32 %r0, %t, 16, 31, 0xFFFF;", "inactive lane 16"},
      {BELOW(16) "@!%p0 ret; shfl.sync.bfly.b32 %r0, %t, 16, 31, -1;", "inactive lane 16"},
      {BELOW(16) "@%p0 shfl.sync.bfly.b32 %r0, %t, 1, 31, -1; bar.sync 0;", "divergent"},
      {"shfl.sync.idx.b32 %r0, %t, 0, 31, 1;", "own member mask"},
      {"T: .branchtargets A, A; and.b32 %r0, %t, 1; brx.idx %r0, T; trap; A:", NULL},
      {"T: .branchtargets A, A; brx.idx %t, T; A:", "thread 2: out-of-bounds"},
      {"trap;", "trap"},
  };
  check(cases, KG_COUNT(cases), CUDA_ERROR_LAUNCH_FAILED);
}

static void stops_an_endless_loop(void **state) {
  (void)state;
  CUmodule module = NULL;
  rig_get_control()->set("watchdog", "1000");
  OK(load_body("A: bra A;", &module));
  OK(launch(module, 1, 1, NULL));
  assert_int_equal(cuCtxSynchronize(), CUDA_ERROR_LAUNCH_FAILED);
  assert_fault("does not end");
}

static void lanes_meet_again_after_a_block_placed_out_of_line(void **state) {
  (void)state;
  OK(run(BELOW(5) "mov.u32 %r0, 1; @%p0 bra FAR;"
                  "JOIN: redux.sync.add.u32 %r0, %r0, -1; st.global.u32 [%g], %r0; ret;"
                  "FAR: mov.u32 %r0, 100; bra JOIN;"));
  assert_int_equal(word(0), 527);
  assert_int_equal(word(31), 527);
  assert_int_equal(word(32), 32);
}

static void each_lane_follows_its_own_entry_of_a_jump_table(void **state) {
  (void)state;
  OK(run("rem.u32 %r0, %t, 3; mov.u32 %r1, 0; T: .branchtargets C, A, B; brx.idx %r0, T;"
         "A: add.u32 %r1, %r1, 100; B: add.u32 %r1, %r1, 10; C: st.global.u32 [%g], %r1;"));
  assert_int_equal(word(3), 0);
  assert_int_equal(word(4), 110);
  assert_int_equal(word(5), 10);
}

static void counts_instructions_sectors_and_conflicts(void **state) {
  (void)state;
  enum { WARPS = 4 };
  OK(run(""));
  int64_t frame = counted("instructions");
  OK(run("st.global.u32 [%g], %t;" STORE));
  assert_int_equal(counted("instructions") - frame, WARPS * 2);
  assert_int_equal(counted("sectors"), WARPS * 4);
  assert_int_equal(counted("bank_conflicts"), 0);
  OK(run("ld.global.u32 %r0, [%g+4];"));
  assert_int_equal(counted("sectors"), WARPS * 5);
  OK(run("mad.wide.u32 %g, %t, 28, %g; ld.global.u32 %r0, [%g];"));
  assert_int_equal(counted("sectors"), WARPS * 32);
  OK(run("mad.lo.u32 %s, %t, 28, %s;" STORE));
  assert_int_equal(counted("bank_conflicts"), WARPS * 7);
  OK(run("mad.lo.u32 %s, %t, 12, %s; st.shared.v4.u32 [%s], {%t, %t, %t, %t};"));
  assert_int_equal(counted("bank_conflicts"), 0);
  OK(run("mad.lo.u32 %s, %t, 28, %s; st.shared.v4.u32 [%s], {%t, %t, %t, %t};"));
  assert_int_equal(counted("bank_conflicts"), WARPS * 4);
}

/* What two blocks move, when the cache has `bytes` for `threads` at a time. */
static int64_t traffic(const char *bytes, const char *threads, const char *body) {
  const rig_control *control = rig_get_control();
  CUmodule module = NULL;
  int64_t before = counted("dram_bytes");
  assert_true(control->set("l2_bytes", bytes) && control->set("l2_threads", threads));
  OK(load_body(body, &module));
  OK(launch(module, 2, 64, NULL));
  OK(cuCtxSynchronize());
  return counted("dram_bytes") - before;
}

#define READ "ld.global.u32 %r0, [%g];"
#define READ_HALF_KB READ "ld.global.u32 %r0, [%g+256];"
#define OWN_PART "mov.u32 %r1, %ctaid.x; mad.wide.u32 %g, %r1, 512, %g;"

static void counts_the_bytes_that_pass_the_cache(void **state) {
  (void)state;
  assert_int_equal(traffic("0", "0", READ), 0);
  assert_int_equal(traffic("512", "0", READ), 256);
  assert_int_equal(traffic("512", "0", "st.global.u32 [%g], %t;" READ), 256);
  assert_int_equal(traffic("512", "0", READ "st.global.u32 [%g], %t;"), 512);
  assert_int_equal(traffic("512", "0", "st.global.u8 [%g], %t;"), 512);
  assert_int_equal(traffic("512", "0", "st.global.u16 [%g], %t; st.global.u16 [%g+2], %t;"), 256);
  /* The cache holds one block's part for a second pass, but not those of two at once. */
  assert_int_equal(traffic("512", "64", OWN_PART READ_HALF_KB READ_HALF_KB), 1024);
  assert_int_equal(traffic("512", "128", OWN_PART READ_HALF_KB READ_HALF_KB), 2048);
}

#define COPY "cp.async.ca.shared.global [%s], [%g], 4; cp.async.commit_group;"

static void copies_are_unreadable_until_waited_for(void **state) {
  (void)state;
  static const planted cases[] = {
      {COPY "cp.async.wait_group 0;" LOAD_FROM(0), NULL},
      {COPY "cp.async.commit_group; cp.async.wait_group 1; bar.sync 0;" LOAD_FROM(32), NULL},
      {COPY "bar.sync 0;" LOAD_FROM(0), "has not been waited for"},
      {COPY "cp.async.wait_group 1;" LOAD_FROM(0), "has not been waited for"},
      {COPY STORE, "has not been waited for"},
      {"cp.async.ca.shared.global [%s], [%g], 4; cp.async.wait_group 0;" LOAD_FROM(0),
       "has not been waited for"},
      {COPY "bar.sync 0; cp.async.wait_all;" LOAD_FROM(1), "race"},
      {STORE "bar.sync 0;" LOAD_FROM(1) COPY, "race"},
  };
  check(cases, KG_COUNT(cases), CUDA_ERROR_LAUNCH_FAILED);
}

static void refuses_every_truncated_module(void **state) {
  (void)state;
  const char whole[] = ".entry k(.param .u64 p) { .reg .b32 %r<2>; /* c */ .pragma \"x\";"
                       "A: { mov.b32 %r0, 0f3F800000; call f, (); } @%r0 bra A; }";
  for (int size = 1; size < (int)sizeof whole - 1; size++) {
    char text[256];
    snprintf(text, sizeof text, ".version 8.0 .target sm_80 .address_size 64 %.*s", size, whole);
    CUmodule module = NULL;
    assert_int_equal(cuModuleLoadData(&module, text), CUDA_ERROR_INVALID_PTX);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      CUDA_TEST(refuses_what_is_not_ptx),
      CUDA_TEST(catches_bad_addresses),
      CUDA_TEST(catches_misuse_of_shared_memory),
      CUDA_TEST(copies_are_unreadable_until_waited_for),
      CUDA_TEST(catches_divergence),
      CUDA_TEST(stops_an_endless_loop),
      CUDA_TEST(lanes_meet_again_after_a_block_placed_out_of_line),
      CUDA_TEST(each_lane_follows_its_own_entry_of_a_jump_table),
      CUDA_TEST(counts_instructions_sectors_and_conflicts),
      CUDA_TEST(counts_the_bytes_that_pass_the_cache),
      CUDA_TEST(refuses_every_truncated_module),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
