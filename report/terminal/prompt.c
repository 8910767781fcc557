#include "report/terminal/prompt.h"

#include "report/terminal/screen.h"

static void draw(const char *label, const char *typed)
{
    int row = screen_rows() - 1;
    int overflow = screen_width(label) + screen_width(typed) + 1 - screen_columns();

    screen_line(row, STYLE_PLAIN, "");
    int column = screen_text(row, MIN(0, -overflow), STYLE_BOLD, label);
    screen_text(row, screen_text(row, column, STYLE_PLAIN, typed), STYLE_BAR, " ");
}

char *prompt_read(const char *label)
{
    g_autoptr(GString) typed = g_string_new(NULL);

    for (;;) {
        draw(label, typed->str);
        int press = screen_press(-1);

        if (press == PRESS_ENTER)
            return g_strdup(typed->str);
        if (press == PRESS_ESCAPE || press == PRESS_HANGUP || (press == PRESS_BACKSPACE && typed->len == 0))
            return NULL;
        if (press == PRESS_BACKSPACE)
            g_string_truncate(typed, g_utf8_prev_char(typed->str + typed->len) - typed->str);
        else if (press == PRESS_CONTROL('u'))
            g_string_truncate(typed, 0);
        else if (press < PRESS_ENTER && g_unichar_isprint(press))
            g_string_append_unichar(typed, press);
    }
}
