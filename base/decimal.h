/* Decimal fractions, with a point whatever the host's locale has in its place. */
#ifndef KG_BASE_DECIMAL_H
#define KG_BASE_DECIMAL_H

typedef struct kg_real_text {
  char text[30];
} kg_real_text;

/* As "%.*g" does, for up to 17 digits. */
kg_real_text kg_spell_real(int digits, double value);

/* Moves past digits and any fraction, as in 12 or 0.5. Gives -1 where there is no digit. */
double kg_read_decimal(const char **text);

#endif
