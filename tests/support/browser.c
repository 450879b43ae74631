#include "tests/support/browser.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <jansson.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

/* Chromium reads commands from the first, and answers on the second. */
enum { COMMAND_FD = 3, ANSWER_FD = 4 };

struct UbTestBrowser {
    UbTestFolder *folder;
    GPid pid;
    FILE *commands, *answers;
    json_t *session;
    json_t *results; /* of all commands, so that their texts can be lent */
    GString *incidents;
    bool is_loaded;
    int page_count;
};

static const char *text_at(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static void note_event(UbTestBrowser *browser, const json_t *event, const char *whole) {
    const char *method = text_at(event, "method");
    bool is_request = g_strcmp0(method, "Network.requestWillBeSent") == 0;
    bool is_for_page =
        g_strcmp0(text_at(json_object_get(event, "params"), "type"), "Document") == 0;
    browser->is_loaded |= g_strcmp0(method, "Page.loadEventFired") == 0;
    if ((is_request && !is_for_page) ||
        (method && g_strv_contains(UB_WORDS("Runtime.exceptionThrown", "Log.entryAdded"), method)))
        g_string_append_printf(browser->incidents, "%s\n", whole);
}

static json_t *receive(UbTestBrowser *browser) {
    g_autofree char *text = NULL;
    size_t capacity = 0;
    if (getdelim(&text, &capacity, '\0', browser->answers) < 0)
        g_error("Chromium ended early:\n%s", ub_test_read(browser->folder, "chromium.log"));
    json_t *message = json_loads(text, JSON_ALLOW_NUL, NULL);
    g_assert_nonnull(message);
    if (json_object_get(message, "error"))
        g_error("Chromium refused a command: %s", text);
    note_event(browser, message, text);
    return message;
}

/* Takes the parameters, and lends the result. Only one command is ever under way. */
static json_t *call(UbTestBrowser *browser, const char *method, json_t *parameters) {
    json_auto_t *command = json_pack("{si ss so sO*}", "id", 1, "method", method, "params",
                                     parameters, "sessionId", browser->session);
    g_assert_cmpint(json_dumpf(command, browser->commands, 0), ==, 0);
    fputc('\0', browser->commands);
    g_assert_cmpint(fflush(browser->commands), ==, 0);
    for (;;) {
        json_auto_t *message = receive(browser);
        json_t *result = json_object_get(message, "result");
        if (result) {
            json_array_append(browser->results, result);
            return result;
        }
    }
}

void ub_test_command(UbTestBrowser *browser, const char *method, const char *parameters) {
    call(browser, method, json_loads(parameters, 0, NULL));
}

/* By way of higher numbers, since one may stand in another's place. */
static void place_files(void *data) {
    int *files = data;
    for (int i = STDOUT_FILENO; i <= ANSWER_FD; i++)
        files[i] = fcntl(files[i], F_DUPFD_CLOEXEC, ANSWER_FD + 1);
    for (int i = STDOUT_FILENO; i <= ANSWER_FD; i++)
        dup2(files[i], i);
}

static void start_chromium(UbTestBrowser *browser) {
    g_autofree char *profile =
        g_strconcat("--user-data-dir=", ub_test_path(browser->folder, "profile"), NULL);
    const char *const *argv = UB_WORDS(
        "chromium", "--headless", "--remote-debugging-pipe", "--window-size=1280,900",
        "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
        "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage",
        "--host-resolver-rules=MAP * ~NOTFOUND", profile, geteuid() == 0 ? "--no-sandbox" : NULL);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "XDG_CONFIG_HOME",
                                                 ub_test_path(browser->folder, "config"), true);
    int commands[2], answers[2];
    g_assert_true(g_unix_open_pipe(commands, FD_CLOEXEC, NULL));
    g_assert_true(g_unix_open_pipe(answers, FD_CLOEXEC, NULL));
    int log = open(ub_test_write(browser->folder, "chromium.log", ""), O_WRONLY | O_CLOEXEC);
    g_autoptr(GError) error = NULL;
    int files[] = {[STDOUT_FILENO] = log,
                   [STDERR_FILENO] = log,
                   [COMMAND_FD] = commands[0],
                   [ANSWER_FD] = answers[1]};
    g_spawn_async(NULL, (char **)argv, environment,
                  G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_LEAVE_DESCRIPTORS_OPEN,
                  place_files, files, &browser->pid, &error);
    g_assert_no_error(error);
    close(log);
    close(commands[0]);
    close(answers[1]);
    browser->commands = fdopen(commands[1], "w");
    browser->answers = fdopen(answers[0], "r");
}

