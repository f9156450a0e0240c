/* Giving a worker one job, and turning whatever befalls it into a status. */
#include "codegen/llvm/job.h"

#include "base/decimal.h"
#include "base/hash.h"
#include "base/os.h"
#include "codegen/llvm/pool.h"

#include <stdlib.h>
#include <string.h>

enum { DEFAULT_TIMEOUT_SECONDS = 600, QUOTED_BYTES = 400 };

typedef struct job {
  const kg_request *request;
  kg_text *out;
  kg_arena arena;
  kg_text message;
  kg_worker worker;
  int64_t deadline;
  bool died, answered;
} job;

static atomic_uint foreign_replies;

unsigned kg_foreign_replies(void) { return foreign_replies; }

static double timeout_seconds(void) {
  const char *given = kg_environment("KGEN_LLVM_TIMEOUT");
  if (!given)
    return DEFAULT_TIMEOUT_SECONDS;
  double seconds = kg_read_decimal(&given);
  return seconds > 0 && !*given && seconds < 1e9 ? seconds : DEFAULT_TIMEOUT_SECONDS;
}

static void expect(job *j, kg_transfer transfer) {
  j->died = transfer == KG_TRANSFER_CLOSED;
  if (j->died && kg_helper_lacked_library(j->worker.channel))
    kg_raise(KGEN_ERROR_UNAVAILABLE,
             "the compile worker cannot start: it needs LLVM 22's LLVM-C.dll "
             "and SPIRV-Tools-shared.dll, beside it or on PATH");
  if (j->died)
    kg_raise(KGEN_ERROR_INTERNAL, "the compile worker died");
  if (transfer == KG_TRANSFER_LATE)
    kg_raise(KGEN_ERROR_INTERNAL, "the compile worker took more than %s s (KGEN_LLVM_TIMEOUT)",
             kg_spell_real(6, timeout_seconds()).text);
}

/* Garbage is often worth reading: the system's loader names a missing library this way. */
_Noreturn static void refuse_reply(const job *j, const kg_envelope *envelope, const char *fault) {
  char quote[QUOTED_BYTES + 1] = {0};
  memcpy(quote, envelope, sizeof *envelope);
  kg_channel_receive(j->worker.channel, quote + sizeof *envelope, QUOTED_BYTES - sizeof *envelope,
                     kg_now_ns() + 50000000);
  int length = 0;
  while (quote[length] >= ' ' && quote[length] <= '~')
    length++;
  bool is_text = length >= (int)sizeof *envelope;
  kg_raise(KGEN_ERROR_INTERNAL, "the compile worker's reply %s%s%.*s", fault, is_text ? ": " : "",
           is_text ? length : 0, quote);
}

/* Memory is taken as the bytes come, since the size may be false. */
static const char *receive_body(job *j, size_t size) {
  kg_text body = {.arena = &j->arena};
  char piece[16 << 10];
  do {
    size_t wanted = size - body.size < sizeof piece ? size - body.size : sizeof piece;
    expect(j, kg_channel_receive(j->worker.channel, piece, wanted, j->deadline));
    kg_append(&body, piece, wanted);
  } while (body.size < size);
  return body.data;
}

static void converse(void *context) {
  job *j = context;
  kg_channel channel = j->worker.channel;
  /* A worker that has stopped reading may still have said why. */
  kg_channel_send(channel, j->message.data, j->message.size, j->deadline);
  kg_envelope envelope;
  expect(j, kg_channel_receive(channel, &envelope, sizeof envelope, j->deadline));
  const char *fault = kg_envelope_fault(&envelope);
  if (fault)
    refuse_reply(j, &envelope, fault);
  const char *body = receive_body(j, envelope.size);
  if (kg_hash(body, envelope.size) != envelope.checksum)
    kg_raise(KGEN_ERROR_INTERNAL, "the compile worker's reply is damaged");
  if (envelope.status != KGEN_OK)
    kg_raise((kgen_status)envelope.status, "%s", body);
  j->answered = true;
  foreign_replies += envelope.maker != kg_worker_identity;
  kg_append(j->out, body, envelope.size);
}

static void run_job(void *context) {
  job *j = context;
  kg_request_write(j->request, &j->message);
  kgen_status status = KGEN_OK;
  do {
    j->worker = kg_worker_take(&j->arena);
    j->deadline = kg_now_ns() + (int64_t)(timeout_seconds() * 1e9);
    status = kg_try(converse, j);
    kg_worker_return(j->worker, j->answered);
  } while (j->died && !j->worker.is_fresh);
  if (status == KGEN_ERROR_INTERNAL) {
    const char *path = kg_save_temporary(&j->arena, "kgen-job-", j->message.data, j->message.size);
    if (path)
      kg_raise(status, "%.1500s; `kgen-llvm %s` repeats the job", kgen_error_message(), path);
  }
  if (status != KGEN_OK)
    kg_reraise(status);
}

void kg_submit(const kg_request *request, kg_text *out) {
  job j = {.request = request, .out = out, .message = {.arena = &j.arena}};
  kgen_status status = kg_try(run_job, &j);
  kg_arena_free(&j.arena);
  if (status != KGEN_OK)
    kg_reraise(status);
}
