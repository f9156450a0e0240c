/* Mending names, and rounding figures. */
#include "cli/text.h"

#include "cli/messages.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

/* The bytes of the character that starts here, or 0 if it is malformed. */
static size_t decode(const unsigned char *bytes, uint32_t *code) {
  static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
  int following = (*bytes >= 0xc0) + (*bytes >= 0xe0) + (*bytes >= 0xf0);
  if (*bytes >= 0xf8 || (*bytes & 0xc0) == 0x80)
    return 0;
  *code = *bytes & (following ? 0x3fU >> following : 0x7f);
  for (int i = 1; i <= following; i++) {
    if ((bytes[i] & 0xc0) != 0x80)
      return 0;
    *code = *code << 6 | (bytes[i] & 0x3f);
  }
  bool is_surrogate = *code >= 0xd800 && *code < 0xe000;
  return *code < least[following] || *code > 0x10ffff || is_surrogate ? 0 : (size_t)following + 1;
}

static char *mend(const char *text, bool keeps_controls) {
  static const char replacement[] = "\xef\xbf\xbd";
  char *mended = allocate(strlen(text) + 1, sizeof replacement), *out = mended;
  while (*text) {
    uint32_t code = 0;
    size_t length = decode((const unsigned char *)text, &code);
    bool is_control = code < ' ' || (code >= 0x7f && code < 0xa0) || (code | 1) == 0xffff;
    bool kept = length > 0 && (keeps_controls || !is_control);
    size_t written = kept ? length : sizeof replacement - 1;
    memcpy(out, kept ? text : replacement, written);
    out += written;
    text += length ? length : 1;
  }
  return mended;
}

char *valid_text(const char *text) { return mend(text, true); }

char *printable_text(const char *text) { return mend(text, false); }

figure figure_text(double value) {
  figure made = {"-"};
  int decimals = value > 0 ? (int)fmin(fmax(2 - floor(log10(value)), 0), 9) : 0;
  if (isfinite(value))
    (void)snprintf(made.text, sizeof made.text, "%.*f", decimals, value);
  return made;
}
