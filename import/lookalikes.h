/* Files that are mistaken for profiles, and what to tell whoever tried. */
#ifndef IMPORT_LOOKALIKES_H
#define IMPORT_LOOKALIKES_H

#include "import/importer.h"

/** The error for an input that no importer recognises: what it appears to be, and the remedy. */
struct opa_error *explain_unknown_input(const struct import_source *source);

#endif
