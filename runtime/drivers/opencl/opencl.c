/* The OpenCL driver. Buffers are coarse-grained shared virtual memory, so that an address takes an
 * offset as it does on the other drivers; a stream is an in-order queue. */
#include "base/memory.h"
#include "base/os.h"
#include "runtime/drivers/opencl/platform.h"
#include "runtime/drivers/spirv.h"

typedef struct session {
  const kg_hardware *hardware;
  cl_context context;
  kg_mutex launch_lock; /* A kernel's arguments are state that all threads share. */
} session;

static kgen_status create_context(cl_device_id device, cl_context *context) {
  cl_platform_id platform = NULL;
  KG_RETURN_IF_FAILED(
      CL(GetDeviceInfo, device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL));
  cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
  cl_int code = CL_SUCCESS;
  *context = kg_cl.CreateContext(properties, 1, &device, NULL, NULL, &code);
  return kg_opencl_check(code, "clCreateContext");
}

static kgen_status open_context(const kg_hardware *hardware, void **native, void **context) {
  session *self = kg_malloc(sizeof *self);
  if (!self)
    return KGEN_ERROR_OUT_OF_MEMORY;
  *self = (session){.hardware = hardware, .context = *native};
  kgen_status status =
      *native ? CL(RetainContext, self->context) : create_context(hardware->handle, &self->context);
  if (status != KGEN_OK) {
    kg_free(self);
    return status;
  }
  *native = self->context;
  *context = self;
  return KGEN_OK;
}

static void close_context(void *context) {
  session *self = context;
  kg_cl.ReleaseContext(self->context);
  kg_free(self);
}

/* Ordinary pages stand for pinned ones, since a queue copies any memory without making us wait.
 * Platforms refuse an alignment as large as ours, so we ask for more and align within it. */
static kgen_status allocate(void *context, kg_allocation *memory) {
  const session *self = context;
  memory->base = memory->pinned ? kg_pages_map(memory->bytes)
                                : kg_cl.SVMAlloc(self->context, CL_MEM_READ_WRITE,
                                                 memory->bytes + KG_BUFFER_ALIGNMENT, 0);
  if (!memory->base)
    return kg_fail(KGEN_ERROR_OUT_OF_MEMORY, "OpenCL is out of memory");
  memory->address = kg_align_address(memory->base);
  return KGEN_OK;
}

static kgen_status free_memory(void *context, const kg_allocation *memory) {
  const session *self = context;
  if (memory->pinned)
    kg_pages_unmap(memory->base, memory->bytes);
  else
    kg_cl.SVMFree(self->context, memory->base);
  return KGEN_OK;
}

static kgen_status check_queue(const session *self, cl_command_queue queue) {
  cl_context context = NULL;
  cl_device_id device = NULL;
  cl_command_queue_properties properties = 0;
  if (queue) {
    kg_cl.GetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL);
    kg_cl.GetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, NULL);
    kg_cl.GetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL);
  }
  if (context != self->context || device != self->hardware->handle ||
      properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
    return kg_fail(KGEN_ERROR_INVALID, "the queue must be in order, on this device and context");
  return KGEN_OK;
}

