/* The operating-system layer on Windows 10 and later. */
#include "base/memory.h"
#include "base/os.h"
#include "base/win32.h"

#include <process.h>
#include <string.h>
#include <wchar.h>

kgen_status kg_fail_windows(kgen_status status, const char *what) {
  DWORD error = GetLastError();
  wchar_t wide[256];
  char words[3 * KG_COUNT(wide)];
  DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, NULL,
                                error, 0, wide, KG_COUNT(wide), NULL);
  while (length && wcschr(L". \r\n", wide[length - 1]))
    length--;
  wide[length] = L'\0';
  kg_narrow(wide, words, sizeof words);
  kg_fail(status, "%s: %s (error %lu)", what, words, error);
  SetLastError(error);
  return status;
}

/* Threads */

enum { STACK_BYTES = 8 << 20 };

struct kg_thread {
  HANDLE handle;
  void (*body)(void *context);
  void *context;
};

static unsigned __stdcall run_thread(void *argument) {
  kg_thread *thread = argument;
  thread->body(thread->context);
  return 0;
}

kgen_status kg_thread_start(void (*body)(void *context), void *context, kg_thread **thread) {
  *thread = kg_malloc(sizeof **thread);
  if (!*thread)
    return KGEN_ERROR_OUT_OF_MEMORY;
  **thread = (kg_thread){.body = body, .context = context};
  (*thread)->handle = (HANDLE)_beginthreadex(NULL, STACK_BYTES, run_thread, *thread,
                                             STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
  if ((*thread)->handle)
    return KGEN_OK;
  kgen_status status = kg_fail_windows(KGEN_ERROR_OUT_OF_MEMORY, "cannot start a thread");
  kg_free(*thread);
  *thread = NULL;
  return status;
}

void kg_thread_join(kg_thread *thread) {
  WaitForSingleObject(thread->handle, INFINITE);
  kg_thread_forget(thread);
}

void kg_thread_forget(kg_thread *thread) {
  CloseHandle(thread->handle);
  kg_free(thread);
}

void kg_thread_yield(void) { SwitchToThread(); }

void kg_word_wait(atomic_uint *word, unsigned value) {
  WaitOnAddress((void *)word, &value, sizeof value, INFINITE);
}

void kg_word_wake_one(atomic_uint *word) { WakeByAddressSingle((void *)word); }
void kg_word_wake_all(atomic_uint *word) { WakeByAddressAll((void *)word); }

unsigned kg_fork_generation(void) { return 1; }

/* The machine */

int kg_processor_count(void) {
  DWORD_PTR allowed = 0, all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
  /* The masks cover one group of at most 64 processors. */
  int count = allowed == all ? (int)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS) : 0;
  for (DWORD_PTR bits = allowed == all ? 0 : allowed; bits; bits &= bits - 1)
    count++;
  return count > 1 ? count : 1;
}

uint64_t kg_physical_memory_bytes(void) {
  MEMORYSTATUSEX memory = {.dwLength = sizeof memory};
  GlobalMemoryStatusEx(&memory);
  return memory.ullTotalPhys;
}

bool kg_request_amx(void) { return false; }

int64_t kg_now_ns(void) {
  LARGE_INTEGER now, rate;
  QueryPerformanceCounter(&now);
  QueryPerformanceFrequency(&rate);
  return now.QuadPart / rate.QuadPart * 1000000000 +
         now.QuadPart % rate.QuadPart * 1000000000 / rate.QuadPart;
}

typedef struct kept_text {
  struct kept_text *next;
  char text[];
} kept_text;

/* Takes `fresh`, and returns an equal text that lasts for good. */
static const char *keep(kept_text *fresh) {
  static kg_mutex lock;
  static kept_text *all;
  kg_lock(&lock);
  kept_text *found = all;
  while (found && strcmp(found->text, fresh->text) != 0)
    found = found->next;
  if (found) {
    kg_free(fresh);
  } else {
    fresh->next = all;
    found = all = fresh;
  }
  kg_unlock(&lock);
  return found->text;
}

const char *kg_environment(const char *name) {
  kg_wide wide_name;
  DWORD units = kg_widen(name, &wide_name) ? GetEnvironmentVariableW(wide_name.text, NULL, 0) : 0;
  if (units <= 1)
    return NULL;
  wchar_t *value = kg_calloc(units, sizeof *value);
  kept_text *text = kg_malloc(sizeof *text + 3 * (size_t)units);
  bool found = value && text && GetEnvironmentVariableW(wide_name.text, value, units) < units &&
               *value && kg_narrow(value, text->text, 3 * (size_t)units);
  kg_free(value);
  if (found)
    return keep(text);
  kg_free(text);
  return NULL;
}

