/* DLPack's managed tensors, in both directions. */
#include "kgen/dlpack.h"

#include "tests/runtime/support.h"

/* From DLPack's documentation, where its header is older than 1.0. */
#ifndef DLPACK_MAJOR_VERSION
struct DLManagedTensorVersioned {
  struct {
    uint32_t major, minor;
  } version;
  void *manager_ctx;
  void (*deleter)(struct DLManagedTensorVersioned *self);
  uint64_t flags;
  DLTensor dl_tensor;
};
#endif

static void versions_and_flags_are_checked(void **state) {
  int16_t data[8];
  int64_t shape[] = {3}, strides[] = {2};
  struct DLManagedTensorVersioned given = {
      {1, 7}, .dl_tensor = {data, {kDLCPU, 0}, 1, {kDLInt, 16, 1}, shape, strides, 4}};
  kgen_tensor view;
  OK(kgen_tensor_from_dlpack_versioned(*state, &given, true, &view));
  assert_ptr_equal(view.data, data + 2);
  assert_true(view.dtype == KGEN_I16 && view.shape[0] == 3 && view.strides[0] == 2);
  given.flags = 1;
  OK(kgen_tensor_from_dlpack_versioned(*state, &given, false, &view));
  FAILS(INVALID, "read-only", kgen_tensor_from_dlpack_versioned(*state, &given, true, &view));
  given.version.major = 2;
  FAILS(UNSUPPORTED, "DLPack 2", kgen_tensor_from_dlpack_versioned(*state, &given, false, &view));
  FAILS(INVALID, "null", kgen_tensor_from_dlpack_versioned(*state, NULL, false, &view));
}

static void an_exported_tensor_owns_its_buffer_and_shape(void **state) {
  kgen_buffer *buffer = NULL;
  OK(kgen_buffer_allocate(*state, NULL, 96, &buffer));
  kgen_tensor tensor = {kgen_buffer_address(buffer), (kgen_dtype)99, 3, {2, 3, 4}};
  struct DLManagedTensorVersioned *versioned = NULL;
  FAILS(INVALID, "type", kgen_tensor_export_dlpack_versioned(*state, &tensor, buffer, &versioned));
  tensor.dtype = KGEN_F32;
  OK(kgen_tensor_export_dlpack_versioned(*state, &tensor, buffer, &versioned));

  DLManagedTensor *plain = NULL;
  tensor = (kgen_tensor){tensor.data, KGEN_F32, 1, {5}, (int64_t[]){3}};
  OK(kgen_tensor_export_dlpack(*state, &tensor, NULL, &plain));
  assert_true(plain->dl_tensor.shape[0] == 5 && plain->dl_tensor.strides[0] == 3);
  plain->deleter(plain);

  assert_true(versioned->version.major == 1 && versioned->flags == 0);
  assert_ptr_equal(versioned->dl_tensor.data, tensor.data);
  assert_memory_equal(versioned->dl_tensor.shape, ((int64_t[]){2, 3, 4}), 3 * sizeof(int64_t));
  assert_memory_equal(versioned->dl_tensor.strides, ((int64_t[]){12, 4, 1}), 3 * sizeof(int64_t));
  assert_true(stats_of(*state).used_bytes > 0);
  versioned->deleter(versioned);
  assert_int_equal(stats_of(*state).used_bytes, 0);
}

static int open_cpu(void **state) {
  *state = open_device("cpu", 0);
  return 0;
}

static int close_cpu(void **state) {
  kgen_device_release(*state);
  return 0;
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(versions_and_flags_are_checked),
      cmocka_unit_test(an_exported_tensor_owns_its_buffer_and_shape)};
  return cmocka_run_group_tests(tests, open_cpu, close_cpu);
}
