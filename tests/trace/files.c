/* The texts of a trace, and the files that KGEN_TRACE leaves. With an argument, this program is the
 * host that is traced. */
#define _POSIX_C_SOURCE 200809L
#include "base/files.h"
#include "base/process.h"
#include "tests/runtime/support.h"

#include <cjson/cJSON.h>
#include <stdlib.h>
#include <string.h>

#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

static kg_arena arena;
static const char *folder;

static void set_variable(const char *name, const char *value) {
#ifdef _WIN32
  assert_int_equal(_putenv_s(name, value), 0);
#else
  assert_int_equal(setenv(name, value, 1), 0);
#endif
}

static const char *in_folder(const char *name) { return kg_format(&arena, "%s/%s", folder, name); }

/* It uploads zeros, and releases nothing. */
static void waste(const char *label) {
  static const char zeros[4096];
  static kgen_device *device;
  static kgen_buffer *buffer;
  kgen_trace_label(label);
  if (!device) {
    device = open_device("cpu", 0);
    OK(kgen_buffer_allocate(device, NULL, sizeof zeros, &buffer));
  }
  OK(kgen_buffer_write(NULL, buffer, 0, zeros, sizeof zeros));
}

static void run_host(const char *role) {
  const char *self = kg_program_in(&arena, kg_own_folder(&arena), "test_trace_files");
  kg_text log = {&arena};
  assert_true(kg_run_program((const char *[]){self, role, NULL}, &log));
  assert_int_equal(log.size, 0);
}

static int be_host(const char *role) {
  waste(role);
  if (strcmp(role, "spawner") == 0)
    run_host("spawned");
#ifndef _WIN32
  for (int busy = 0; strcmp(role, "forker") == 0 && busy < 2; busy++) {
    pid_t child = fork();
    if (child == 0 && busy)
      waste("forked");
    if (child == 0 || waitpid(child, NULL, 0) != child)
      return 0;
  }
  return chdir("/");
#else
  return 0;
#endif
}

static const char *read_text(const char *path) {
  kg_file file;
  assert_int_equal(kg_file_open(path, KG_FILE_READ, &file), KG_FILE_DONE);
  char *text = KG_NEW(&arena, char, file.size + 1);
  assert_int_equal(kg_file_read(file, 0, text, file.size), KG_FILE_DONE);
  kg_file_close(file);
  return text;
}

/* Checks the form of every event, and lists the labels of the slices. */
static const char *labels_in(const char *text) {
  cJSON *root = cJSON_ParseWithOpts(text, NULL, true), *event = NULL;
  assert_non_null(root);
  kg_text labels = {&arena};
  cJSON_ArrayForEach(event, cJSON_GetObjectItem(root, "traceEvents")) {
    const char *given = cJSON_GetStringValue(cJSON_GetObjectItem(event, "ph"));
    const char *phase = given ? given : "";
    assert_true(*phase && cJSON_IsString(cJSON_GetObjectItem(event, "name")));
    assert_true(*phase == 'M' || cJSON_GetNumberValue(cJSON_GetObjectItem(event, "ts")) >= 0);
    if (*phase != 'X' || cJSON_GetObjectItem(event, "flow_in"))
      continue;
    assert_true(cJSON_GetNumberValue(cJSON_GetObjectItem(event, "dur")) >= 0);
    kg_print(
        &labels, "%s;",
        cJSON_GetStringValue(cJSON_GetObjectItem(cJSON_GetObjectItem(event, "args"), "label")));
  }
  cJSON_Delete(root);
  return labels.data;
}

typedef struct listing {
  int count;
  char other[64]; /* A trace that is not called out.json. */
} listing;

static void note_file(void *context, const char *name, const kg_file_facts *facts) {
  listing *seen = context;
  seen->count++;
  size_t size = strlen(name);
  if (facts->kind == KG_KIND_PLAIN && size < sizeof seen->other && name[size - 1] == 'n' &&
      strcmp(name, "out.json") != 0)
    memcpy(seen->other, name, size + 1);
}

/* Expects that many traces, each with its report, and nothing else. */
static const char *other_trace(int traces) {
  listing seen = {0};
  assert_int_equal(kg_folder_list(folder, "", note_file, &seen), KG_FILE_DONE);
  assert_int_equal(seen.count, 2 * traces);
  return in_folder(seen.other);
}

static void a_host_that_releases_nothing_is_traced(void **state) {
  (void)state;
  run_host("first");
  run_host("second");
  other_trace(1);
  assert_string_equal(labels_in(read_text(in_folder("out.json"))), "second;second;");
  assert_non_null(
      strstr(read_text(in_folder("out.json")), "\"cat\":\"advice\",\"name\":\"host fill\""));
  assert_non_null(
      strstr(read_text(in_folder("out.json.txt")), "event 1 in 'second' from test_trace_files"));
  set_variable("KGEN_TRACE_EVENTS", "1");
  run_host("short");
  assert_non_null(strstr(read_text(in_folder("out.json.txt")), "1 more found no room"));
}

