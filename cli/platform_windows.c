/* The command's operating-system calls, for Windows. */
#include "cli/platform.h"

#include "base/win32.h"
#include "cli/messages.h"
#include "cli/temporaries.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

static UINT earlier_code_page;

static void restore_console(void) {
  (void)fflush(NULL);
  SetConsoleOutputCP(earlier_code_page);
}

/* The process then ends as it would have, and an open file goes with it. */
static BOOL WINAPI remove_temporaries(DWORD event) {
  (void)event;
  for (const temporary_file *file = newest_temporary(); file; file = file->earlier)
    platform_remove(file->name);
  return FALSE;
}

void platform_start(void) {
  SetConsoleCtrlHandler(remove_temporaries, TRUE);
  earlier_code_page = GetConsoleOutputCP();
  if (earlier_code_page && atexit(restore_console) == 0)
    SetConsoleOutputCP(CP_UTF8);
}

static volatile LONG interrupts;

static BOOL WINAPI note_interrupt(DWORD event) {
  return event == CTRL_C_EVENT && InterlockedIncrement(&interrupts) == 1;
}

void platform_defer_interrupts(bool defers) { SetConsoleCtrlHandler(note_interrupt, defers); }
bool platform_was_interrupted(void) { return interrupts; }
void platform_end_as_interrupted(void) { exit((int)CONTROL_C_EXIT); }

double platform_now_ms(void) {
  LARGE_INTEGER now, rate;
  QueryPerformanceCounter(&now);
  QueryPerformanceFrequency(&rate);
  return (double)now.QuadPart * 1e3 / (double)rate.QuadPart;
}

static HANDLE handle_of(FILE *stream) { return (HANDLE)_get_osfhandle(_fileno(stream)); }

/* A console acts on colours only when asked to. */
bool platform_is_terminal(FILE *stream) {
  DWORD mode = 0;
  if (!GetConsoleMode(handle_of(stream), &mode))
    return false;
  return SetConsoleMode(handle_of(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

int64_t platform_file_size(FILE *stream) {
  LARGE_INTEGER size;
  HANDLE file = handle_of(stream);
  return GetFileType(file) == FILE_TYPE_DISK && GetFileSizeEx(file, &size) ? size.QuadPart : -1;
}

/* A seek on a pipe would claim to succeed. */
bool platform_seek(FILE *stream, int64_t offset) {
  errno = ESPIPE;
  return platform_file_size(stream) >= 0 && _fseeki64(stream, offset, SEEK_SET) == 0;
}

bool platform_is_stream(const char *path) {
  kg_wide wide;
  return kg_widen_path(path, &wide) && wcsncmp(wide.text, L"\\\\.\\", 4) == 0 &&
         !(wcslen(wide.text) > 6 && wide.text[5] == L':');
}

/* Looking at a pipe would use up its one connection. */
static HANDLE look_at(const char *path) {
  kg_wide wide;
  if (platform_is_stream(path) || !kg_widen_path(path, &wide))
    return INVALID_HANDLE_VALUE;
  return CreateFileW(wide.text, 0, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL,
                     OPEN_EXISTING, 0, NULL);
}

static void stop_looking(HANDLE file) {
  if (file != INVALID_HANDLE_VALUE)
    CloseHandle(file);
}

static bool describe(HANDLE file, BY_HANDLE_FILE_INFORMATION *about) {
  return file != INVALID_HANDLE_VALUE && GetFileType(file) == FILE_TYPE_DISK &&
         GetFileInformationByHandle(file, about);
}

static bool names_file(const char *path, HANDLE file) {
  BY_HANDLE_FILE_INFORMATION a, b;
  HANDLE named = look_at(path);
  bool same = describe(named, &a) && describe(file, &b) &&
              a.dwVolumeSerialNumber == b.dwVolumeSerialNumber &&
              a.nFileIndexHigh == b.nFileIndexHigh && a.nFileIndexLow == b.nFileIndexLow;
  stop_looking(named);
  return same;
}

bool platform_same_file(const char *a, const char *b) {
  HANDLE file = look_at(a);
  bool same = names_file(b, file);
  stop_looking(file);
  return same;
}

bool platform_is_standard_output(const char *path) { return names_file(path, handle_of(stdout)); }

char *platform_follow_links(const char *path) {
  kg_wide wide;
  char resolved[KG_PATH_BYTES];
  HANDLE file = look_at(path);
  DWORD length = GetFinalPathNameByHandleW(file, wide.text, KG_PATH_UNITS, 0);
  stop_looking(file);
  bool found = length && length < KG_PATH_UNITS && kg_narrow(wide.text, resolved, sizeof resolved);
  return format_text("%s", found ? resolved : path);
}

static bool widen(const char *path, kg_wide *wide) {
  errno = EINVAL;
  return kg_widen_path(path, wide);
}

/* _wopen's files cannot be removed while they are open. */
static int create_removable(const char *path) {
  kg_wide wide;
  if (!widen(path, &wide))
    return -1;
  HANDLE file = CreateFileW(wide.text, GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_DELETE, NULL,
                            CREATE_NEW, FILE_ATTRIBUTE_NORMAL, NULL);
  if (file != INVALID_HANDLE_VALUE)
    return _open_osfhandle((intptr_t)file, _O_WRONLY | _O_BINARY);
  switch (GetLastError()) {
  case ERROR_FILE_EXISTS: errno = EEXIST; break;
  case ERROR_PATH_NOT_FOUND: errno = ENOENT; break;
  case ERROR_DISK_FULL: errno = ENOSPC; break;
  case ERROR_INVALID_NAME: errno = EINVAL; break;
  default: errno = EACCES;
  }
  return -1;
}

/* The new file takes its permissions from the folder. */
FILE *platform_create_beside(const char *path, char **temporary) {
  enum { WRITABLE = 2 };
  kg_wide wide;
  *temporary = NULL;
  if (!widen(path, &wide) || (_waccess(wide.text, WRITABLE) != 0 && errno == EACCES))
    return NULL;
  int folder_length = (int)strlen(path);
  while (folder_length && !strchr("/\\:", path[folder_length - 1]))
    folder_length--;
  for (int attempt = 0;; attempt++) {
    char *name =
        format_text("%.*s.kgen-%lu-%d.tmp", folder_length, path, GetCurrentProcessId(), attempt);
    int descriptor = create_removable(name);
    if (descriptor >= 0) {
      note_temporary(name);
      *temporary = name;
      return _fdopen(descriptor, "wb");
    }
    int cause = errno;
    free(name);
    errno = cause;
    if (cause != EEXIST)
      return NULL;
  }
}

bool platform_replace(const char *from, const char *to) {
  kg_wide wide_from, wide_to;
  if (!widen(from, &wide_from) || !widen(to, &wide_to))
    return false;
  if (MoveFileExW(wide_from.text, wide_to.text, MOVEFILE_REPLACE_EXISTING))
    return true;
  errno = GetLastError() == ERROR_INVALID_NAME ? EINVAL : EACCES;
  return false;
}

void platform_remove(const char *path) {
  kg_wide wide;
  if (widen(path, &wide))
    DeleteFileW(wide.text);
}
