/* Headless Chromium, driven through its DevTools pipe. What it cannot do fails the test. */
#ifndef UBOUND_TEST_BROWSER_H
#define UBOUND_TEST_BROWSER_H

#include "tests/support/support.h"

typedef struct UbTestBrowser UbTestBrowser;

/* Marks the test as skipped, and returns NULL, if Chromium is not installed. */
UbTestBrowser *ub_test_browser_new(void);
void ub_test_browser_free(UbTestBrowser *browser);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbTestBrowser, ub_test_browser_free)

/* Loads the page from a file, and frees it. */
void ub_test_load(UbTestBrowser *browser, char *page);

/* Sends a command of the DevTools protocol, with its parameters as JSON text. */
void ub_test_command(UbTestBrowser *browser, const char *method, const char *parameters);

/* The value of a JavaScript expression as text, which lives as long as the browser. In it,
 * texts(SELECTOR) gives the text of each such element that is shown, joined with "|". */
const char *ub_test_evaluate(UbTestBrowser *browser, const char *expression);
#define ub_assert_evaluates(browser, expression, value)                                            \
    g_assert_cmpstr(ub_test_evaluate(browser, expression), ==, value)

/* With the mouse, on the middle of the first such element. */
void ub_test_click(UbTestBrowser *browser, const char *selector);

/* Script errors, refusals by the page's policy, and requests for anything but the page, so far. */
const char *ub_test_incidents(const UbTestBrowser *browser);

#endif
