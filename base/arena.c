/* Bump allocation from a list of growing blocks. */
#include "base/arena.h"

#include "base/memory.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* AddressSanitizer is told where each allocation ends, or it would see only whole blocks. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
enum { GAP = 16 };
#else
#define ASAN_POISON_MEMORY_REGION(address, size) (void)0
#define ASAN_UNPOISON_MEMORY_REGION(address, size) (void)0
enum { GAP = 0 };
#endif

enum { ALIGNMENT = 16, FIRST_BLOCK = 16 << 10, LARGEST_BLOCK = 4 << 20 };

struct kg_arena_block {
  _Alignas(ALIGNMENT) struct kg_arena_block *older;
  size_t bytes;
};

static void add_block(kg_arena *arena, size_t least) {
  size_t bytes = arena->blocks ? arena->blocks->bytes * 2 : FIRST_BLOCK;
  if (bytes > LARGEST_BLOCK)
    bytes = LARGEST_BLOCK;
  if (bytes < least)
    bytes = least;
  struct kg_arena_block *block = kg_malloc(sizeof *block + bytes);
  if (!block)
    kg_reraise(KGEN_ERROR_OUT_OF_MEMORY);
  *block = (struct kg_arena_block){arena->blocks, bytes};
  *arena = (kg_arena){block, (char *)(block + 1), (char *)(block + 1) + bytes};
  ASAN_POISON_MEMORY_REGION(arena->next, bytes);
}

static void *take(kg_arena *arena, size_t count, size_t size) {
  if (size && count > SIZE_MAX / 4 / size)
    kg_raise(KGEN_ERROR_OUT_OF_MEMORY, "out of host memory for %zu items", count);
  size_t bytes = (count * size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT + GAP;
  if (!arena->blocks || (size_t)(arena->end - arena->next) < bytes)
    add_block(arena, bytes);
  ASAN_UNPOISON_MEMORY_REGION(arena->next, count * size);
  arena->next += bytes;
  return arena->next - bytes;
}

void *kg_alloc(kg_arena *arena, size_t count, size_t size) {
  return memset(take(arena, count, size), 0, count * size);
}

void *kg_copy(kg_arena *arena, const void *items, size_t count, size_t size) {
  void *copy = take(arena, count, size);
  return count && size ? memcpy(copy, items, count * size) : copy;
}

static void free_blocks(struct kg_arena_block *block) {
  while (block) {
    struct kg_arena_block *older = block->older;
    kg_free(block);
    block = older;
  }
}

void kg_arena_reset(kg_arena *arena) {
  if (!arena->blocks)
    return;
  free_blocks(arena->blocks->older);
  arena->blocks->older = NULL;
  arena->next = (char *)(arena->blocks + 1);
  ASAN_POISON_MEMORY_REGION(arena->next, arena->blocks->bytes);
}

void kg_arena_free(kg_arena *arena) {
  free_blocks(arena->blocks);
  *arena = (kg_arena){0};
}

void *kg_array_grow(kg_arena *arena, const void *items, int *capacity, size_t size) {
  if (*capacity > INT_MAX / 2)
    kg_raise(KGEN_ERROR_LIMIT, "a list has more than %d items", *capacity);
  int grown = *capacity ? *capacity * 2 : 4;
  void *moved = take(arena, (size_t)grown, size);
  if (*capacity)
    memcpy(moved, items, (size_t)*capacity * size);
  *capacity = grown;
  return moved;
}

/* Makes room for `size` more bytes and the NUL, and returns where they go. */
static char *extend(kg_text *text, size_t size) {
  if (text->capacity - text->size <= size) {
    size_t capacity = text->size * 2 + size + 64;
    char *moved = take(text->arena, capacity, 1);
    if (text->size)
      memcpy(moved, text->data, text->size);
    text->data = moved;
    text->capacity = capacity;
  }
  text->size += size;
  text->data[text->size] = '\0';
  return text->data + text->size - size;
}

void kg_append(kg_text *text, const void *bytes, size_t size) {
  char *end = extend(text, size);
  if (size)
    memcpy(end, bytes, size);
}

KG_PRINTF(2, 0) static void print(kg_text *text, const char *format, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  int size = vsnprintf(NULL, 0, format, again);
  va_end(again);
  KG_ASSERT(size >= 0);
  (void)vsnprintf(extend(text, (size_t)size), (size_t)size + 1, format, arguments);
}

void kg_print(kg_text *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  print(text, format, arguments);
  va_end(arguments);
}

char *kg_format(kg_arena *arena, const char *format, ...) {
  kg_text text = {.arena = arena};
  va_list arguments;
  va_start(arguments, format);
  print(&text, format, arguments);
  va_end(arguments);
  return text.data;
}