/* Libraries */

struct kg_library {
  HMODULE module;
  wchar_t *file; /* Ours to remove, or null. */
};

/* Neither the current folder nor PATH is searched, where anyone might have left a DLL of a driver's
 * name. A failure shows no dialog. */
static kgen_status load(const wchar_t *name, const char *what, kg_library **library) {
  *library = kg_calloc(1, sizeof **library);
  if (!*library)
    return KGEN_ERROR_OUT_OF_MEMORY;
  DWORD mode = 0, own_folder = wcschr(name, L'\\') ? LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR : 0;
  SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode);
  (*library)->module = LoadLibraryExW(name, NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | own_folder);
  kgen_status status = (*library)->module ? KGEN_OK : kg_fail_windows(KGEN_ERROR_UNAVAILABLE, what);
  SetThreadErrorMode(mode, NULL);
  if (status != KGEN_OK) {
    kg_free(*library);
    *library = NULL;
  }
  return status;
}

kgen_status kg_library_open(const char *name, kg_library **library) {
  kg_wide wide;
  *library = NULL;
  if (!(strpbrk(name, "/\\") ? kg_widen_path : kg_widen)(name, &wide))
    return kg_fail_windows(KGEN_ERROR_UNAVAILABLE, name);
  return load(wide.text, name, library);
}

bool kg_library_is_loaded(const char *name) {
  kg_wide wide;
  return kg_widen(name, &wide) && GetModuleHandleW(wide.text);
}

static kgen_status open_under(const char *parent, const void *image, size_t size,
                              kg_library **library) {
  wchar_t *file = NULL;
  KG_RETURN_IF_FAILED(kg_process_file_create(parent, "dll", image, size, &file));
  kgen_status status = load(file, "the DLL", library);
  if (*library)
    (*library)->file = file;
  else
    kg_process_file_remove(file);
  return status;
}

kgen_status kg_library_open_memory(const void *image, size_t size, const char *parent,
                                   kg_library **library) {
  /* The folder may be full or read-only, or a policy may forbid running code from it. */
  if (parent && open_under(parent, image, size, library) == KGEN_OK)
    return KGEN_OK;
  return open_under(NULL, image, size, library);
}

kg_entry_point kg_library_find(kg_library *library, const char *name) {
  return (kg_entry_point)GetProcAddress(library->module, name);
}

uint64_t kg_library_file_size(kg_library *library) {
  kg_wide path;
  WIN32_FILE_ATTRIBUTE_DATA about;
  if (GetModuleFileNameW(library->module, path.text, KG_PATH_UNITS) - 1 >= KG_PATH_UNITS - 1 ||
      !GetFileAttributesExW(path.text, GetFileExInfoStandard, &about))
    return 0;
  return (uint64_t)about.nFileSizeHigh << 32 | about.nFileSizeLow;
}

void kg_library_close(kg_library *library) {
  FreeLibrary(library->module);
  if (library->file)
    kg_process_file_remove(library->file);
  kg_free(library);
}

/* Pages. Large ones need a privilege that few accounts have. */

void *kg_pages_map(size_t bytes) {
  size_t slack = bytes >= KG_HUGE_PAGE ? KG_HUGE_PAGE : 0;
  char *start =
      bytes <= SIZE_MAX / 2 ? VirtualAlloc(NULL, bytes + slack, MEM_RESERVE, PAGE_NOACCESS) : NULL;
  size_t before = slack ? (0 - (uintptr_t)start) % slack : 0;
  void *pages = start ? VirtualAlloc(start + before, bytes, MEM_COMMIT, PAGE_READWRITE) : NULL;
  if (pages)
    return pages;
  if (start)
    VirtualFree(start, 0, MEM_RELEASE);
  kg_fail(KGEN_ERROR_OUT_OF_MEMORY, "out of host memory for %zu bytes", bytes);
  return NULL;
}

void kg_pages_unmap(void *pages, size_t bytes) {
  (void)bytes;
  MEMORY_BASIC_INFORMATION region;
  if (VirtualQuery(pages, &region, sizeof region))
    VirtualFree(region.AllocationBase, 0, MEM_RELEASE);
}
