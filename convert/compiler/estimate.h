/*
 * From samples to how often lines ran, without branch records. A sample measures time, so a basic
 * block's samples are spread evenly over its instructions, each of which ran equally often.
 */
#ifndef CONVERT_COMPILER_ESTIMATE_H
#define CONVERT_COMPILER_ESTIMATE_H

#include "convert/compiler/source_tree.h"
#include "convert/export/exporter.h"

/** What a sample of the mean weight counts for, so that a share of one is still a whole number. */
#define COUNTS_PER_SAMPLE 1000

/**
 * Fills and finishes the empty @p tree from the job's first measure. The view needs the lines and
 * the code of whole functions. Warns of what is left out, and fails if that is everything.
 */
struct opa_error *estimate_line_counts(const struct export_job *job, bool with_discriminators,
				       struct source_tree *tree);

#endif