UbTestBrowser *ub_test_browser_new(void) {
    if (!ub_test_needs_program("chromium"))
        return NULL;
    UbTestBrowser *browser = g_new(UbTestBrowser, 1);
    *browser = (UbTestBrowser){ub_test_folder_new(), .results = json_array(),
                               .incidents = g_string_new(NULL)};
    start_chromium(browser);
    json_t *target = call(browser, "Target.createTarget", json_pack("{ss}", "url", "about:blank"));
    json_t *attached =
        call(browser, "Target.attachToTarget",
             json_pack("{ss sb}", "targetId", text_at(target, "targetId"), "flatten", true));
    browser->session = json_object_get(attached, "sessionId");
    for (const char *const *method =
             UB_WORDS("Page.enable", "Runtime.enable", "Log.enable", "Network.enable");
         *method; method++)
        ub_test_command(browser, *method, "{}");
    return browser;
}

/* Chromium ends when its pipe is closed. */
void ub_test_browser_free(UbTestBrowser *browser) {
    fclose(browser->commands);
    while (fgetc(browser->answers) != EOF)
        continue;
    fclose(browser->answers);
    waitpid(browser->pid, NULL, 0);
    json_decref(browser->results);
    g_string_free(browser->incidents, true);
    ub_test_folder_free(browser->folder);
    g_free(browser);
}

void ub_test_load(UbTestBrowser *browser, char *page) {
    g_autofree char *name = g_strdup_printf("page%d.html", ++browser->page_count);
    g_autofree char *url =
        g_filename_to_uri(ub_test_write(browser->folder, name, page), NULL, NULL);
    g_free(page);
    call(browser, "Page.navigate", json_pack("{ss}", "url", url));
    /* The answer comes once the page has replaced the last, whose events are then over. */
    browser->is_loaded = g_str_equal(ub_test_evaluate(browser, "document.readyState"), "complete");
    while (!browser->is_loaded)
        json_decref(receive(browser));
}

const char *ub_test_evaluate(UbTestBrowser *browser, const char *expression) {
    g_autofree char *script =
        g_strdup_printf("{ const texts = (selector) => [...document.querySelectorAll(selector)]"
                        ".filter((one) => one.checkVisibility() && !one.closest('[hidden]'))"
                        ".map((one) => one.textContent).join('|'); String(%s) }",
                        expression);
    json_t *answer = call(browser, "Runtime.evaluate", json_pack("{ss}", "expression", script));
    if (json_object_get(answer, "exceptionDetails"))
        g_error("%s threw %s", expression, json_dumps(answer, 0));
    return text_at(json_object_get(answer, "result"), "value");
}

void ub_test_click(UbTestBrowser *browser, const char *selector) {
    g_autofree char *locate = g_strdup_printf(
        "((target) => { target.scrollIntoView({block: 'center'});"
        "const box = target.getBoundingClientRect();"
        "return JSON.stringify({x: box.x + box.width / 2, y: box.y + box.height / 2,"
        "button: 'left', clickCount: 1}); })(document.querySelector(`%s`))",
        selector);
    const char *place = ub_test_evaluate(browser, locate);
    for (const char *const *type = UB_WORDS("mousePressed", "mouseReleased"); *type; type++) {
        json_t *event = json_loads(place, 0, NULL);
        json_object_set_new(event, "type", json_string(*type));
        call(browser, "Input.dispatchMouseEvent", event);
    }
}

const char *ub_test_incidents(const UbTestBrowser *browser) {
    return browser->incidents->str;
}
