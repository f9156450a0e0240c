/* The roofline plot, as SVG: arithmetic for each byte against its rate, on logarithmic axes. */
#include "cli/bench.h"
#include "cli/output.h"
#include "cli/text.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* In pixels. The legend stands to the right of the axes, and lengthens the picture if it must. */
enum { LEFT = 70, TOP = 50, WIDTH = 560, HEIGHT = 420, BOTTOM = 60, LEGEND = 400, LINE = 19 };
enum { LONGEST_LABEL = 38 };

/* Paul Tol's "muted" scheme, which colour-blind readers can tell apart. */
static const char *const colours[] = {"#332288", "#117733", "#cc6677", "#44aa99",
                                      "#882255", "#999933", "#aa4499"};

typedef struct axis {
  double low, high; /* Powers of ten. */
} axis;

typedef struct plot {
  output file;
  axis x, y;
} plot;

static void draw(plot *p, const char *format, ...) PRINTF_LIKE(2, 3);
static void draw(plot *p, const char *format, ...) {
  char text[512]; /* Users' names go through draw_text. */
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  output_write(&p->file, text, strlen(text));
}

/* Keeps the last `most` characters, since those tell paths apart. */
static void draw_text(plot *p, const char *raw, size_t most) {
  char *text = printable_text(raw);
  const char *next = text + strlen(text);
  for (size_t count = 0; next > text && count < most;)
    count += (*--next & 0xc0) != 0x80;
  draw(p, "%s", next > text ? "&#8230;" : "");
  for (; *next; next++)
    draw(p, strchr("<>&", *next) ? "&#%d;" : "%c", *next);
  free(text);
}

static bool is_drawn(const effort *e) { return e->flops > 0 && e->bytes > 0 && e->ms > 0; }

static void stretch(axis *a, double value) {
  a->low = fmin(a->low, floor(log10(value) - 0.05));
  a->high = fmax(a->high, ceil(log10(value) + 0.05));
}

static void fit(plot *p, const effort *e) {
  if (is_drawn(e)) {
    stretch(&p->x, e->flops / e->bytes);
    stretch(&p->y, rate_of(e->flops, e->ms));
  }
}

static double x_of(const plot *p, double intensity) {
  return LEFT + WIDTH * (log10(intensity) - p->x.low) / (p->x.high - p->x.low);
}

static double y_of(const plot *p, double rate) {
  return TOP + HEIGHT * (p->y.high - log10(rate)) / (p->y.high - p->y.low);
}

static void draw_axes(plot *p) {
  for (int power = (int)p->x.low; power <= (int)p->x.high; power++) {
    double value = pow(10, power), x = x_of(p, value);
    draw(p, "<path d='M%.1f %dv%d' stroke='#ddd'/>", x, TOP, HEIGHT);
    draw(p, "<text x='%.1f' y='%d' text-anchor='middle'>%g</text>\n", x, TOP + HEIGHT + 18, value);
  }
  for (int power = (int)p->y.low; power <= (int)p->y.high; power++) {
    double value = pow(10, power), y = y_of(p, value);
    draw(p, "<path d='M%d %.1fh%d' stroke='#ddd'/>", LEFT, y, WIDTH);
    draw(p, "<text x='%d' y='%.1f' text-anchor='end'>%g</text>\n", LEFT - 6, y + 4, value);
  }
  draw(p, "<text x='%d' y='%d' text-anchor='middle'>FLOP per byte</text>\n", LEFT + WIDTH / 2,
       TOP + HEIGHT + 42);
  draw(p, "<text transform='translate(16 %d) rotate(-90)' text-anchor='middle'>GFLOP/s</text>\n",
       TOP + HEIGHT / 2);
}

static void draw_roofs(plot *p, const roofline *roof) {
  double bandwidth = roof->bandwidth * 1e-9, highest = 0;
  for (arithmetic type = IN_F16; type < ARITHMETIC_COUNT; type++) {
    double peak = roof->flops[type] * 1e-9, y = peak > 0 ? y_of(p, peak) : 0;
    if (peak == 0)
      continue;
    /* A label steps left for each earlier one that it would cover. */
    int shift = 0;
    for (arithmetic other = IN_F16; other < type; other++)
      shift += roof->flops[other] > 0 && fabs(y_of(p, roof->flops[other] * 1e-9) - y) < 16;
    double ridge = x_of(p, peak / bandwidth);
    draw(p, "<path d='M%.1f %.1fH%d' stroke='#222' stroke-width='1.5'/>", ridge, y, LEFT + WIDTH);
    draw(p, "<text x='%.1f' y='%.1f' text-anchor='end'>%s %s</text>\n", ridge - 14 - 85 * shift,
         y + 4, arithmetic_name(type), figure_text(peak).text);
    highest = fmax(highest, peak);
  }
  double from = fmax(pow(10, p->x.low), pow(10, p->y.low) / bandwidth);
  double to = highest > 0 ? highest / bandwidth : pow(10, p->x.high);
  double x = x_of(p, from), y = y_of(p, from * bandwidth);
  double across = x_of(p, to) - x, down = y_of(p, to * bandwidth) - y;
  draw(p, "<path d='M%.1f %.1fl%.1f %.1f' stroke='#222' stroke-width='1.5'/>", x, y, across, down);
  draw(p, "<text transform='translate(%.1f %.1f) rotate(%.1f)' x='24' y='-6'>%s GB/s</text>\n", x,
       y, atan2(down, across) * 180 / acos(-1), figure_text(bandwidth).text);
}

