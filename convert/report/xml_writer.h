/* libxml2's writer, with one check for failure at the end. Texts must be valid UTF-8. */
#ifndef CONVERT_REPORT_XML_WRITER_H
#define CONVERT_REPORT_XML_WRITER_H

#include "common/bytes.h"
#include "common/error.h"

#include <stdio.h>

struct xml;

/** Starts a document. The caller checks @p out for write errors. */
struct opa_error *xml_create(FILE *out, struct xml **ret);
void xml_destroy(struct xml *xml);
DEFINE_GUARD(xml)

void xml_open(struct xml *xml, const char *element);
void xml_attribute(struct xml *xml, const char *name, const char *format, ...) PRINTF_LIKE(3);
void xml_content(struct xml *xml, const char *format, ...) PRINTF_LIKE(2);
/** In upper case. */
void xml_hex_content(struct xml *xml, struct opa_bytes bytes);
void xml_close(struct xml *xml);

/** Closes the open elements, and reports any earlier failure. */
struct opa_error *xml_finish(struct xml *xml);

#endif
