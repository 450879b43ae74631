/* The one error domain. A code decides the exit status; the message names the cause. */
#ifndef UBOUND_ERROR_H
#define UBOUND_ERROR_H

#include <glib.h>
#include <stdbool.h>

#define UB_ERROR (ub_error_quark())

typedef enum {
    UB_ERROR_INPUT,  /* bad usage or bad input */
    UB_ERROR_FAILED, /* any other failure */
    UB_ERROR_REFUSED /* a loop cannot be handled; the message is the reason that the user sees */
} UbErrorCode;

GQuark ub_error_quark(void);

/* Sets the error and returns false, so that a failure is one statement. */
bool ub_fail(GError **error, UbErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);

#endif
