#include "report/graphviz/colour.h"

#include <glib.h>
#include <math.h>

enum { STOPS = 3, CHANNELS = 3 };

static struct colour blend(const unsigned char stops[STOPS][CHANNELS], double heat)
{
    double position = CLAMP(heat, 0, 1) * (STOPS - 1);
    int below = MIN((int)position, STOPS - 2);
    unsigned char mixed[CHANNELS];
    struct colour colour;

    for (int i = 0; i < CHANNELS; i++)
        mixed[i] = lround(stops[below][i] + (position - below) * (stops[below + 1][i] - stops[below][i]));
    g_snprintf(colour.text, sizeof colour.text, "#%02x%02x%02x", mixed[0], mixed[1], mixed[2]);
    return colour;
}

struct colour colour_of_fill(double heat)
{
    static const unsigned char stops[STOPS][CHANNELS] = {{255, 253, 247}, {255, 205, 112}, {250, 110, 85}};

    return blend(stops, heat);
}

struct colour colour_of_line(double heat)
{
    static const unsigned char stops[STOPS][CHANNELS] = {{160, 160, 160}, {205, 120, 40}, {180, 25, 20}};

    return blend(stops, sqrt(MAX(heat, 0)));
}

double width_of_line(double heat)
{
    return 0.5 + 5.5 * sqrt(CLAMP(heat, 0, 1));
}