static void draw_marker(plot *p, double x, double y, size_t index) {
  draw(p, "<circle cx='%.1f' cy='%.1f' r='8' fill='%s' stroke='#fff'/>", x, y,
       colours[index % COUNT(colours)]);
  draw(p, "<text x='%.1f' y='%.1f' text-anchor='middle' font-size='10' fill='#fff'>%zu</text>", x,
       y + 3.5, index + 1);
}

static void draw_kernels(plot *p, const measurement *m, size_t index) {
  for (const effort *e = m->kernels; m->kernel_count > 1 && e < m->kernels + m->kernel_count; e++) {
    if (!is_drawn(e))
      continue;
    draw(p,
         "<circle cx='%.1f' cy='%.1f' r='3.5' fill='#fff' stroke='%s' stroke-width='1.5'><title>",
         x_of(p, e->flops / e->bytes), y_of(p, rate_of(e->flops, e->ms)),
         colours[index % COUNT(colours)]);
    draw_text(p, e->name, SIZE_MAX);
    draw(p, ": %s ms</title></circle>\n", figure_text(e->ms).text);
  }
}

static void draw_program(plot *p, const measurement *m, size_t index) {
  const effort *e = &m->whole;
  char *dims = dims_text(m), *label = format_text("%s%s%s", m->file, *dims ? " " : "", dims);
  draw(p, "<g><title>");
  draw_text(p, label, SIZE_MAX);
  draw(p, ": %s ms</title>", figure_text(e->ms).text);
  if (is_drawn(e))
    draw_marker(p, x_of(p, e->flops / e->bytes), y_of(p, rate_of(e->flops, e->ms)), index);
  int x = LEFT + WIDTH + 30;
  double y = TOP + 8 + LINE * (double)index;
  draw_marker(p, x, y, index);
  draw(p, "<text x='%d' y='%.1f'>", x + 14, y + 4);
  draw_text(p, label, LONGEST_LABEL);
  draw(p, "</text><text x='%d' y='%.1f' text-anchor='end'>%s", LEFT + WIDTH + LEGEND - 10, y + 4,
       is_drawn(e) ? "" : "no FLOP, ");
  if (!isnan(roofline_share(e)))
    draw(p, "%.0f%%", 100 * roofline_share(e));
  draw(p, "</text></g>\n");
  free(label);
  free(dims);
}

static void draw_plot(plot *p, const measurement *all, size_t count, const roofline *roof,
                      const kgen_device_info *device) {
  int width = LEFT + WIDTH + LEGEND,
      height = TOP + BOTTOM + (int)fmax(HEIGHT, LINE * (double)count);
  draw(p,
       "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d' "
       "font-family='sans-serif' font-size='12' fill='#222'>\n"
       "<rect width='100%%' height='100%%' fill='#fff'/>\n"
       "<text x='%d' y='22' font-size='15'>Roofline of %s%s",
       width, height, width, height, LEFT, device->name, *device->description ? ": " : "");
  draw_text(p, device->description, SIZE_MAX);
  draw(p,
       "</text>\n<text x='%d' y='40' fill='#666'>Discs are programs, and rings their kernels."
       "</text>\n<text x='%d' y='40' fill='#666' text-anchor='end'>Share of the roofline</text>\n",
       LEFT, width - 10);
  draw_axes(p);
  draw_roofs(p, roof);
  for (size_t i = 0; i < count; i++)
    draw_kernels(p, &all[i], i);
  for (size_t i = 0; i < count; i++)
    draw_program(p, &all[i], i);
  draw(p, "</svg>\n");
}

outcome write_plot(const char *path, const measurement *all, size_t count, const roofline *roof,
                   const kgen_device_info *device) {
  if (roof->bandwidth == 0) {
    print_error(path, "there is no roofline to draw");
    return FAILED;
  }
  plot p = {.x = {-1, 1}, .y = {HUGE_VAL, -HUGE_VAL}};
  for (size_t i = 0; i < count; i++) {
    fit(&p, &all[i].whole);
    for (size_t k = 0; k < all[i].kernel_count; k++)
      fit(&p, &all[i].kernels[k]);
  }
  double top = 0;
  for (arithmetic type = IN_F16; type < ARITHMETIC_COUNT; type++)
    if (roof->flops[type] > 0) {
      stretch(&p.x, roof->flops[type] / roof->bandwidth);
      stretch(&p.x, roof->flops[type] / roof->bandwidth / 10); /* Room for its label. */
      stretch(&p.y, roof->flops[type] * 1e-9);
      top = fmax(top, roof->flops[type]);
    }
  stretch(&p.y, 1e-9 * roof->bandwidth * pow(10, p.x.low));
  stretch(&p.y, 1e-9 * (top > 0 ? top : roof->bandwidth * pow(10, p.x.high)));
  outcome result = output_open(&p.file, path, "");
  if (result == SUCCEEDED) {
    draw_plot(&p, all, count, roof, device);
    result = output_close(&p.file);
  }
  return output_finish(&p.file, result);
}
