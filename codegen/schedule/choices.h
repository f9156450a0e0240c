/* How tuning steers the scheduler. It never writes a schedule itself: it moves the choices that the
 * scheduler offers, which then fits everything else around them. So any choices give a legal one.
 */
#ifndef KG_CODEGEN_SCHEDULE_CHOICES_H
#define KG_CODEGEN_SCHEDULE_CHOICES_H

#include <stdint.h>

enum { KG_MOST_CHOICES = 127 };

/* Plain bytes. All zero is the default schedule. */
typedef struct kg_choices {
  int8_t steps[KG_MOST_CHOICES]; /* How far each is from the best, in the order of their making. */
  uint8_t doubt;                 /* Picks the errors that kg_doubt adds. They grow with it. */
} kg_choices;

/* Set `asked` and zero the rest. */
typedef struct kg_steering {
  kg_choices asked;
  kg_choices taken; /* The same, less any step that was not on offer. */
  int count;        /* Of the choices that were made. */
} kg_steering;

#endif
