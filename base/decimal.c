/* Reading and writing decimal fractions, where strtod and printf would follow the locale. */
#include "base/decimal.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

kg_real_text kg_spell_real(int digits, double value) {
  kg_real_text spelt;
  (void)snprintf(spelt.text, sizeof spelt.text, "%.*g", digits, value);
  char *point = spelt.text + strspn(spelt.text, "+-0123456789einfa");
  const char *fraction = point + strcspn(point, "0123456789");
  if (*fraction) {
    *point = '.';
    memmove(point + 1, fraction, strlen(fraction) + 1);
  }
  return spelt;
}

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

double kg_read_decimal(const char **text) {
  const char *at = *text;
  if (!is_digit(at[*at == '.']))
    return -1;
  double number = 0, divisor = 1;
  while (is_digit(*at))
    number = number * 10 + (*at++ - '0');
  if (*at == '.')
    for (at++; is_digit(*at); divisor *= 10)
      number = number * 10 + (*at++ - '0');
  *text = at;
  return number / divisor;
}
