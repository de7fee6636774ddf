/* Where a recording goes, and is looked for, when no file is named. */
#ifndef FORMAT_SESSION_H
#define FORMAT_SESSION_H

#define SESSION_DIR "oprofile_data"
#define SYSTEM_SESSION_DIR "/var/lib/oprofile"
#define SESSION_CURRENT "current.opa"
#define SESSION_PREVIOUS "previous.opa"

#endif