static void no_process_overwrites_anothers_trace(void **state) {
  (void)state;
  run_host("spawner");
  assert_string_equal(labels_in(read_text(in_folder("out.json"))), "spawned;spawned;");
  assert_string_equal(labels_in(read_text(other_trace(2))), "spawner;spawner;");
}

static void the_child_of_a_fork_has_only_its_own_events(void **state) {
  (void)state;
  if (!CAN_FORK) {
    skip();
    return;
  }
  run_host("forker");
  assert_string_equal(labels_in(read_text(in_folder("out.json"))), "forker;forker;");
  assert_string_equal(labels_in(read_text(other_trace(2))), "forked;");
}

static void an_unwritable_path_leaves_the_trace_in_the_temporary_folder(void **state) {
  (void)state;
  set_variable("KGEN_TRACE", in_folder("absent/out.json"));
  run_host("lost");
  assert_non_null(strstr(other_trace(1), "/kgen-trace."));
  assert_string_equal(labels_in(read_text(other_trace(1))), "lost;lost;");
  set_variable("KGEN_TRACE", folder);
  run_host("lost");
  other_trace(2);
}

static void a_link_is_not_replaced(void **state) {
  (void)state;
#ifdef _WIN32
  skip();
#else
  char target[16] = {0};
  assert_int_equal(symlink("elsewhere", in_folder("out.json")), 0);
  run_host("linked");
  assert_true(readlink(in_folder("out.json"), target, sizeof target - 1) > 0);
  assert_int_equal(unlink(in_folder("out.json")), 0);
  assert_string_equal(labels_in(read_text(other_trace(1))), "linked;linked;");
#endif
}

static int append(void *text, const char *bytes, size_t size) {
  if (text)
    kg_append(text, bytes, size);
  return !text;
}

static void names_stay_text(void **state) {
  (void)state;
  char longest[300] = {0};
  for (size_t i = 0; i + 2 < sizeof longest; i += 2)
    memcpy(longest + i, (char[]){'\xC3', '\xA9'}, 2);
  kgen_trace *trace = NULL;
  kg_text json = {&arena}, report = {&arena};
  waste(NULL);
  OK(kgen_trace_start(NULL, &trace));
  waste("\"}]\\ %s\n\x1b[2J \xE4\xB8\xAD \xFF \xC0\x80 \xED\xA0\x80 \xE4\xB8");
  waste(longest);
  FAILS(INVALID, "stop the trace", kgen_trace_write(trace, KGEN_TRACE_JSON, append, &json));
  OK(kgen_trace_stop(trace));
  OK(kgen_trace_write(trace, KGEN_TRACE_JSON, append, &json));
  OK(kgen_trace_write(trace, KGEN_TRACE_REPORT, append, &report));
  FAILS(IO, "could not be written", kgen_trace_write(trace, KGEN_TRACE_JSON, append, NULL));
  kgen_trace_release(trace);
#define BAD "\xEF\xBF\xBD"
  assert_string_equal(labels_in(json.data), kg_format(&arena, "%s;%.254s;",
                                                      "\"}]\\ %s\n\x1b[2J \xE4\xB8\xAD " BAD
                                                      " " BAD BAD " " BAD BAD BAD " " BAD BAD,
                                                      longest));
  assert_non_null(strstr(report.data, "%s\\u000a\\u001b[2J"));
}

static void remove_file(void *context, const char *name, const kg_file_facts *facts) {
  (void)context, (void)facts;
  kg_file_remove(in_folder(name));
}

static int empty_folder(void **state) {
  (void)state;
  set_variable("KGEN_TRACE", in_folder("out.json"));
  set_variable("KGEN_TRACE_EVENTS", "");
  return kg_folder_list(folder, "", remove_file, NULL) != KG_FILE_DONE;
}

#define FILE_TEST(name) cmocka_unit_test_setup_teardown(name, empty_folder, empty_folder)

int main(int count, char **arguments) {
  if (count > 1)
    return be_host(arguments[1]);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(names_stay_text), /* First, so that this process reads no KGEN_TRACE. */
      FILE_TEST(a_host_that_releases_nothing_is_traced),
      FILE_TEST(no_process_overwrites_anothers_trace),
      FILE_TEST(the_child_of_a_fork_has_only_its_own_events),
      FILE_TEST(an_unwritable_path_leaves_the_trace_in_the_temporary_folder),
      FILE_TEST(a_link_is_not_replaced),
  };
  folder = kg_format(&arena, "%s/kgen-trace-test-%u", kg_temporary_folder(&arena),
                     (unsigned)kg_process_id());
  if (kg_folder_create(folder, true) != KG_FILE_DONE)
    return 1;
  set_variable("TMPDIR", folder);
  set_variable("TMP", folder);
  int failures = cmocka_run_group_tests(tests, NULL, NULL);
  kg_folder_remove(folder);
  kg_arena_free(&arena);
  return failures;
}
