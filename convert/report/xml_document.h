/* The parts of opreport's XML, which follows version 3.1 of OProfile's schema. */
#ifndef CONVERT_REPORT_XML_DOCUMENT_H
#define CONVERT_REPORT_XML_DOCUMENT_H

#include "convert/report/arcs.h"
#include "convert/report/details.h"
#include "convert/report/listing.h"
#include "convert/report/xml_writer.h"

/** The columns of one thread; or all of them, if threads are not kept apart. */
struct column_range {
	uint32_t first;
	uint32_t end;
};

/** A function in the symbol table, which every process that ran it shares. */
struct xml_symbol {
	uint32_t function; ///< The key.

	uint32_t row; ///< One that has the function.
	uint32_t detail_count;
};

struct xml_detail {
	uint32_t symbol;
	uint32_t number; ///< Among the symbol's.
	const struct detail *detail;
};

struct xml_document {
	struct report *report;
	struct xml *xml;
	struct listing listing;
	struct report_arcs arcs;
	struct report_details details;
	uint32_t *class_of_column; ///< The number in its name; NULL if there are no classes.
	struct intern symbols;	   ///< Of struct xml_symbol. An id is one less than the number.
	VECTOR(struct xml_detail) used_details;
};

/** Opens the root, and writes the options, the setup and the classes. */
struct opa_error *xml_write_head(struct xml_document *document);

/** Writes the binaries or processes, and fills in the symbols and details that they refer to. */
struct opa_error *xml_write_body(struct xml_document *document);

/** Whether a row has samples or arcs in these columns. */
bool xml_row_is_used(const struct xml_document *document, uint32_t row,
		     struct column_range columns);

#endif
