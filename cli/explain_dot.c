/* kgen explain --dot: a box for each kernel, and on each arrow between two, why they are not one.
 */
#include "cli/explain.h"
#include "cli/messages.h"
#include "kgen/graph.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Graphviz refuses a string of 16 KiB. */
enum { BOX_WIDTH = 48, ARROW_WIDTH = 36, LONGEST_TEXT = 400 };

/* Adds lines to a label, where Graphviz would take a backslash or an ampersand for markup. */
static void print_lines(const char *given, size_t width) {
  char *text = printable_text(given);
  size_t column = 0;
  for (const char *at = text; *at; at++) {
    if (at - text >= LONGEST_TEXT && (*at & 0xc0) != 0x80) {
      (void)fputs("...", stdout);
      break;
    }
    bool breaks = *at == ' ' && column + 1 + strcspn(at + 1, " ") > width;
    column = breaks ? 0 : column + 1;
    if (breaks || *at == '&')
      (void)fputs(breaks ? "\\n" : "&amp;", stdout);
    else
      printf("%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
  }
  if (*text)
    (void)fputs("\\n", stdout);
  free(text);
}

static void print_made(char *text, size_t width) {
  print_lines(text, width);
  free(text);
}

static void draw_port(char kind, size_t position, const kgen_port_info *port) {
  printf("  %c%zu [shape=ellipse, style=solid, label=\"", kind, position);
  print_lines(port->name, BOX_WIDTH);
  puts("\"];");
}

static void draw_kernel(size_t position, const kgen_kernel_report *kernel) {
  printf("  k%zu [%slabel=\"", position, kernel->is_tuned ? "fillcolor=\"#dff0d8\", " : "");
  char *lines = lines_text(kernel);
  const char *noun = !*lines ? "" : strpbrk(lines, ",-") ? ", lines " : ", line ";
  print_made(format_text("%s%s%s", kernel->name, noun, lines), BOX_WIDTH);
  free(lines);
  print_lines(kernel->ops, BOX_WIDTH);
  print_lines(kernel->schedule, BOX_WIDTH);
  print_lines(kernel->within, BOX_WIDTH);
  print_made(costs_text(kernel), BOX_WIDTH);
  puts("\"];");
  for (size_t i = 0; i < kernel->argument_count; i++)
    printf("  a%zu -> k%zu;\n", kernel->arguments[i], position);
  for (size_t i = 0; i < kernel->result_count; i++)
    printf("  k%zu -> r%zu;\n", position, kernel->results[i]);
}

static void draw_cut(const kgen_cut_report *cut) {
  printf("  k%zu -> k%zu [color=\"#a94442\", label=\"", cut->writer, cut->reader);
  print_lines(cut->value, ARROW_WIDTH);
  printf("%s", quantity_text(cut->bytes, "B").text);
  if (cut->location.line)
    printf(", line %u", (unsigned)cut->location.line);
  printf("\\n");
  print_made(format_text("%s: %s", kgen_cut_cause_name(cut->cause), cut->reason), ARROW_WIDTH);
  puts("\"];");
}

void draw_plan(const kgen_report *plan, const kgen_graph *graph, const char *target) {
  printf("digraph kernels {\n  graph [fontname=Helvetica, labelloc=t, label=\"");
  print_made(format_text("%s for %s", kgen_graph_name(graph), target), BOX_WIDTH);
  puts("\"];\n  node [fontname=Helvetica, fontsize=11, shape=box, style=filled, "
       "fillcolor=\"#e8eef7\"];\n  edge [fontname=Helvetica, fontsize=10, color=gray50, "
       "fontcolor=\"#a94442\"];");
  for (size_t i = 0; i < kgen_graph_argument_count(graph); i++)
    draw_port('a', i, kgen_graph_argument(graph, i));
  for (size_t i = 0; i < kgen_graph_result_count(graph); i++)
    draw_port('r', i, kgen_graph_result(graph, i));
  for (size_t i = 0; i < kgen_report_kernel_count(plan); i++)
    draw_kernel(i, kgen_report_kernel(plan, i));
  for (size_t i = 0; i < kgen_report_cut_count(plan); i++)
    draw_cut(kgen_report_cut(plan, i));
  puts("}");
}
