/* Writing one image's samples and arcs as a gmon.out, in that image's ABI. */
#ifndef CONVERT_EXPORT_GMON_H
#define CONVERT_EXPORT_GMON_H

#include "convert/export/exporter.h"

/** Writes the job's first measure. Functions below its threshold are left out of the histogram. */
struct opa_error *gmon_write(const struct export_job *job, opa_index image);

#endif
