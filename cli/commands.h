/* The commands, each in the file of its name. */
#ifndef KGEN_CLI_COMMANDS_H
#define KGEN_CLI_COMMANDS_H

#include "cli/options.h"

outcome command_devices(const options *given);
outcome command_run(const options *given);
outcome command_check(const options *given);
outcome command_compile(const options *given);
outcome command_explain(const options *given);
outcome command_bench(const options *given);
outcome command_profile(const options *given);
outcome command_tune(const options *given);
outcome command_cache(const options *given);

/* Prints what the default cache has to say. */
void print_cache_warnings(void);

#endif