static kgen_status stream_open(void *context, bool wrap, void **native, void **stream) {
  static const cl_queue_properties timed[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
  const session *self = context;
  cl_int code = CL_SUCCESS;
  if (wrap)
    KG_RETURN_IF_FAILED(check_queue(self, *native));
  else
    *native =
        kg_cl.CreateCommandQueueWithProperties(self->context, self->hardware->handle, timed, &code);
  *stream = *native;
  return kg_opencl_check(code, "clCreateCommandQueueWithProperties");
}

static kgen_status stream_close(void *context, void *stream, bool wrapped) {
  (void)context;
  return wrapped ? KGEN_OK : CL(ReleaseCommandQueue, stream);
}

static kgen_status stream_synchronize(void *context, void *stream) {
  (void)context;
  return CL(Finish, stream);
}

/* An event is a place for the cl_event of its latest marker. */
static kgen_status stream_wait(void *context, void *stream, void *event) {
  (void)context;
  return CL(EnqueueBarrierWithWaitList, stream, 1, event, NULL);
}

static kgen_status event_create(void *context, void **event) {
  (void)context;
  *event = kg_calloc(1, sizeof(cl_event));
  return *event ? KGEN_OK : KGEN_ERROR_OUT_OF_MEMORY;
}

static void replace_marker(cl_event *event, cl_event marker) {
  if (*event)
    kg_cl.ReleaseEvent(*event);
  *event = marker;
}

static kgen_status event_destroy(void *context, void *event) {
  (void)context;
  replace_marker(event, NULL);
  kg_free(event);
  return KGEN_OK;
}

static kgen_status event_record(void *context, void *event, void *stream) {
  (void)context;
  cl_event marker = NULL;
  KG_RETURN_IF_FAILED(CL(EnqueueMarkerWithWaitList, stream, 0, NULL, &marker));
  replace_marker(event, marker);
  return CL(Flush, stream);
}

static kgen_status event_synchronize(void *context, void *event) {
  (void)context;
  return CL(WaitForEvents, 1, event);
}

static kgen_status event_query(void *context, void *event, bool *reached) {
  (void)context;
  cl_int state = CL_QUEUED;
  KG_RETURN_IF_FAILED(CL(GetEventInfo, *(cl_event *)event, CL_EVENT_COMMAND_EXECUTION_STATUS,
                         sizeof state, &state, NULL));
  *reached = state == CL_COMPLETE;
  return state < 0 ? kg_opencl_check(state, "queued work") : KGEN_OK;
}

static kgen_status end_time(const cl_event *event, cl_ulong *ns) {
  cl_int code = kg_cl.GetEventProfilingInfo(*event, CL_PROFILING_COMMAND_END, sizeof *ns, ns, NULL);
  if (code == CL_PROFILING_INFO_NOT_AVAILABLE)
    return kg_fail(KGEN_ERROR_INVALID, "only a queue with CL_QUEUE_PROFILING_ENABLE can be timed");
  return kg_opencl_check(code, "clGetEventProfilingInfo");
}

static kgen_status event_elapsed(void *context, void *start, void *end, double *ms) {
  (void)context;
  cl_ulong first = 0, last = 0;
  KG_RETURN_IF_FAILED(end_time(start, &first));
  KG_RETURN_IF_FAILED(end_time(end, &last));
  *ms = (double)(int64_t)(last - first) * 1e-6;
  return KGEN_OK;
}

static kgen_status copy(void *context, void *stream, void *to, const void *from, size_t bytes) {
  (void)context;
  KG_RETURN_IF_FAILED(CL(EnqueueSVMMemcpy, stream, CL_FALSE, to, from, bytes, 0, NULL, NULL));
  return CL(Flush, stream);
}

static kgen_status fill(void *context, void *stream, void *to, size_t bytes, uint32_t word,
                        size_t width) {
  (void)context;
  KG_RETURN_IF_FAILED(CL(EnqueueSVMMemFill, stream, to, &word, width, bytes, 0, NULL, NULL));
  return CL(Flush, stream);
}

static kgen_status fail_build(cl_program program, cl_device_id device, kgen_status status) {
  size_t size = 0;
  kg_cl.GetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
  char *log = kg_calloc(size + 1, 1);
  if (log) {
    kg_cl.GetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    kg_fail(status, "%s:\n%s", kgen_error_message(), log);
  }
  kg_free(log);
  kg_cl.ReleaseProgram(program);
  return status;
}

static kgen_status build(const session *self, cl_program program, void **module) {
  cl_device_id device = self->hardware->handle;
  kgen_status status =
      CL(BuildProgram, program, 1, &device, kg_spirv_build_options(self->hardware), NULL, NULL);
  *module = program;
  return status == KGEN_OK ? KGEN_OK : fail_build(program, device, status);
}

static kgen_status module_load(void *context, kg_bytes binary, void **module) {
  const session *self = context;
  KG_RETURN_IF_FAILED(kg_spirv_check(self->hardware, binary));
  cl_int code = CL_SUCCESS;
  cl_program program = kg_cl.CreateProgramWithIL(self->context, binary.data, binary.size, &code);
  KG_RETURN_IF_FAILED(kg_opencl_check(code, "clCreateProgramWithIL"));
  return build(self, program, module);
}

/* Empty on any failure. A caller's context may hold more devices, and a program has all of them. */
static kg_bytes binary_of(cl_program program, cl_device_id device) {
  enum { MOST_DEVICES = 64 };
  cl_device_id devices[MOST_DEVICES] = {0};
  size_t sizes[MOST_DEVICES] = {0};
  unsigned char *binaries[MOST_DEVICES] = {0};
  cl_uint count = 0, own = 0;
  if (kg_cl.GetProgramInfo(program, CL_PROGRAM_NUM_DEVICES, sizeof count, &count, NULL) ||
      count > MOST_DEVICES ||
      kg_cl.GetProgramInfo(program, CL_PROGRAM_DEVICES, sizeof devices, (void *)devices, NULL) ||
      kg_cl.GetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, count * sizeof *sizes, sizes, NULL))
    return (kg_bytes){0};
  while (own < count && devices[own] != device)
    own++;
  if (own == count || !sizes[own])
    return (kg_bytes){0};
  binaries[own] = kg_malloc(sizes[own]);
  if (binaries[own] && !kg_cl.GetProgramInfo(program, CL_PROGRAM_BINARIES, count * sizeof *binaries,
                                             (void *)binaries, NULL))
    return (kg_bytes){binaries[own], sizes[own]};
  kg_free(binaries[own]);
  return (kg_bytes){0};
}

