/* What an export says was profiled. Arguments can hold secrets, and exports are passed on. */
#ifndef CONVERT_EXPORT_COMMAND_H
#define CONVERT_EXPORT_COMMAND_H

#include "convert/export/exporter.h"

/**
 * The program that every run recorded, escaped, with its arguments only if the job asks for them.
 * Gives "" if that is not known, or if the runs differ in it.
 */
struct opa_error *export_command(const struct export_job *job, const char **ret);

/** The program with the most samples, or 0, and its percentage of them. */
struct opa_error *export_main_program(const struct export_job *job, opa_index *ret,
				      double *percent);

#endif