static kgen_status module_build(void *context, kg_bytes binary, void **module, kg_bytes *native) {
  KG_RETURN_IF_FAILED(module_load(context, binary, module));
  *native = binary_of(*module, ((const session *)context)->hardware->handle);
  return KGEN_OK;
}

static kgen_status module_restore(void *context, kg_bytes native, void **module) {
  const session *self = context;
  cl_device_id device = self->hardware->handle;
  const unsigned char *bytes = native.data;
  cl_int code = CL_SUCCESS;
  cl_program program =
      kg_cl.CreateProgramWithBinary(self->context, 1, &device, &native.size, &bytes, NULL, &code);
  if (code != CL_SUCCESS && program)
    kg_cl.ReleaseProgram(program);
  KG_RETURN_IF_FAILED(kg_opencl_check(code, "clCreateProgramWithBinary"));
  return build(self, program, module);
}

static kgen_status module_unload(void *context, void *module) {
  (void)context;
  return CL(ReleaseProgram, module);
}

static kgen_status kernel_open(void *context, void *module, const kg_bundle_kernel *about,
                               void **kernel) {
  (void)context;
  cl_int code = CL_SUCCESS;
  *kernel = kg_cl.CreateKernel(module, about->name, &code);
  return kg_opencl_check(code, "clCreateKernel");
}

static kgen_status kernel_close(void *context, void *kernel) {
  (void)context;
  return CL(ReleaseKernel, kernel);
}

static kgen_status enqueue(cl_command_queue queue, const kg_dispatch *dispatch) {
  cl_uint position = 0;
  for (int i = 0; i < dispatch->buffer_count; i++)
    KG_RETURN_IF_FAILED(
        CL(SetKernelArgSVMPointer, dispatch->kernel, position++, dispatch->buffers[i]));
  for (int i = 0; i < dispatch->dim_count; i++)
    KG_RETURN_IF_FAILED(
        CL(SetKernelArg, dispatch->kernel, position++, sizeof(int64_t), &dispatch->dims[i]));
  size_t block = (size_t)dispatch->threads, all = (size_t)dispatch->grid * block;
  return CL(EnqueueNDRangeKernel, queue, dispatch->kernel, 1, NULL, &all, &block, 0, NULL, NULL);
}

static kgen_status launch(void *context, void *stream, const kg_dispatch *dispatch) {
  session *self = context;
  kg_lock(&self->launch_lock);
  kgen_status status = enqueue(stream, dispatch);
  kg_unlock(&self->launch_lock);
  return status == KGEN_OK ? CL(Flush, stream) : status;
}

const kg_driver kg_opencl_driver = {
    .name = "opencl",
    .count = kg_opencl_count,
    .describe = kg_opencl_describe,
    .open = open_context,
    .close = close_context,
    .allocate = allocate,
    .free = free_memory,
    .stream_open = stream_open,
    .stream_close = stream_close,
    .stream_synchronize = stream_synchronize,
    .stream_wait = stream_wait,
    .event_create = event_create,
    .event_destroy = event_destroy,
    .event_record = event_record,
    .event_synchronize = event_synchronize,
    .event_query = event_query,
    .event_elapsed = event_elapsed,
    .copy = copy,
    .fill = fill,
    .module_load = module_load,
    .module_build = module_build,
    .module_restore = module_restore,
    .module_unload = module_unload,
    .kernel_open = kernel_open,
    .kernel_close = kernel_close,
    .launch = launch,
};
